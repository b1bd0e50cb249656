"""Carry points across the frames of a fast clip that lie between two traced ones."""

import numpy as np

from vtbundle.contours.pose import pixel_mm


def frames_a_step(time_s: np.ndarray | None, max_step_s: float) -> int:
    """Return how many of a clip's frames pass in `max_step_s`, or 1 if that is unknown."""
    if time_s is None or len(time_s) < 3 or (period := np.median(np.diff(time_s))) <= 0:
        return 1
    return max(int(max_step_s / period), 1)


def glide(
    points: np.ndarray,
    chances: np.ndarray,
    poses: np.ndarray,
    time_s: np.ndarray,
    keys: np.ndarray,
    between: np.ndarray,
    max_step_s: float,
    max_move_mm: float = 12.0,
) -> np.ndarray:
    """Fill in the frames `between` from the `keys` around them, and return those left over.

    A frame is left over if its keys are far apart in time or shape, or one of them is empty.
    """
    move = np.abs(np.diff(points[keys], axis=0)).max(1) * pixel_mm(poses[keys[1:]])
    step_s = np.diff(time_s[keys])
    smooth = (move.max(1) < max_move_mm) & (step_s > 0) & (step_s < 1.25 * max_step_s)
    step = np.searchsorted(keys, between) - 1
    frames, left, step = between[smooth[step]], between[~smooth[step]], step[smooth[step]]
    before, after = keys[step], keys[step + 1]
    share = ((time_s[frames] - time_s[before]) / step_s[step]).clip(0, 1).astype(np.float32)
    points[frames] = points[before] + share[:, None, None] * (points[after] - points[before])
    chances[frames] = chances[before] + share[:, None] * (chances[after] - chances[before])
    poses[frames] = poses[before]
    return left


def like_their_neighbours(frames: np.ndarray) -> np.ndarray:
    """Return whether each frame (F, rows, columns) follows on from the one before, as most do."""
    step = max(1, min(frames.shape[1:]) // 16)
    change = np.abs(np.diff(frames[:, ::step, ::step].astype(np.float32), axis=0)).mean((1, 2))
    return np.r_[False, change <= 3 * np.median(change)]
