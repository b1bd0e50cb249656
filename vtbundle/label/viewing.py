"""How the server shows a scan to a viewer. Slicer and OHIF take no video and no fourth axis.

So a clip is served as a NIfTI volume with its frames as slices, and markups and label maps are
placed on those.
"""

from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np

from vtbundle.io.atomic import atomic_file
from vtbundle.io.nifti import STACKED_FRAMES, nifti_affine
from vtbundle.series import Series


def is_viewed_as_stored(series: Series) -> bool:
    """Whether the scan is a NIfTI file that shows every frame as it is."""
    placed = series.to_patient
    is_nifti = placed is not None and not series.headers
    return is_nifti and (len(series) == 1 or bool(placed is not None and placed[:, 2].any()))


def _stacked(series: Series) -> np.ndarray:
    placed = np.diag([*(series.spacing_mm or (1.0, 1)), 0, 0])[:3]
    placed = placed if series.to_patient is None else series.to_patient.copy()
    normal = np.cross(placed[:, 0], placed[:, 1])
    placed[:, 2] = normal / np.linalg.norm(normal)
    return placed


def as_viewed(series: Series) -> Series:
    """Return the series with the place in which a viewer shows it."""
    return series if is_viewed_as_stored(series) else replace(series, to_patient=_stacked(series))


def write_viewed(series: Series, path: Path) -> None:
    """Write the frames as slices."""
    frames = series.frames
    frames = frames if frames.dtype.name in ("uint8", "uint16", "int16") else frames.astype("f")
    image = nibabel.Nifti1Image(frames.T, nifti_affine(_stacked(series)))
    image.header["descrip"] = STACKED_FRAMES
    image.header.set_xyzt_units("mm" if series.spacing_mm else "unknown")
    with atomic_file(path) as file:
        nibabel.save(image, file)
