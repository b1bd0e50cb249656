"""Read NumPy arrays: (rows, columns) or (frames, rows, columns), with or without colour last."""

from pathlib import Path

import numpy as np

from vtbundle.io.pixels import grey
from vtbundle.series import MIN_SIDE, Series


def _has_colour(array: np.ndarray) -> bool:
    return array.ndim in (3, 4) and array.shape[-1] in (1, 3, 4) and array.dtype.kind in "uif"


def array_series(array: np.ndarray, name: str = "array") -> Series:
    """Return an array of pixels as a series."""
    return Series(grey(array) if _has_colour(array) else array, name=name)


def read_npy(path: Path) -> Series:
    """Return the file's array, mapped and not copied. Object arrays are pickles, and refused."""
    return array_series(np.lib.format.open_memmap(path, mode="r"), str(path))


def npy_is_stray(path: Path) -> bool:
    """Whether the file is sound but holds no images, as when it holds points."""
    array = np.lib.format.open_memmap(path, mode="r")
    shape = array.shape[:-1] if _has_colour(array) else array.shape
    return len(shape) < 2 or min(shape[-2:]) < MIN_SIDE or array.dtype.kind not in "uifc"
