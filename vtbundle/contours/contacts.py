"""Let articulators touch without passing through each other.

Points are complex numbers of mm here, on a head that is not mirrored.
"""

import numpy as np

from vtbundle.contours.layout import CONSTRICTIONS, CONTACT_MM, Constriction, Edge, edge
from vtbundle.contours.proximity import as_complex, as_xy, crossing, feet, pick, unit
from vtbundle.cores import by_frames

# What is left between two parts that touch, so that rounding cannot make them cross.
HAIR_MM = 0.02
_DEEPEST_MM = 10.0  # A point further inside has lost its way, and is no contact.
_FURTHEST_MM = 6.0  # Nor is one that would have to come further.
_SPREAD_MM, _LAST_MM = 11.0, 1.5
_ROUNDS, _EXACT_ROUNDS, _RETREAT_MM = 20, 4, 0.25

_WALL, _VELUM = edge("pharynx"), edge("velum", part=slice(2, -1))
_ROOF = edge("upper_lip", "palate", "velum", part=slice(5, -7))
# The part that yields, and the part that stops it.
_PAIRS = (
    (edge("lower_lip"), edge("upper_lip", "palate", part=slice(-9))),
    (_VELUM, _WALL),
    (edge("tongue", part=slice(3, 13)), edge("lower_lip", "incisor", part=slice(5, 17))),
    (edge("tongue", part=slice(3, None)), _ROOF),
    (edge("tongue", "epiglottis", part=slice(22, None)), _WALL),
    (edge("epiglottis", part=slice(1, 9)), _VELUM),
    (edge("tongue", part=slice(26, -1)), edge("epiglottis", part=slice(1, None))),
)


def _clearance(
    points: np.ndarray, lines: np.ndarray, air: int, ends: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return how far points (F, N) are out in the air from lines (F, M), which way, and where.

    Inside the tissue the distance is negative. Beyond the ends of a line it is infinite, unless
    those `ends` can be touched too.
    """
    foot, last = feet(points, lines), lines.shape[1] - 1
    tangents = unit(np.diff(lines))
    # Off a corner, only both of its segments together tell the side.
    sides = (np.ceil(foot.place) - 1, np.floor(foot.place))
    before, after = (pick(tangents, i.astype(int).clip(0, last - 1)) for i in sides)
    offset, outward = points - foot.point, 1j * air * unit(before + after)
    beyond = (foot.place == 0) | (foot.place == last)
    side = np.where(beyond, 1, np.sign((offset * outward.conj()).real))
    distance = side * np.abs(offset)
    normal = np.where(np.abs(distance) > HAIR_MM / 4, side * unit(offset), outward)
    lost = (beyond & (not ends)) | (distance < -_DEEPEST_MM)
    return np.where(lost, np.inf, distance), normal, foot.place.astype(int).clip(max=last - 1)


def _give_way(points: np.ndarray, soft: Edge, hard: Edge) -> None:
    """Where two edges cross, move the soft one until neither has a point inside the other."""
    frames = np.arange(len(points))
    for attempt in range(_ROUNDS):
        own, other = (points[frames[:, None], edge.at] for edge in (soft, hard))
        crossed, place = crossing(other, own)
        if not len(crossed):
            return
        if attempt >= _EXACT_ROUNDS:  # Two corners are interlocked, and each pushes sideways.
            ends = crossed[:, None], place.astype(int)[:, None] + (0, 1)
            own[ends] += _RETREAT_MM * unit(own[crossed].mean(1, keepdims=True) - own[ends])
            points[frames[:, None], soft.at], frames = own, frames[np.unique(crossed)]
            continue
        crossed = np.unique(crossed)
        frames, own, other = frames[crossed], own[crossed], other[crossed]
        distance, normal, _ = _clearance(own, other, hard.air)
        own += normal * np.where(distance < HAIR_MM / 2, HAIR_MM - distance, 0)
        distance, normal, segment = _clearance(other, own, soft.air)
        frame, point = np.nonzero(distance < HAIR_MM / 2)
        pushes = normal[frame, point] * (distance[frame, point] - HAIR_MM)
        order, shift = np.argsort(np.abs(pushes)), np.zeros_like(own)
        ends = segment[frame, point][order, None] + (0, 1)
        shift[frame[order, None], ends] = pushes[order, None]  # The deepest is written last.
        points[frames[:, None], soft.at] = own + shift


def _to_walls(head: np.ndarray, place: Constriction) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each point of a soft edge is from the nearest of its walls, and which way."""
    own = head[:, place.soft.at]
    (distance, normal), *others = (
        _clearance(own, head[:, at], air, True)[:2] for at, air in place.walls
    )
    for further, way in others:
        nearer = np.abs(further) < np.abs(distance)
        distance, normal = np.where(nearer, further, distance), np.where(nearer, way, normal)
    return distance, normal


def _approach(head: np.ndarray, place: Constriction, point: np.ndarray, shared: bool) -> None:
    """Take one point of each frame to the wall with its surroundings, so that it makes no spike."""
    distance, normal = (pick(own, point[:, None]) for own in _to_walls(head, place))
    move = normal * np.where(np.isfinite(distance), distance, 0) / (1 + shared)
    start = pick(head[:, place.soft.at], point[:, None])
    sides = [(place.soft, start, -move), (place.walls[0], start - 2 * move, move)]
    for (at, _), centre, way in sides[: 1 + shared]:
        head[:, at] += way * (1 - (np.abs(head[:, at] - centre) / _SPREAD_MM) ** 2).clip(0) ** 2


def _close(head: np.ndarray, closed: np.ndarray, touches: np.ndarray) -> None:
    for (name, place), shut in zip(CONSTRICTIONS.items(), closed.T, strict=True):
        distance, normal = _to_walls(head, place)
        chance = np.where(distance < _FURTHEST_MM, touches[:, place.soft.at], -1)
        meets = shut[:, None] & (chance >= chance.max(1, keepdims=True).clip(0, 0.5))
        if len(frames := np.flatnonzero(meets.any(1))):
            part, nearest = head[frames], np.where(meets, distance, np.inf)[frames].argmin(1)
            _approach(part, place, nearest, shared=name == "lips")
            head[frames], (distance[frames], normal[frames]) = part, _to_walls(part, place)
        move = np.where(shut[:, None], 0, np.minimum(distance - CONTACT_MM, 0))
        meets &= distance < _LAST_MM  # Points from further off would pile up.
        head[:, place.soft.at] -= normal * np.where(meets, distance - HAIR_MM, move)


def _close_frames(
    points: np.ndarray, scale: np.ndarray, closed: np.ndarray, touches: np.ndarray
) -> np.ndarray:
    result, frames = points.copy(), np.flatnonzero(np.isfinite(points).all((1, 2)))
    if not len(frames):
        return result
    origin, size = points[frames, :1], scale[frames, None]
    head = as_complex((points[frames] - origin) * size).astype(np.complex64)
    start = head.copy()
    _close(head, closed[frames], touches[frames])
    for soft, hard in _PAIRS:
        _give_way(head, soft, hard)
    result[frames] += as_xy(head - start) / size
    return result


def close(
    points: np.ndarray, scale: np.ndarray, closed: np.ndarray, touches: np.ndarray
) -> np.ndarray:
    """Return points (F, POINT_COUNT, 2) that touch where a tract is closed, and only there.

    The lips meet halfway. Elsewhere the tongue, velum or epiglottis yields, so that palate and
    pharynx hold still. No contour is left inside another. Frames with NaN stay as they are.

    Args:
        scale: Each frame's mm to a pixel, (F, 2). One of the two is negative for a mirrored head.
        closed: Whether each of `CONSTRICTIONS` is closed, (F, 4). An open one keeps `CONTACT_MM`.
        touches: Each point's chance of being in a contact. The likeliest of a closure always is.
    """
    return by_frames(_close_frames, points, scale, closed, touches)


def narrow_contacts(
    points: np.ndarray, scale: np.ndarray, within_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return `closed` and `touches` for `close`, for points that come with no word on contact."""
    head = as_complex((points - points[:, :1]) * scale[:, None])
    closed, touches = [], np.zeros(head.shape, bool)
    for place in CONSTRICTIONS.values():
        near = _to_walls(head, place)[0] < within_mm
        closed.append(near.any(1))
        touches[:, place.soft.at] |= near
    return np.stack(closed, 1), touches
