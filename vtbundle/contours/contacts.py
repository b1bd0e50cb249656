"""Let articulators touch without passing through each other.

Points are complex numbers of mm here, on a head that is not mirrored.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX
from vtbundle.contours.proximity import as_complex, as_xy, crossing, feet, pick, unit
from vtbundle.cores import by_frames

# What is left between two parts that touch, so that rounding cannot make them cross.
HAIR_MM = 0.02
_DEEPEST_MM = 10.0  # A point further inside has lost its way, and is no contact.
_ROUNDS, _EXACT_ROUNDS, _RETREAT_MM = 20, 4, 0.25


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
_FRONT = _edge(-1, "lower_lip", "incisor", part=slice(5, 17))
# The part that yields, the part that stops it, and whether a narrow gap between them is a closure.
_PAIRS = (
    (_LOWER_LIP, _edge(1, "upper_lip", "palate", part=slice(-9)), True),
    (_VELUM, _WALL, True),
    (_edge(-1, "tongue", part=slice(3, 13)), _FRONT, False),
    (_edge(-1, "tongue", part=slice(3, None)), _ROOF, True),
    (_edge(-1, "tongue", "epiglottis", part=slice(22, None)), _WALL, False),
    (_edge(-1, "epiglottis", part=slice(1, 9)), _VELUM, False),
    (_edge(-1, "tongue", part=slice(26, -1)), _edge(-1, "epiglottis", part=slice(1, None)), False),
)


def _clearance(
    points: np.ndarray, lines: np.ndarray, air: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return how far points (F, N) are out in the air from lines (F, M), which way, and where.

    Inside the tissue the distance is negative. Beyond the ends of a line it is infinite.
    """
    foot, last = feet(points, lines), lines.shape[1] - 1
    tangents = unit(np.diff(lines))
    # Off a corner, only both of its segments together tell the side.
    sides = (np.ceil(foot.place) - 1, np.floor(foot.place))
    before, after = (pick(tangents, i.astype(int).clip(0, last - 1)) for i in sides)
    offset, outward = points - foot.point, 1j * air * unit(before + after)
    side = np.sign((offset * outward.conj()).real)
    distance = side * np.abs(offset)
    normal = np.where(np.abs(distance) > HAIR_MM / 4, side * unit(offset), outward)
    lost = (foot.place == 0) | (foot.place == last) | (distance < -_DEEPEST_MM)
    return np.where(lost, np.inf, distance), normal, foot.place.astype(int).clip(max=last - 1)


def _drawn_in(distance: np.ndarray, closed_mm: float, open_mm: float) -> np.ndarray:
    """Return how far points at these distances move towards the other side."""
    easing = closed_mm * np.maximum(open_mm - distance, 0) / (open_mm - closed_mm + 1e-6)
    return np.where(distance < closed_mm + HAIR_MM, distance - HAIR_MM, easing)


def _give_way(points: np.ndarray, soft: _Edge, hard: _Edge) -> None:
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


def settle(points: np.ndarray, scale: np.ndarray, closed_mm: float, open_mm: float) -> np.ndarray:
    """Return points (F, POINT_COUNT, 2) with contacts closed and overlaps undone.

    The lips meet halfway. Elsewhere the tongue, velum or epiglottis yields, so that palate and
    pharynx hold still. Frames with NaN stay as they are.

    Args:
        scale: Each frame's mm to a pixel, (F, 2). One of the two is negative for a mirrored head.
        closed_mm: A point this near the other side of a closure is put onto it.
        open_mm: From this distance on it stays. In between it is eased, so that nothing jumps.
    """
    return by_frames(partial(_settle, closed_mm, open_mm), points, scale)


def _settle(closed_mm: float, open_mm: float, points: np.ndarray, scale: np.ndarray) -> np.ndarray:
    result, frames = points.copy(), np.flatnonzero(np.isfinite(points).all((1, 2)))
    if not len(frames):
        return result
    origin, size = points[frames, :1], scale[frames, None]
    head = as_complex((points[frames] - origin) * size).astype(np.complex64)
    start = head.copy()
    distance, normal, _ = _clearance(head[:, _UPPER_LIP.at], head[:, _LOWER_LIP.at], -1)
    head[:, _UPPER_LIP.at] -= 0.5 * normal * _drawn_in(distance, closed_mm, open_mm)
    for soft, hard, closes in _PAIRS:
        if closes:
            distance, normal, _ = _clearance(head[:, soft.at], head[:, hard.at], hard.air)
            head[:, soft.at] -= normal * _drawn_in(distance, closed_mm, open_mm)
        _give_way(head, soft, hard)
    result[frames] += as_xy(head - start) / size
    return result
