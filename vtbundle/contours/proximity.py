"""How near points and polylines come to each other, for many frames at once.

Points are complex numbers x + iy here, which makes turning and measuring them cheap.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vtbundle.cores import by_frames

_CELLS = 100_000  # Pairs of a point and a segment at a time, so that they stay in the cache.


def as_complex(points: np.ndarray) -> np.ndarray:
    """Return points (..., 2) as complex numbers (...), of the same precision."""
    points = np.array(points, np.result_type(points, np.float32), order="C")
    return points.view(np.result_type(points, np.complex64))[..., 0]


def as_xy(points: np.ndarray) -> np.ndarray:
    """Return complex numbers (...) as points (..., 2)."""
    return np.stack([points.real, points.imag], -1)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Return directions of length 1. That of a zero vector is 1."""
    length = np.abs(vectors)
    none = length == 0
    return (vectors + none) * (1 / (length + none))


def pick(lines: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Return the values of lines (F, M) at whole indices (F, N)."""
    return lines.ravel().take(index + lines.shape[1] * np.arange(len(lines))[:, None])


def along_index(lines: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Return the values of lines (F, M) at fractional indices (F, N)."""
    whole = np.fmin(np.fmax(index, 0), lines.shape[1] - 2).astype(int)
    first, second = pick(lines, whole), pick(lines, whole + 1)
    return first + (index - whole).astype(lines.real.dtype) * (second - first)


def arc_of(lines: np.ndarray) -> np.ndarray:
    """Return the distance along lines (F, N) from their start to each point."""
    arc = np.zeros(lines.shape, lines.real.dtype)
    np.abs(np.diff(lines)).cumsum(1, out=arc[:, 1:])
    return arc


def index_at(levels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the fractional indices (F, M) at which rising `levels` (F, N) are as `wanted`."""
    whole = ((levels[:, None] <= wanted[..., None]).sum(2) - 1).clip(0, levels.shape[1] - 2)
    before, after = pick(levels, whole), pick(levels, whole + 1)
    return whole + ((wanted - before) / (after - before + 1e-9)).clip(0, 1)


def along_shares(lines: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """Return the points (F, M) at M shares of the length of each of lines (F, N)."""
    arc = arc_of(lines)
    return along_index(lines, index_at(arc, arc[:, -1:] * shares))


def at_shares(lines: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """Return `along_shares` of lines (F, N, 2) as (F, M, 2)."""
    return as_xy(along_shares(as_complex(lines), shares))


class Feet(NamedTuple):
    """For points (F, N), the nearest point of a line, and its fractional index on that line."""

    point: np.ndarray
    place: np.ndarray


def feet(points: np.ndarray, lines: np.ndarray) -> Feet:
    """Return where lines (F, M) come closest to each of points (F, N). NaN gives NaN."""
    steps = np.diff(lines)
    turn, half = unit(steps).conj(), np.abs(steps) / 2
    middle = (lines[:, :-1] + steps / 2) * turn
    # One product of matrices gives each point's place along and across each segment.
    rows = np.stack([points.real, points.imag, np.ones_like(points.real)], 2)
    lengthwise = np.stack([turn.real, -turn.imag, -middle.real], 1)
    sideways = np.stack([turn.imag, turn.real, -middle.imag], 1)
    segment, size = np.empty(points.shape, int), _CELLS // points[0].size // steps[0].size + 1
    for start in range(0, len(points), size):
        part = slice(start, start + size)
        beyond, across = np.abs(rows[part] @ lengthwise[part]), rows[part] @ sideways[part]
        beyond -= half[part, None]
        np.maximum(beyond, 0, out=beyond)
        beyond *= beyond
        across *= across
        across += beyond
        segment[part] = across.argmin(2)
    origin, step = pick(lines, segment), pick(steps, segment)
    share = (((points - origin) * step.conj()).real / (np.abs(step) ** 2 + 1e-12)).clip(0, 1)
    return Feet(origin + share * step, segment + share)


class Approach(NamedTuple):
    """Where two lines come closest in each frame: a point of each, and the place on the second."""

    first: np.ndarray
    second: np.ndarray
    place: np.ndarray

    @property
    def gap(self) -> np.ndarray:
        """The distance between the two points."""
        return np.abs(self.first - self.second)


def _side(vectors: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return (vectors * steps.conj()).imag


def crossing(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the frame of each crossing of lines (F, N) and (F, M), and its place on `b`."""
    steps = np.diff(b)
    rows = np.stack([a.real, a.imag, np.ones_like(a.real)], 2)
    left = rows @ np.stack([-steps.imag, steps.real, -_side(b[:, :-1], steps)], 1) > 0
    frame, i, j = np.unravel_index(np.flatnonzero(left[:, 1:] != left[:, :-1]), left[:, 1:].shape)
    start, step = a[frame, i], a[frame, i + 1] - a[frame, i]
    before, after = (_side(b[frame, j + k] - start, step) for k in (0, 1))
    crosses = before * after < 0
    return frame[crosses], j[crosses] + before[crosses] / (before - after)[crosses]


def approach(a: np.ndarray, b: np.ndarray) -> Approach:
    """Return where polylines (F, N) and (F, M) come closest, or where they cross.

    A frame in which either lacks a point gives NaN.
    """
    return by_frames(_approach, a, b)


def _approach(a: np.ndarray, b: np.ndarray) -> Approach:
    on_b, on_a = feet(a, b), feet(b, a)
    vertices = np.broadcast_to(np.arange(b.shape[1]), b.shape)
    pairs = Approach(
        np.hstack([a, on_a.point]), np.hstack([on_b.point, b]), np.hstack([on_b.place, vertices])
    )
    gaps = pairs.gap
    frames, least = np.arange(len(a)), gaps.argmin(1)
    first, second, place = (part[frames, least] for part in pairs)
    # Lines that cross come within half a segment of one of their points.
    near = np.flatnonzero(gaps[frames, least] <= np.abs(np.diff(a)).max(1) / 2)
    if len(near):
        crossed, where = crossing(a[near], b[near])
        crossed = near[crossed]
        place[crossed] = where
        first[crossed] = second[crossed] = along_index(b[crossed], place[crossed, None])[:, 0]
    for part in (first, second, place):
        part[np.isnan(gaps[frames, least])] = np.nan
    return Approach(first, second, place)
