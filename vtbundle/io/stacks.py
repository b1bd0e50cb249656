"""Tell from the pixels whether a stack of images runs through time or through a head."""

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from vtbundle.io.tiles import SIDE, shrunk, spread, tiled
from vtbundle.io.volumes import coarse, midsagittal, mirrored_axis
from vtbundle.series import MIN_SIDE, Series

MAX_SLICES = 1024
_MAX_SLAB = 64


def _sameness(cube: np.ndarray) -> list[float]:
    """Return the share of all variation that the mean image along each axis accounts for."""
    sample = cube[tuple(slice(None, None, max(1, side // 24)) for side in cube.shape)]
    sample = np.nan_to_num(sample.astype(float))
    return [sample.mean(axis).var() / (sample.var() or 1) for axis in range(3)]


def stacking_axis(cube: np.ndarray, usual: int) -> int:
    """Return the axis along which like images are stacked, which in doubt is the `usual` one."""
    if len(short := [axis for axis in range(3) if cube.shape[axis] < MIN_SIDE]) == 1:
        return short[0]
    if short or cube.dtype.kind not in "uif":
        return usual
    best = int(np.argmax(shares := _sameness(cube)))
    return best if shares[best] > max(0.4, shares[usual] + 0.05) else usual


def _held_still(small: np.ndarray) -> np.ndarray:
    """Return shrunk images, each moved as a whole onto the middle one, which undoes a nod."""
    smooth = gaussian_filter(small, (0, 1.5, 1.5))
    grid, middle = np.indices((SIDE, SIDE), float), smooth[len(small) // 2]
    terms = np.stack([np.ones((SIDE, SIDE)), *(grid - SIDE / 2)])
    slopes = (np.array(np.gradient(middle))[:, None] * terms).reshape(6, -1)
    moved = []
    for image, blurred in zip(small, smooth, strict=True):
        at = grid
        for _ in range(8):
            rest = (middle - map_coordinates(blurred, at, order=1, mode="nearest")).ravel()
            weighted = slopes / (1 + (rest / (2 * np.abs(rest).mean() + 1e-9)) ** 2)
            step = np.linalg.lstsq(weighted @ slopes.T, weighted @ rest)[0]
            at = at + np.tensordot(step.reshape(2, 3), terms, 1)
        moved.append(map_coordinates(image, at, mode="nearest"))
    return np.stack(moved)


def _depth(stack: np.ndarray) -> float:
    """Return how much a stack is like a few slices of a head: over 1 for those, less for a clip.

    From slice to slice the detail of all tissue fades. In a clip the skull and spine keep theirs,
    and noise changes the dark parts as much as the bright ones.
    """
    if len(stack) > _MAX_SLAB:
        return 0.0
    some = stack[:: max(1, len(stack) // 16)]
    small = shrunk(some[max(0, len(some) // 2 - 7) :][:15])
    if len(small := small[np.ptp(small, axis=(1, 2)) > 0]) < 3:
        return 0.0
    small = _held_still(np.sqrt(small / small.mean((1, 2), keepdims=True)))
    detail = tiled(gaussian_filter(small, (0, 0.7, 0.7)) - gaussian_filter(small, (0, 3, 3)))
    detail /= np.linalg.norm(detail, axis=2, keepdims=True) + 1e-6
    alike = detail @ detail.transpose(0, 2, 1)
    by_step = np.array([np.diagonal(alike, step, 1, 2).mean(1) for step in range(1, len(small))])
    fading = by_step[0] - by_step[1:].min(0)
    dark, bright = np.split(fading[tiled(small).mean((1, 2)).argsort()], 2)
    limit = 0.11 * min(len(stack) - 1, 24) ** 0.5  # More slices reach further.
    return float(2 * np.median(bright) - max(np.median(dark), 0)) / limit


def most_tissue_changes(stack: np.ndarray) -> bool:
    """Whether most tissue differs between the images, where a clip's skull and spine would stay.

    A few slices of a head differ by over 12%, and clean clips by under 8%. Noisy ones reach 18%.
    """
    rows = coarse(spread(stack, 33))
    if len(rows := rows[np.ptp(rows, axis=1) > 0]) < 2:
        return False
    rows -= rows.min()
    rows /= rows.mean(1, keepdims=True)
    middle = rows[len(rows) // 2]
    tissue = middle > np.quantile(middle, 0.5, method="lower")
    change = np.median(np.abs(rows[:, tissue] / middle[tissue] - 1), axis=1)
    return bool(np.quantile(change, 0.75) > 0.08)


def leaves_the_head(frames: np.ndarray) -> bool:
    """Whether a stack runs through a whole head: neighbours are alike, yet far frames are not."""
    if len(frames) > MAX_SLICES:
        return False
    flat = np.nan_to_num(frames[:, ::2, ::2].reshape(len(frames), -1).astype(np.float32))
    flat -= flat.mean(1, keepdims=True)
    length = np.linalg.norm(flat, axis=1)
    flat = flat[length > 0] / length[length > 0, None]
    if len(flat) < 8:
        return False
    neighbours = np.median((flat[1:] * flat[:-1]).sum(1))
    return bool(neighbours > 0.85 and np.quantile(flat @ flat[len(flat) // 2], 0.15) < 0.6)


def _ends_in_air(stack: np.ndarray) -> bool:
    """Whether the images at either end of a stack hold far less tissue than its middle."""
    brightness = np.array([np.nan_to_num(image).mean() for image in stack]) - np.nanmin(stack)
    ends = max(2, len(stack) // 10)  # More than one, which could be a blank frame.
    return bool(
        min(brightness[:ends].max(), brightness[-ends:].max()) < 0.5 * np.median(brightness)
    )


def left_right_axis(cube: np.ndarray, axis: int, least_depth: float = 1.0) -> int | None:
    """Return the axis that runs across the head, if the images along `axis` are clearly slices.

    Args:
        least_depth: Below 1 where a header speaks for slices.
    """
    stack = np.moveaxis(cube, axis, 0)
    if len(stack) > MAX_SLICES:
        return None
    if leaves_the_head(stack) and _ends_in_air(stack):
        return axis if (across := mirrored_axis(cube, np.inf)) is None else across
    # Nor need a volume reach the air: one of the vocal tract alone is mirrored all the same.
    if _sameness(cube)[axis] < 0.7 and (across := mirrored_axis(cube)) is not None:
        return across
    return axis if _depth(stack) > least_depth else None


def midline_or_clip(series: Series, axis: int = 0) -> Series:
    """Return a stack without a header's geometry as it is or, if it holds slices, their midline.

    Args:
        axis: The axis of the file along which the frames lie.
    """
    if len(series) < 5 or (across := left_right_axis(series.frames, 0)) is None:
        return series
    stored = [axis, *(other for other in range(3) if other != axis)][across]
    slices = np.moveaxis(np.moveaxis(series.frames, 0, axis), stored, 0)
    chosen = midsagittal(series.name, slices, stored)
    spacing = None if across else series.spacing_mm
    return Series(slices[chosen.number], spacing, name=series.name, slice=chosen)
