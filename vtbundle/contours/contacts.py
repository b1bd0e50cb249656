"""Let articulators touch without passing through each other.

Points are complex numbers of mm here, on a head that is not mirrored.
"""

from typing import NamedTuple

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX

# What is left between two parts that touch, so that rounding cannot make them cross.
HAIR_MM = 0.02
_DEEPEST_MM = 10.0  # A point further inside has lost its way, and is no contact.
_ROUNDS = 6


class _Edge(NamedTuple):
    """Some points along a border, and whether air lies on their right (1) or left (-1)."""

    at: np.ndarray
    air: int


def _edge(air: int, *names: str, part: slice = slice(None)) -> _Edge:
    index = np.concatenate([CONTOUR_INDEX[name][bool(i) :] for i, name in enumerate(names)])
    return _Edge(index[part], air)


_UPPER_LIP, _LOWER_LIP = _edge(1, "upper_lip"), _edge(-1, "lower_lip")
_WALL, _VELUM = _edge(1, "pharynx"), _edge(1, "velum", part=slice(2, -1))
_ROOF = _edge(1, "upper_lip", "palate", "velum", part=slice(5, -7))
_TONGUE, _EPIGLOTTIS = (
    _edge(-1, "tongue", part=slice(3, None)),
    _edge(-1, "epiglottis", part=slice(1, None)),
)
# The part that yields, the part that stops it, and whether a narrow gap between them is a closure.
_PAIRS = (
    (_LOWER_LIP, _edge(1, "upper_lip", "palate", part=slice(None, -9)), True),
    (_VELUM, _WALL, True),
    (_edge(-1, "tongue", part=slice(1, 13)), _edge(-1, "lower_lip", "incisor", part=slice(5, -1)), False),
    (_TONGUE, _ROOF, True),
    (_edge(-1, "tongue", "epiglottis", part=slice(22, None)), _WALL, False),
    (_edge(-1, "epiglottis", part=slice(1, 9)), _VELUM, False),
    (_edge(-1, "tongue", part=slice(26, -1)), _EPIGLOTTIS, False),
)  # fmt: skip


def _clearance(
    points: np.ndarray, lines: np.ndarray, air: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return how far points (F, N) are in the air beside lines (F, M), which way, and by what segment.

    Inside the tissue the distance is negative. Beyond the ends of a line it is infinite.
    """
    frame, last = np.arange(len(lines))[:, None], lines.shape[1] - 1
    steps = np.diff(lines)
    lengths = np.abs(steps) + 1e-6
    tangents = steps / lengths
    closeness = np.stack([points.real, points.imag, np.ones_like(points.real)], 2) @ np.stack(
        [lines.real, lines.imag, -0.5 * np.abs(lines) ** 2], 1
    )
    vertex = closeness.argmax(2)
    offset = points - lines[frame, vertex]
    before, after = np.maximum(vertex - 1, 0), np.minimum(vertex, last - 1)
    back, forth = (offset * tangents[frame, side].conj() for side in (before, after))
    onward = (forth.real > -back.real) & (vertex < last) | (vertex == 0)
    segment, local = np.where(onward, after, before), np.where(onward, forth, back)
    normal, distance = 1j * air * tangents[frame, segment], air * local.imag
    # Off a corner, neither segment is beside the point, and only both together tell the side.
    corner = (forth.real < 0) & (back.real > 0)
    side = np.sign(air * (back.imag + forth.imag))
    distance = np.where(corner, side * np.abs(offset), distance)
    normal = np.where(corner, side * offset / (np.abs(offset) + 1e-9), normal)
    beyond = (vertex == 0) & (forth.real < 0) | (vertex == last) & (back.real > 0)
    return np.where(beyond | (distance < -_DEEPEST_MM), np.inf, distance), normal, segment


def _drawn_in(distance: np.ndarray, closed_mm: float, open_mm: float) -> np.ndarray:
    """Return how far points at these distances move towards the other side."""
    easing = closed_mm * np.maximum(open_mm - distance, 0) / (open_mm - closed_mm + 1e-6)
    return np.where(distance < closed_mm + HAIR_MM, distance - HAIR_MM, easing)


def _give_way(points: np.ndarray, frames: np.ndarray, soft: _Edge, hard: _Edge) -> None:
    """Move the soft edge until neither edge has a point inside the other's tissue."""
    for _ in range(_ROUNDS):
        if not len(frames):
            return
        own, other = points[np.ix_(frames, soft.at)], points[np.ix_(frames, hard.at)]
        distance, normal, _ = _clearance(own, other, hard.air)
        moved = distance < HAIR_MM / 2
        own += normal * np.where(moved, HAIR_MM - distance, 0)
        distance, normal, segment = _clearance(other, own, soft.air)
        frame, point = np.nonzero(distance < HAIR_MM / 2)
        pushes = normal[frame, point] * (distance[frame, point] - HAIR_MM)
        order, shift = np.argsort(np.abs(pushes)), np.zeros_like(own)
        ends = segment[frame, point][order, None] + (0, 1)
        shift[frame[order, None], ends] = pushes[order, None]  # The deepest is written last.
        points[np.ix_(frames, soft.at)] = own + shift
        frames = frames[shift.any(1)]


def settle(points: np.ndarray, scale: np.ndarray, closed_mm: float, open_mm: float) -> np.ndarray:
    """Return points (F, POINT_COUNT, 2) with contacts closed and overlaps undone.

    The lips meet halfway. Elsewhere the tongue, velum or epiglottis yields, so that palate and
    pharynx hold still. Frames with NaN stay as they are.

    Args:
        scale: Each frame's mm to a pixel, (F, 2). One of the two is negative for a mirrored head.
        closed_mm: A point this near the other side of a closure is put onto it.
        open_mm: From this distance on it stays. In between it is eased, so that nothing jumps.
    """
    result, whole = points.copy(), np.flatnonzero(np.isfinite(points).all((1, 2)))
    for frames in np.array_split(whole, len(whole) // 512 + 1) if len(whole) else ():
        origin, size = points[frames, :1], scale[frames, None]
        head = (((points[frames] - origin) * size) @ [1, 1j]).astype(np.complex64)
        start = head.copy()
        distance, normal, _ = _clearance(head[:, _UPPER_LIP.at], head[:, _LOWER_LIP.at], -1)
        head[:, _UPPER_LIP.at] -= 0.5 * normal * _drawn_in(distance, closed_mm, open_mm)
        for soft, hard, closes in _PAIRS:
            distance, normal, _ = _clearance(head[:, soft.at], head[:, hard.at], hard.air)
            if closes:
                head[:, soft.at] -= normal * _drawn_in(distance, closed_mm, open_mm)
            _give_way(head, np.flatnonzero((distance < open_mm + 2).any(1)), soft, hard)
        head -= start
        result[frames] += np.stack([head.real, head.imag], 2) / size
    return result
