"""Read NumPy arrays: a still, or frames along the first or last axis, with or without colour."""

from pathlib import Path

import numpy as np

from vtbundle.io.pixels import grey
from vtbundle.io.stacks import midline_or_clip, stacking_axis
from vtbundle.series import MIN_SIDE, Series


def _has_colour(array: np.ndarray) -> bool:
    return array.ndim in (3, 4) and array.shape[-1] in (1, 3, 4) and array.dtype.kind in "uif"


def _images(array: np.ndarray) -> np.ndarray:
    """Return an array without its colour, and without further axes of length 1."""
    if array.ndim == 4 and not _has_colour(array) and 1 in array.shape:
        array = array.squeeze()
    return grey(array) if _has_colour(array) else array


def holds_images(shape: tuple[int, ...]) -> bool:
    """Whether an array of that shape can be images, and is no table of points or signals."""
    sides = [side for side in shape if side > 1]
    if len(sides) == 3 and sides[-1] == 2:
        return False  # (frames, points, 2)
    return len(sides) <= 4 and sum(side >= MIN_SIDE for side in sides) >= 2


def array_series(array: np.ndarray, name: str = "array") -> Series:
    """Return an array of pixels as a series."""
    images = _images(array)
    if images.ndim == 3 and holds_images(images.shape):
        images = np.moveaxis(images, stacking_axis(images, 0), 0)
    return Series(images, name=name)


def stored_series(array: np.ndarray, name: str, usual_axis: int = 0) -> Series:
    """Return a file's array as a series. It may be a volume, and have its frames along any axis."""
    if array.ndim != 3 or array.dtype.kind not in "uif" or not holds_images(array.shape):
        return Series(_images(array), name=name)
    axis = stacking_axis(array, usual_axis)
    return midline_or_clip(Series(np.moveaxis(array, axis, 0), name=name), axis)


def read_npy(path: Path) -> Series:
    """Return the file's array, mapped and not copied. Object arrays are pickles, and refused."""
    return stored_series(_images(np.lib.format.open_memmap(path, mode="r")), str(path))


def npy_is_stray(path: Path) -> bool:
    """Whether the file is sound but holds no images, as when it holds points."""
    array = np.lib.format.open_memmap(path, mode="r")
    return not holds_images(array.shape) or array.dtype.kind not in "uifc"
