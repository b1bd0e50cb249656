"""What all results share: the patient, the study, the algorithm, and references to frames."""

import copy
import hashlib
import re
from collections.abc import Iterable
from datetime import datetime, tzinfo
from itertools import groupby
from typing import Any

from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from vtbundle.errors import InputError
from vtbundle.io.dicom_kinds import MANUFACTURER
from vtbundle.series import Series
from vtbundle.tracing import Tracing
from vtbundle.version import VERSION

NOTICE = "For research only. This is not a medical device."

_REQUIRED = (
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID", "StudyDate",
    "StudyTime", "ReferringPhysicianName", "StudyID", "AccessionNumber",
)  # fmt: skip
_COPIED = (*_REQUIRED, "SpecificCharacterSet", "IssuerOfPatientID", "StudyDescription")
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")


def item(**values: Any) -> Dataset:
    """Return a data set with these values."""
    dataset = Dataset()
    dataset.update(values)  # type: ignore[arg-type]
    return dataset


def _zone(dataset: Dataset) -> tzinfo | None:
    """Return the zone of all dates and times in the object, if it states a valid one."""
    offset = str(dataset.get("TimezoneOffsetFromUTC") or "").strip()
    valid = re.fullmatch(r"[+-](0[0-9]|1[0-4])[0-5][0-9]", offset)
    return datetime.strptime(offset, "%z").tzinfo if valid else None


def check_dicom(series: Series) -> None:
    """Refuse a scan that DICOM results could not refer to."""
    if not series.headers:
        raise InputError(f"{series.name} is no DICOM series. Trace it without --dicom.")
    for keyword in _UIDS:
        if not all(header.dataset.get(keyword) for header in series.headers):
            raise InputError(f"{series.name} has no {keyword}. Export it again, or omit --dicom.")


class Source:
    """A traced DICOM series.

    Its results' UIDs follow from the images, the patient and the points. Results that are made
    twice are therefore the same objects to a PACS, and any others are new ones.
    """

    def __init__(self, series: Series, tracing: Tracing) -> None:
        check_dicom(series)
        self.series, self.tracing, self.first = series, tracing, series.headers[0].dataset
        digest = hashlib.sha256(repr((VERSION, tracing.spacing_mm)).encode())
        for header in series.headers:
            digest.update(f"{header.dataset.SOPInstanceUID} {header.index}".encode())
        for points in (*tracing.contours.values(), *tracing.landmarks.values()):
            digest.update(points.tobytes())
        made = tracing.provenance
        model = f"{made.get('bundle', 'imported')} {made.get('weights_sha256', '')[:8]}".strip()
        if tracing.placed_by is not None:
            model = f"{model[:34]}, {tracing.corrected.sum()} frames by people"
        self.model = model.encode("ascii", "replace").decode().replace("\\", "/")[:64]
        for values in (tracing.doubtful, tracing.time_s, *tracing.doubts.values()):
            digest.update(b"-" if values is None else values.tobytes())
        digest.update(self.model.encode())
        digest.update(repr([str(self.first.get(keyword)) for keyword in _COPIED]).encode())
        self._seed, self._now = digest.hexdigest(), datetime.now(_zone(self.first))

    def uid(self, role: str) -> uid.UID:
        """Return the UID of one part of these results."""
        digest = hashlib.sha256(f"{self._seed} {role}".encode()).digest()
        return uid.UID(f"2.25.{int.from_bytes(digest[:16])}")

    def references(self, frames: Iterable[int]) -> list[Dataset]:
        """Return the items of an image sequence that name these frames, one for each file."""
        headers = sorted((self.series.headers[i] for i in frames), key=lambda h: id(h.dataset))
        items = []
        for _, group in groupby(headers, lambda header: id(header.dataset)):
            own = list(group)
            image = own[0].dataset
            items.append(
                item(
                    ReferencedSOPClassUID=image.SOPClassUID,
                    ReferencedSOPInstanceUID=image.SOPInstanceUID,
                )
            )
            if int(image.get("NumberOfFrames") or 1) > 1:
                items[-1].ReferencedFrameNumber = sorted(header.index + 1 for header in own)
        return sorted(items, key=lambda reference: reference.ReferencedSOPInstanceUID)

    def patient_and_study(self) -> Dataset:
        """Return those tags as the source has them, in its own character set."""
        dataset = item(**dict.fromkeys(_REQUIRED))
        for keyword in _COPIED:
            if keyword in self.first:
                dataset[keyword] = copy.deepcopy(self.first[keyword])
        if self._now.tzinfo:
            dataset.TimezoneOffsetFromUTC = self._now.strftime("%z")
        return dataset

    def header(
        self, sop_class: str, modality: str, title: str, series: int, number: int = 1
    ) -> Dataset:
        """Return the start of an object: number `number` of the results' series `series`."""
        dataset, frames = self.patient_and_study(), len(self.series)
        date, time = self._now.strftime("%Y%m%d"), self._now.strftime("%H%M%S")
        dataset.update(
            item(
                SOPClassUID=sop_class,
                SOPInstanceUID=self.uid(f"{title} {number}"),
                InstanceCreationDate=date,
                InstanceCreationTime=time,
                InstanceNumber=number,
                Modality=modality,
                SeriesInstanceUID=self.uid(title),
                SeriesNumber=9000
                + 10 * (int(self.first.get("SeriesNumber") or 0) % 10**6)
                + series,
                SeriesDate=date,
                SeriesTime=time,
                SeriesDescription=f"vtbundle {title}, {frames} frames (research use only)",
                Manufacturer=MANUFACTURER,
                ManufacturerModelName=self.model,
                SoftwareVersions=VERSION,
            )
        )
        if modality != "SR":
            dataset.BodyPartExamined = "HEADNECK"  # Not paired, so there is no laterality.
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        return dataset
