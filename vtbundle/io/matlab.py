"""Read a MATLAB file that holds one image, or one stack as (rows, columns, frames)."""

from pathlib import Path

import h5py
import numpy as np
from scipy.io import loadmat, whosmat

from vtbundle.errors import InputError
from vtbundle.io.arrays import holds_images, stored_series
from vtbundle.io.pixels import grey
from vtbundle.series import MAX_PIXELS, Series

_NUMBERS = ("double", "single", "int", "uint")


def _images(path: Path) -> dict[str, tuple[int, ...]]:
    """Return the shape of each variable that can be a scan. Stacks go before single matrices."""
    if h5py.is_hdf5(path):  # Version 7.3, which stores the axes in reverse.
        with h5py.File(path, "r") as file:
            listed = [
                (name, own.shape[::-1], bytes(own.attrs.get("MATLAB_class", b"")).decode())
                for name, own in file.items()
                if isinstance(own, h5py.Dataset)
            ]
    else:
        listed = whosmat(path)
    found = {
        n: shape for n, shape, kind in listed if kind.startswith(_NUMBERS) and holds_images(shape)
    }
    return {name: shape for name, shape in found.items() if len(shape) > 2} or found


def read_matlab(path: Path) -> Series:
    """Return the file's one stack of images, whatever its variable is called."""
    if len(found := _images(path)) != 1:
        raise InputError(
            f"{path} holds {len(found)} arrays that can be images. "
            "Save the scan alone, as one array of (rows, columns, frames)."
        )
    ((name, shape),) = found.items()
    if np.prod(shape, dtype=float) > MAX_PIXELS:
        raise InputError(f"{path} holds over {MAX_PIXELS:,} pixels. Split it into shorter clips.")
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            array = file[name][()].T
    else:
        array = loadmat(path, variable_names=[name])[name]
    if array.dtype.names:
        array = array["real"] + 1j * array["imag"]
    if array.ndim == 4 and array.shape[2] == 3:  # As VideoReader returns a film.
        array = grey(np.moveaxis(array, 2, -1))
    return stored_series(array.squeeze(), str(path), usual_axis=2)


def mat_is_stray(path: Path) -> bool:
    """Whether the file holds no images, as a track file, or is another program's .mat."""
    with path.open("rb") as file:
        return file.read(6) != b"MATLAB" or not _images(path)
