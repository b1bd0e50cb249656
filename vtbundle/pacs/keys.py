"""The names in a spool. Each is a hash, so no text from a sender names a file or is shown."""

import hashlib
from pathlib import Path

import pydicom
from pydicom import Dataset

_IDENTITY = (
    "PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex",
    "AccessionNumber",
)  # fmt: skip


def hashed(*uids: str) -> str:
    """Return the name that stands for these UIDs."""
    return hashlib.sha256(" ".join(uids).encode()).hexdigest()[:20]


def owner_of(image: Dataset) -> str:
    """Return the name that stands for an image's series together with whose it is.

    The UIDs keep anyone from finding a patient by trying names.
    """
    uids = (str(image.get(f"{level}InstanceUID")) for level in ("Study", "Series"))
    identity = [str(image.get(keyword) or "").strip().rstrip("^=") for keyword in _IDENTITY]
    return hashed(*uids, repr(identity))


def stored_owner(path: Path) -> str:
    """Return `owner_of` a file in the spool, or "" if it is damaged."""
    try:
        return owner_of(pydicom.dcmread(path, stop_before_pixels=True))
    except Exception:  # pydicom's errors have no common base.
        return ""


def show_the_same(first: Path, second: Path) -> bool:
    """Whether two files hold the same pixels, whatever their headers say."""
    return pydicom.dcmread(first).get("PixelData") == pydicom.dcmread(second).get("PixelData")
