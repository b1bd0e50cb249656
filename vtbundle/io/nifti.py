"""Read and write NIfTI: x-y, x-y-t, x-y-1-t and volumes, with x as the first axis."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from vtbundle.errors import InputError, UnsuitableError
from vtbundle.io.pixels import grey
from vtbundle.io.stacks import (
    leaves_the_head,
    left_right_axis,
    most_tissue_changes,
    stacking_axis,
)
from vtbundle.io.volumes import midsagittal, mirrored_axis, symmetry
from vtbundle.series import MIN_SIDE, Series, check_size, plane_of

STACKED_FRAMES = b"vtbundle: the third axis is time"
_MM = {"meter": 1000.0, "mm": 1.0, "micron": 0.001, "unknown": 1.0}
_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}
_SCANNER = 1
_THIN_MM = 3.0  # Real-time slices are thicker, so thin ones speak for a volume.
_TRACT_MM = 70.0  # A cut that is narrower than this cannot hold even a child's vocal tract.


def _placement(header: Any) -> np.ndarray:
    """Return the map (3, 4) from voxels to LPS as ITK reads it, and so as 3D Slicer shows the scan.

    Unlike nibabel, ITK centres nothing, takes the qform before an sform that is not the scanner's,
    and takes only directions from either: the sizes are those of `pixdim`.
    """
    sizes = np.abs(header["pixdim"][1:4]).astype(float)
    sizes[~(sizes > 0)] = 1
    (sform, s_code), has_qform = header.get_sform(coded=True), header["qform_code"] > 0
    if not s_code and not has_qform:
        return np.c_[np.diag(sizes), np.zeros(3)]

    def in_lps(affine: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(affine[:3, :3], axis=0)
        return affine[:3] / [*np.where(lengths > 0, lengths, 1), 1] * [[-1], [-1], [1]]

    axes = in_lps(sform)[:, :3] if s_code == _SCANNER else np.zeros((3, 3))
    by_sform = not has_qform or np.allclose(axes @ axes.T, np.eye(3), atol=1e-4)
    return in_lps(sform if by_sform else header.get_qform()) * [*sizes, 1]


def _is_oblique(placed: np.ndarray, z: int) -> bool:
    return bool(np.count_nonzero(np.abs(placed[:, z]) > 1e-3 * np.abs(placed[:, z]).max()) > 1)


def _is_placeholder(placed: np.ndarray) -> bool:
    """Whether the affine may be the axial one that writers fill in when they know none."""
    return not _is_oblique(placed, 2) and np.abs(placed[:, 2]).argmax() == 2


def _left_right(path: Path, image: Any, placed: np.ndarray, cube: np.ndarray, z: int) -> int | None:
    """Return the axis that runs across the head, or None if axis `z` is time.

    Many labs put time third and no header tells, so the content decides. In doubt it is refused.
    """
    stack, real = np.moveaxis(cube, z, 0), not _is_placeholder(placed)
    thin = real and np.linalg.norm(placed[:, z]) <= _THIN_MM and len(stack) > 4
    told = image.ndim > 3 or thin
    if (across := left_right_axis(cube, z, 0.6 if told else 1.0)) is not None:
        return across
    far_apart, few = leaves_the_head(stack), len(stack) < 5 and most_tissue_changes(stack)
    if told and (far_apart or few):
        return z
    if far_apart or (few and (real or z != 2)):
        raise InputError(
            f"{path} may hold slices or frames, and its header does not tell. "
            "Save a clip as x-y-1-t, or a 3D volume as x-y-z-1."
        )
    if z != 2:
        raise _time_first(path, z)
    return None


def _time_first(path: Path, axis: int) -> InputError:
    return InputError(
        f"{path} has time along its {('first', 'second')[axis]} axis, where NIfTI has space. "
        "Save it as x-y-1-t: for an array of (frames, rows, columns), as array.T[:, :, None]."
    )


def _other_plane(path: Path, placed: np.ndarray, z: int) -> InputError:
    plane = plane_of(np.delete(placed[:, :3], z, 1).T).replace("sagittal", "too few")
    return UnsuitableError(
        f"{path} holds {plane} slices by its header, and no whole midline of a head. "
        "Give a sagittal scan."
    )


def _check_sagittal(path: Path, placed: np.ndarray, z: int, frames: np.ndarray) -> None:
    """Refuse frames that lie in another plane. Only the pixels tell that from a placeholder."""
    axes = np.delete(placed[:, :3], z, 1).T
    if not np.cross(*axes).any() or plane_of(axes) == "sagittal":
        return
    # The coarse frames of a sagittal clip can be more symmetric than a still.
    frame, limit = frames[len(frames) // 2], 0.5 if len(frames) == 1 else 0.65
    sideways = frame if abs(axes[0, 0]) > abs(axes[1, 0]) else frame.T
    if _is_oblique(placed, z) or (placed[:, 3].any() and symmetry(sideways) > limit):
        raise _other_plane(path, placed, z)


def read_nifti(path: Path) -> Series:
    """Return the frames, with the pixel size and frame rate only if the header really has them."""
    image: Any = nibabel.load(path, mmap=False)
    with nibabel.openers.ImageOpener(str(path)) as file:  # Loading turns a size of 0 into 1.
        stored = type(image.header).from_fileobj(file, check=False)
    zooms = [abs(float(str(zoom))) for zoom in stored["pixdim"][1:]]
    shape = (*image.shape, 1, 1, 1)
    space_unit, time_unit = image.header.get_xyzt_units()
    placed = _placement(image.header) * _MM[space_unit]
    # A single slice may lie along any of the three spatial axes, and a few along the shortest.
    z = next((axis for axis in (2, 1, 0) if shape[axis] < MIN_SIDE), 2)
    if np.prod(shape[4:]) > 1:
        raise InputError(f"{path} has more than four axes. Save it as x-y-1-t.")
    check_size(str(path), shape[z] * shape[3], *np.delete(shape[:3], z)[::-1].tolist())
    values = np.asanyarray(image.dataobj)
    if values.dtype.names:
        values = grey(structured_to_unstructured(values))
    values, across, chosen = values.reshape(shape[:4]), None, None
    unsure = values.dtype.kind != "c" and image.header["descrip"] != STACKED_FRAMES
    if unsure and shape[z] > 1:
        still = values.mean(3, dtype=np.float32) if shape[3] > 1 else values[..., 0]
        if shape[3] > 1:
            across = z if (across := mirrored_axis(still)) is None else across
        else:
            z = stacking_axis(still, z)
            across = _left_right(path, image, placed, still, z)
    elif unsure and z != 2 and shape[3] > 1 and stacking_axis(values.squeeze(z), 2) == 0:
        raise _time_first(path, int(z == 0))
    if across is not None:
        if not _is_placeholder(placed):
            across = int(np.abs(placed[0, :3] / np.linalg.norm(placed[:, :3], axis=0)).argmax())
        depth_mm = shape[z] * np.linalg.norm(placed[:, z])
        if across != z and (shape[z] < MIN_SIDE or depth_mm < _TRACT_MM):
            raise _other_plane(path, placed, z)
        z = across
        chosen = midsagittal(str(path), np.moveaxis(still, z, 0), z)
        values = values.take([chosen.number], z)
    x, y = (axis for axis in range(3) if axis != z)
    frames = values.transpose(3, z, y, x).reshape(-1, shape[y], shape[x])
    if unsure:
        _check_sagittal(path, placed, z, frames)

    # Without a unit, a size of exactly 1 is only what writers put there by default.
    spacing = (zooms[x] * _MM[space_unit], zooms[y] * _MM[space_unit])
    sized = min(spacing) > 0 and (space_unit != "unknown" or spacing != (1, 1))
    period = zooms[3] * _SECONDS.get(time_unit, 0) if shape[3] > 1 else 0
    if shape[3] > 1 and time_unit == "unknown" and 0 < zooms[3] < 1:
        period = zooms[3]
    time_s = np.arange(len(frames)) * period if 0 < period < 1 else None  # 1 s is a default too.
    presumed = ("spacing_mm",) if spacing == (1, 1) and _is_placeholder(placed) else ()
    placed = placed[:, [x, y, z, 3]]
    placed[:, 3] += placed[:, 2] * (chosen.number if chosen else 0)
    placed[:, 2] *= shape[z] > 1 and not chosen
    return Series(
        frames,
        spacing if sized else None,
        time_s,
        str(path),
        1.0,
        chosen,
        placed,
        presumed=presumed,
    )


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
