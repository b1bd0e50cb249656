"""Small functions over points (..., 2) as (x, y), and over 3x3 affines that act on them."""

import numpy as np
from numpy.typing import ArrayLike


def apply_affine(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Map points (..., N, 2) by an affine (3, 3), or by one affine for each leading index."""
    moved = points @ np.ascontiguousarray(np.swapaxes(affine[..., :2, :2], -1, -2))
    for axis in (0, 1):  # NumPy is slow to broadcast along an axis of two.
        moved[..., axis] += affine[..., None, axis, 2]
    return moved


def mean_of_known(values: np.ndarray, axis: int) -> np.ndarray:
    """Return the mean of what is not NaN, or else NaN, without a warning. The axis is kept."""
    known = np.isfinite(values)
    count = known.sum(axis, keepdims=True, dtype=np.float32)
    total = np.where(known, values, 0).sum(axis, keepdims=True)
    return total * (1 / np.where(count, count, np.nan))


def similarity(scale: float = 1.0, degrees: float = 0.0, shift: ArrayLike = (0, 0)) -> np.ndarray:
    """Return the affine that scales and turns about the origin, from x towards y, then shifts."""
    turn = scale * np.exp(1j * np.radians(degrees))
    x, y = np.asarray(shift, float)
    return np.array([[turn.real, -turn.imag, x], [turn.imag, turn.real, y], [0, 0, 1]])


def fit_similarity(source: np.ndarray, target: np.ndarray, weights: ArrayLike = 1.0) -> np.ndarray:
    """Return the scale, turn and shift that best map `source` (N, 2) onto `target` (..., N, 2).

    Missing targets are ignored and stray ones lose their weight. It never mirrors.
    """
    a, b = source @ [1, 1j], target @ [1, 1j]
    known = np.isfinite(b)
    b = np.where(known, b, 0)
    prior = weight = np.asarray(weights) * known + 1e-12
    terms = np.stack(np.broadcast_arrays(a, b, a.conj() * a, a.conj() * b), -2)
    for _ in range(4):
        weight = weight / weight.sum(-1, keepdims=True)
        centre_a, centre_b, square, product = np.moveaxis(terms @ weight[..., None], -2, 0)
        turn = (product - centre_a.conj() * centre_b) / (square.real - np.abs(centre_a) ** 2)
        shift = centre_b - turn * centre_a
        miss = np.abs(turn * a + shift - b)
        typical = 2 * (weight * miss).sum(-1, keepdims=True) + 1e-9
        weight = prior / (1 + (miss / typical) ** 2)
    zero = np.zeros_like(turn.real)
    cells = [turn.real, -turn.imag, shift.real, turn.imag, turn.real, shift.imag, zero, zero]
    return np.concatenate([*cells, zero + 1], -1).reshape(*b.shape[:-1], 3, 3)


def arc_length(line: np.ndarray) -> np.ndarray:
    """Return the distance along a polyline (..., N, 2) from its start to each of its points."""
    step = line[..., 1:, :] - line[..., :-1, :]
    arc = np.cumsum(np.hypot(step[..., 0], step[..., 1]), -1)
    return np.concatenate([np.zeros((*arc.shape[:-1], 1)), arc], -1)


def along(line: np.ndarray, distances: ArrayLike) -> np.ndarray:
    """Return the points that lie the given distances along a polyline."""
    return np.stack(
        [np.interp(np.asarray(distances), arc_length(line), axis) for axis in line.T], axis=-1
    )


def resample(line: np.ndarray, count: int, pins: dict[int, float] | None = None) -> np.ndarray:
    """Return `count` points along a polyline, from end to end.

    `pins` fixes some of them, by index, at a distance along the line. The rest are spaced evenly
    between their pinned neighbours.
    """
    pins = {0: 0.0, count - 1: arc_length(line)[-1]} | (pins or {})
    index = sorted(pins)
    return along(line, np.interp(np.arange(count), index, [pins[i] for i in index]))


def to_segments(points: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how close points (..., N, 2) come to each segment of lines (..., M, 2), and where.

    Both are (..., N, M - 1): the squared distance, and the share of the way along the segment.
    """
    dx, dy = (points[..., :, None, axis] - lines[..., None, :-1, axis] for axis in (0, 1))
    sx, sy = (np.diff(lines[..., None, :, axis]) for axis in (0, 1))
    share = ((dx * sx + dy * sy) / (sx**2 + sy**2 + 1e-12)).clip(0, 1)
    return (dx - share * sx) ** 2 + (dy - share * sy) ** 2, share


def project(line: np.ndarray, point: np.ndarray) -> float:
    """Return the distance along a polyline at which it comes closest to `point`."""
    (squared,), (share,) = to_segments(np.asarray(point)[None], line)
    nearest = squared.argmin()
    length = np.hypot(*(line[nearest + 1] - line[nearest]))
    return float(arc_length(line)[nearest] + share[nearest] * length)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the z component of the cross product of vectors (..., 2)."""
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def ray_lengths(origin: np.ndarray, directions: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """Return how far each unit direction (N, 2) runs from `origin` to a polyline; inf if never."""
    start, step = wall[:-1] - origin, np.diff(wall, axis=0)
    slant = cross(directions[:, None], step) + 1e-12
    length, share = cross(start, step) / slant, cross(start, directions[:, None]) / slant
    return np.where((length > 0) & (share >= 0) & (share <= 1), length, np.inf).min(1)


def _straddles(lines: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return which segments of `others` have an end on either side of each segment of `lines`."""
    lines = lines.astype(float)
    normal = np.diff(lines, axis=1)[..., ::-1] * (-1, 1)
    side = normal @ others.swapaxes(1, 2) - (normal * lines[:, :-1]).sum(2, keepdims=True)
    return side[..., :-1] * side[..., 1:] < 0


def crossings(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return which segments of polylines (F, N, 2) and (F, M, 2) cross: (F, N - 1, M - 1)."""
    forth = _straddles(a, b)
    return forth & (forth if a is b else _straddles(b, a)).swapaxes(1, 2)
