"""Read and write NIfTI: x-y, x-y-t, x-y-1-t and volumes, with x as the first axis."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from vtbundle.errors import InputError
from vtbundle.io.pixels import grey
from vtbundle.io.volumes import (
    ends_in_air,
    leaves_the_head,
    midsagittal,
    mirror_plane,
    most_tissue_changes,
)
from vtbundle.series import MIN_SIDE, Series, check_size

STACKED_FRAMES = b"vtbundle: the third axis is time"
_MM = {"meter": 1000.0, "mm": 1.0, "micron": 0.001, "unknown": 1.0}
_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}


def _in_scanner_space(image: Any) -> bool:
    """Whether the header's axes are the patient's. Writers fill other codes with any affine."""
    return 1 in (image.header["qform_code"], image.header["sform_code"])


def _is_volume(path: Path, image: Any, z: int, stack: np.ndarray) -> bool:
    """Whether axis `z` runs through space. Many labs put time third, and no header tells.

    A clip in which the head moves looks like a few slices, so what is unclear is refused.
    """
    if image.header["descrip"] == STACKED_FRAMES:
        return False
    if image.ndim > 3 and (image.shape[3] > 1 or most_tissue_changes(stack)):
        return True
    far_apart = leaves_the_head(stack)
    if far_apart and ends_in_air(stack):
        return True
    if far_apart or z != 2 or (_in_scanner_space(image) and most_tissue_changes(stack)):
        raise InputError(
            f"{path} may hold slices or frames, and its header does not tell. "
            "Save a clip as x-y-1-t, or a 3D volume as x-y-z-1."
        )
    return False


def _left_right_axis(path: Path, image: Any, volume: np.ndarray) -> int:
    axes = [axis for axis in range(3) if np.delete(volume.shape, axis).min() >= MIN_SIDE]
    if _in_scanner_space(image):
        across = int(
            np.abs(image.affine[0, :3] / np.linalg.norm(image.affine[:3, :3], axis=0)).argmax()
        )
        if across not in axes:
            raise InputError(f"{path} holds a few axial or coronal slices. Give a sagittal scan.")
        return across
    if len(axes) == 1:
        return axes[0]
    return min(axes, key=lambda axis: mirror_plane(np.moveaxis(volume, axis, 0))[1])


def read_nifti(path: Path) -> Series:
    """Return the frames, with the pixel size and frame rate only if the header really has them."""
    image: Any = nibabel.load(path, mmap=False)
    with nibabel.openers.ImageOpener(str(path)) as file:  # Loading turns a size of 0 into 1.
        stored = type(image.header).from_fileobj(file, check=False)
    zooms = [abs(float(str(zoom))) for zoom in stored["pixdim"][1:]]
    shape = (*image.shape, 1, 1, 1)
    space_unit, time_unit = image.header.get_xyzt_units()
    # A single slice may lie along any of the three spatial axes, and a few along the shortest.
    z = next((axis for axis in (2, 1, 0) if shape[axis] < MIN_SIDE), 2)
    x, y = (axis for axis in range(3) if axis != z)
    if np.prod(shape[4:]) > 1:
        raise InputError(f"{path} has more than four axes. Save it as x-y-1-t.")
    count = shape[z] * shape[3]
    check_size(str(path), count, shape[y], shape[x])
    values = np.asanyarray(image.dataobj)
    if values.dtype.names:
        values = grey(structured_to_unstructured(values))
    values, chosen = values.reshape(shape[:4]), None
    frames = values.transpose(3, z, y, x).reshape(count, shape[y], shape[x])
    if shape[z] > 1 and values.dtype.kind != "c" and _is_volume(path, image, z, frames):
        still = values.mean(3, dtype=np.float32)
        z = _left_right_axis(path, image, still)
        x, y = (axis for axis in range(3) if axis != z)
        chosen = midsagittal(str(path), np.moveaxis(still, z, 0), z)
        frames = values.take(chosen.number, z).T

    # Without a unit, a size of exactly 1 is only what writers put there by default.
    spacing = (zooms[x] * _MM[space_unit], zooms[y] * _MM[space_unit])
    sized = min(spacing) > 0 and (space_unit != "unknown" or spacing != (1, 1))
    period = zooms[3] * _SECONDS.get(time_unit, 0) if shape[3] > 1 else 0
    if shape[3] > 1 and time_unit == "unknown" and 0 < zooms[3] < 1:
        period = zooms[3]
    time_s = np.arange(len(frames)) * period if 0 < period != 1 else None  # 1 s is a default too.
    placed = image.affine[:3, [x, y, z, 3]] * [[-1], [-1], [1]] * _MM[space_unit]  # RAS to LPS.
    placed[:, 3] += placed[:, 2] * (chosen.number if chosen else 0)
    placed[:, 2] *= shape[z] > 1 and not chosen
    return Series(frames, spacing if sized else None, time_s, str(path), 1.0, chosen, placed)


def nifti_affine(to_patient: np.ndarray) -> np.ndarray:
    """Return the affine, to RAS, of frames in that place. Frames without a place are 1 mm thick."""
    affine = np.vstack([to_patient * [[-1], [-1], [1]], [0, 0, 0, 1.0]])
    if not affine[:3, 2].any():
        normal = np.cross(affine[:3, 0], affine[:3, 1])
        affine[:3, 2] = normal / np.linalg.norm(normal)
    return affine


def write_nifti(series: Series, path: Path) -> None:
    """Save a series with evenly spaced frames as x-y-1-t."""
    spacing = (*(series.spacing_mm or (1, 1)), 1)
    period = 0 if series.time_s is None else np.ptp(series.time_s) / max(len(series) - 1, 1)
    image = nibabel.Nifti1Image(series.frames.T[:, :, None], np.diag([*spacing, 1]))
    image.header.set_zooms((*spacing, period))
    image.header.set_xyzt_units("mm" if series.spacing_mm else "unknown", "sec")
    nibabel.save(image, path)
