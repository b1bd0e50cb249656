"""Read and write NIfTI: x-y, x-y-t and x-y-1-t, with x as the first axis."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from vtbundle.errors import InputError
from vtbundle.io.pixels import grey
from vtbundle.series import Series, check_size

_MM = {"meter": 1000.0, "mm": 1.0, "micron": 0.001, "unknown": 1.0}
_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}


def _looks_like_slices(frames: np.ndarray) -> bool:
    """Whether the third axis runs through space: neighbours are alike, yet far frames are not."""
    flat = np.nan_to_num(frames[:, ::2, ::2].reshape(len(frames), -1).astype(np.float32))
    flat -= flat.mean(1, keepdims=True)
    length = np.linalg.norm(flat, axis=1)
    flat = flat[length > 0] / length[length > 0, None]
    if len(flat) < 8:
        return False
    neighbours = np.median((flat[1:] * flat[:-1]).sum(1))
    return bool(neighbours > 0.85 and np.quantile(flat @ flat[len(flat) // 2], 0.15) < 0.6)


def read_nifti(path: Path) -> Series:
    """Return the frames, with the pixel size and frame rate only if the header really has them."""
    image: Any = nibabel.load(path, mmap=False)
    with nibabel.openers.ImageOpener(str(path)) as file:  # Loading turns a size of 0 into 1.
        stored = type(image.header).from_fileobj(file, check=False)
    zooms = [abs(float(str(zoom))) for zoom in stored["pixdim"][1:]]
    shape = (*image.shape, 1, 1, 1)
    space_unit, time_unit = image.header.get_xyzt_units()
    # A single slice may lie along any of the three spatial axes.
    x, y, z = next((p for p in ((0, 1, 2), (0, 2, 1), (1, 2, 0)) if shape[p[2]] == 1), (0, 1, 2))
    volume = InputError(f"{path} holds a 3D volume. Save its midsagittal slice as x-y-1-t.")
    if np.prod(shape[4:]) > 1:
        raise InputError(f"{path} has more than four axes. Save it as x-y-1-t.")
    if shape[z] > 1 and shape[3] > 1:
        raise volume
    count = shape[z] * shape[3]
    check_size(str(path), count, shape[y], shape[x])
    values = np.asanyarray(image.dataobj)
    if values.dtype.names:
        values = grey(structured_to_unstructured(values))
    values = values.reshape(shape[:4])
    frames = values.transpose(3, z, y, x).reshape(count, shape[y], shape[x])

    # Without a unit, a size of exactly 1 is only what writers put there by default.
    spacing = (zooms[x] * _MM[space_unit], zooms[y] * _MM[space_unit])
    sized = min(spacing) > 0 and (space_unit != "unknown" or spacing != (1, 1))
    period = zooms[3] * _SECONDS.get(time_unit, 0) if shape[3] > 1 else 0
    if shape[3] > 1 and time_unit == "unknown" and 0 < zooms[3] < 1:
        period = zooms[3]
    time_s = np.arange(count) * period if 0 < period != 1 else None  # 1 s is a default too.
    series = Series(frames, spacing if sized else None, time_s, str(path))
    if shape[z] > 1 and _looks_like_slices(frames):
        raise volume
    return series


def write_nifti(series: Series, path: Path) -> None:
    """Save a series with evenly spaced frames as x-y-1-t."""
    spacing = (*(series.spacing_mm or (1, 1)), 1)
    period = 0 if series.time_s is None else np.ptp(series.time_s) / max(len(series) - 1, 1)
    image = nibabel.Nifti1Image(series.frames.T[:, :, None], np.diag([*spacing, 1]))
    image.header.set_zooms((*spacing, period))
    image.header.set_xyzt_units("mm" if series.spacing_mm else "unknown", "sec")
    nibabel.save(image, path)
