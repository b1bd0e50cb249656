"""Tell from a DICOM header which series a file belongs to, and whether that is worth tracing."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydicom import Dataset

from vtbundle.io.dicom_times import FrameHeader

MANUFACTURER = "vtbundle"
LOCALISER = "is a localiser"
_REPEATS = 3  # Magnitude and phase make two frames at one place, and no clip.
_LOCALISER = re.compile(r"locali[sz]er|scout|survey|\b3.?pl(ane)?.?loc", re.IGNORECASE)


class Identity(NamedTuple):
    """What a search needs to know about a file. Of these, only `number` is ever shown.

    Attributes:
        number: The series' number in its study.
        patient: The patient's ID and name, which are only ever compared.
        frames: How many frames the file holds.
        unwanted: Why the file is not traced, as the rest of a sentence, or "".
        places: Where each frame lies, if the file calls itself a localiser.
    """

    study: str
    series: str
    number: int | None
    instance: int | None
    image: str
    unwanted: str
    places: tuple[str, ...] = ()
    patient: tuple[str, str] = ("", "")
    frames: int = 1


def is_image(dataset: Dataset) -> bool:
    """Whether the object holds pictures."""
    return "Rows" in dataset and "SpectroscopyData" not in dataset


def image_type(value: str | Sequence[str] | None) -> list[str]:
    """Return the values of an ImageType or FrameType. pydicom gives a single one as a bare text."""
    return [value] if isinstance(value, str) else list(value or ())


def patient_of(dataset: Dataset) -> tuple[str, str]:
    """Return the patient's ID and name, without the padding and letter case that systems change."""
    number, name = (str(dataset.get(key) or "").strip() for key in ("PatientID", "PatientName"))
    return number, name.rstrip("^= ").casefold()


def _unwanted(dataset: Dataset) -> str:
    if dataset.get("Manufacturer") == MANUFACTURER:
        return "holds results of vtbundle"
    if not is_image(dataset):
        return "holds a report or another object without images"
    if dataset.get("Modality") in ("CT", "CR", "DX", "US", "RF", "XA", "PT", "NM", "SEG", "ES"):
        return f"holds {dataset.Modality} images, and no MRI"
    named = _LOCALISER.search(str(dataset.get("SeriesDescription", "")))
    return LOCALISER if named or "LOCALIZER" in image_type(dataset.get("ImageType")) else ""


def _whole(dataset: Dataset, keyword: str) -> int | None:
    try:
        return int(dataset.get(keyword))  # type: ignore[arg-type]
    except TypeError, ValueError:
        return None


def _places(dataset: Dataset) -> tuple[str, ...]:
    count = min(_whole(dataset, "NumberOfFrames") or 1, 1000)  # Enough to tell.
    frames = (FrameHeader(dataset, index) for index in range(count))
    return tuple(f"{frame.position} {frame.axes}" for frame in frames)


def identify(dataset: Dataset) -> Identity:
    """Return what the header says."""
    study, series = (str(dataset.get(f"{level}InstanceUID", "")) for level in ("Study", "Series"))
    number, instance = _whole(dataset, "SeriesNumber"), _whole(dataset, "InstanceNumber")
    image, unwanted = str(dataset.get("SOPInstanceUID")), _unwanted(dataset)
    places = _places(dataset) if unwanted == LOCALISER else ()
    patient, frames = patient_of(dataset), _whole(dataset, "NumberOfFrames") or 1
    return Identity(study, series, number, instance, image, unwanted, places, patient, frames)


def is_clip(files: Iterable[Identity]) -> bool:
    """Whether files that call themselves a localiser show one slice again and again."""
    places = Counter(place for file in set(files) for place in file.places)
    return max(places.values(), default=0) >= _REPEATS
