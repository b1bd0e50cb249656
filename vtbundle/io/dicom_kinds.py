"""Tell from a DICOM header which series a file belongs to, and whether that is worth tracing."""

import re
from typing import NamedTuple

from pydicom import Dataset

MANUFACTURER = "vtbundle"
_LOCALISER = re.compile(r"locali[sz]er|scout|survey|\b3.?pl(ane)?.?loc", re.IGNORECASE)


class Identity(NamedTuple):
    """What a search needs to know about a file. Of these, only `number` is ever shown.

    Attributes:
        number: The series' number in its study.
        unwanted: Why the file is not traced, as the rest of a sentence, or "".
    """

    study: str
    series: str
    number: int | None
    instance: int | None
    image: str
    unwanted: str


def is_image(dataset: Dataset) -> bool:
    """Whether the object holds pictures."""
    return "Rows" in dataset and "SpectroscopyData" not in dataset


def _unwanted(dataset: Dataset) -> str:
    if dataset.get("Manufacturer") == MANUFACTURER:
        return "holds results of vtbundle"
    if not is_image(dataset):
        return "holds a report or another object without images"
    if dataset.get("Modality") in ("CT", "CR", "DX", "US", "RF", "XA", "PT", "NM", "SEG", "ES"):
        return f"holds {dataset.Modality} images, and no MRI"
    named = _LOCALISER.search(str(dataset.get("SeriesDescription", "")))
    return "is a localiser" if named or "LOCALIZER" in (dataset.get("ImageType") or ()) else ""


def _whole(dataset: Dataset, keyword: str) -> int | None:
    try:
        return int(dataset.get(keyword))  # type: ignore[arg-type]
    except TypeError, ValueError:
        return None


def identify(dataset: Dataset) -> Identity:
    """Return what the header says."""
    study, series = (str(dataset.get(f"{level}InstanceUID", "")) for level in ("Study", "Series"))
    number, instance = _whole(dataset, "SeriesNumber"), _whole(dataset, "InstanceNumber")
    return Identity(
        study, series, number, instance, str(dataset.get("SOPInstanceUID")), _unwanted(dataset)
    )
