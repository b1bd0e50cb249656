"""Which reader takes which file."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vtbundle.io.arrays import npy_is_stray, read_npy
from vtbundle.io.images import read_image
from vtbundle.io.matlab import mat_is_stray, read_matlab
from vtbundle.io.nifti import read_nifti
from vtbundle.io.tiff import read_tiff
from vtbundle.io.usc_recon import h5_is_stray, read_recon
from vtbundle.io.video import SUFFIXES as VIDEO_SUFFIXES
from vtbundle.io.video import read_video
from vtbundle.series import Series


@dataclass(frozen=True)
class Format:
    """A format that holds one scan in one file. DICOM, which need not, is handled apart.

    Attributes:
        name: What messages call it.
        suffixes: Endings of its file names, in lower case.
        read: Its reader.
        is_image: Whether its files can be the frames of a sequence.
        is_stray: Tells a file in this format that is no scan, so that a search can skip it.
    """

    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Path], Series]
    is_image: bool = False
    is_stray: Callable[[Path], bool] | None = None


FORMATS = (
    Format("video", VIDEO_SUFFIXES, read_video),
    Format("NIfTI", (".nii", ".nii.gz"), read_nifti),
    Format("PNG or JPEG", (".png", ".jpg", ".jpeg"), read_image, is_image=True),
    Format("BMP", (".bmp",), read_image, is_image=True),
    Format("GIF", (".gif",), read_image, is_image=True),
    Format("TIFF", (".tif", ".tiff"), read_tiff, is_image=True),
    Format("NumPy", (".npy",), read_npy, is_stray=npy_is_stray),
    Format("MATLAB", (".mat",), read_matlab, is_stray=mat_is_stray),
    Format("HDF5", (".h5", ".hdf5"), read_recon, is_stray=h5_is_stray),
)


def format_of(path: Path) -> Format | None:
    """Return the format that the file's name announces, if any."""
    return next((kind for kind in FORMATS if path.name.lower().endswith(kind.suffixes)), None)


def is_stray(path: Path) -> bool:
    """Whether a file is in a format of scans but holds something else, such as points."""
    with suppress(Exception):  # Reading it will report the cause.
        return bool((kind := format_of(path)) and kind.is_stray and kind.is_stray(path))
    return False


def stem(path: Path) -> str:
    """Return the file's name without its extension, where `.nii.gz` counts as one."""
    return Path(path.stem).stem if path.name.lower().endswith(".nii.gz") else path.stem
