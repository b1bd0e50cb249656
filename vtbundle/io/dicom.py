"""Read a DICOM series: single-frame, multi-frame or enhanced files, compressed or not.

No message quotes a header, and pydicom's warnings are silenced, since both can hold identifiers.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset

from vtbundle.errors import InputError
from vtbundle.io.dicom_times import FrameHeader, order_by_time
from vtbundle.io.pixels import grey, inverted
from vtbundle.io.volumes import midsagittal
from vtbundle.series import Series, check_size, plane_of

SUFFIXES = (".dcm", ".dicom", ".ima")


@contextmanager
def _parsing(name: Path | str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception:
        raise InputError(
            f"{name} is cut off, damaged or compressed in an unknown way. "
            "Export the DICOM series again."
        ) from None


def is_dicom(path: Path) -> bool:
    """Whether the file is named or marked as DICOM. Exports often have no extension."""
    if path.suffix.lower() in SUFFIXES:
        return True
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _open(path: Path, pixels: bool) -> Dataset | None:
    """Return an image's data set, or None for a sound object of another kind."""
    dataset = pydicom.dcmread(path, stop_before_pixels=not pixels, force=True)
    if "Rows" in dataset and "SpectroscopyData" not in dataset:
        dataset.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
        return dataset
    kinds = [dataset.get("SOPClassUID"), dataset.file_meta.get("MediaStorageSOPClassUID")]
    if not any(kinds) or not len(dataset) or any("Image Storage" in k.name for k in kinds if k):
        raise EOFError
    return None


def series_uid(path: Path) -> str | None:
    """Return the UID of the file's series, or None if the file is no image."""
    with _parsing(path):
        dataset = _open(path, pixels=False)
        return None if dataset is None else str(dataset.get("SeriesInstanceUID", ""))


def _frames(path: Path, before: int) -> Iterator[tuple[FrameHeader, np.ndarray]]:
    dataset = _open(path, pixels=True)
    if dataset is None:
        raise InputError(f"{path} is DICOM but no image: a report or raw data. Give the images.")
    count, rows, columns = int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns
    check_size(str(path), before + count, rows, columns)
    pixels = dataset.pixel_array.reshape(count, rows, columns, -1)
    # pydicom 3 turns YBR into RGB, while pydicom 2 leaves the brightness in the first channel.
    luma_first = "YBR_FULL" in dataset.PhotometricInterpretation and pydicom.__version__ < "3"
    for index, image in enumerate(pixels[..., 0] if luma_first else grey(pixels)):
        header = FrameHeader(dataset, index)
        slope, intercept = (
            header.get(keyword, "PixelValueTransformationSequence")
            for keyword in ("RescaleSlope", "RescaleIntercept")
        )
        if slope not in (None, 0, 1) or intercept:
            image = image * np.float32(slope or 1) + np.float32(intercept or 0)
        yield (
            header,
            inverted(image) if dataset.PhotometricInterpretation == "MONOCHROME1" else image,
        )


def _component(frame: FrameHeader) -> int:
    """Return 0 for a magnitude image, 1 for a real one, and 2 for phase, which shows no anatomy."""
    component = frame.get("ComplexImageComponent", "MRImageFrameTypeSequence")
    kinds = {component, *list(frame.get("ImageType") or [])[2:]}
    return 2 if kinds & {"P", "PHASE", "I", "IMAGINARY"} else int(bool(kinds & {"R", "REAL"}))


def _check_sagittal(name: str, headers: Sequence[FrameHeader]) -> None:
    cosines = [h.get("ImageOrientationPatient", "PlaneOrientationSequence") for h in headers]
    axes = np.array([value for value in cosines if value], float).reshape(-1, 2, 3)
    if other := sorted(set(map(plane_of, axes)) - {"sagittal"}):
        raise InputError(f"{name} holds {' and '.join(other)} slices. Give a sagittal series.")


def _to_patient(header: FrameHeader, spacing: tuple[float, float] | None) -> np.ndarray | None:
    if not (cosines := header.get("ImageOrientationPatient", "PlaneOrientationSequence")):
        return None
    axes = np.array(cosines, float).reshape(2, 3).T * (spacing or 1)
    corner = header.get("ImagePositionPatient", "PlanePositionSequence") or (0, 0, 0)
    return np.c_[axes, np.zeros(3), np.array(corner, float)]


def _slice_numbers(name: str, headers: Sequence[FrameHeader]) -> np.ndarray:
    """Return each frame's slice, counted from the patient's right."""
    places, planes = (
        np.array([value for header in headers if (value := header.get(keyword, group))], float)
        for keyword, group in (
            ("ImagePositionPatient", "PlanePositionSequence"),
            ("ImageOrientationPatient", "PlaneOrientationSequence"),
        )
    )
    parallel = not len(planes) or np.ptp(planes, axis=0).max() <= 0.02
    if parallel and (not len(places) or np.ptp(places, axis=0).max() <= 0.5):
        return np.zeros(len(headers), int)
    if not (parallel and len(places) == len(planes) == len(headers)):
        raise InputError(f"{name} holds several slices. Export the midsagittal one alone.")
    normal = np.cross(planes[0, :3], planes[0, 3:])
    leftwards = places @ normal * np.sign(normal[0])
    ranked = np.sort(leftwards)
    if not len(steps := ranked[1:][np.diff(ranked) > 0.2]):
        raise InputError(f"{name} moves within its plane. Export each position on its own.")
    return np.searchsorted(steps, leftwards, "right")


def _check_one_echo(name: str, headers: Sequence[FrameHeader]) -> None:
    echoes = [h.get("EffectiveEchoTime", "MREchoSequence") or h.get("EchoTime") for h in headers]
    if None not in echoes and np.ptp(np.array(echoes, float)) > 0.2:
        raise InputError(f"{name} holds several echoes. Export one of them alone.")


def read_dicom(paths: Sequence[Path], name: str) -> Series:
    """Return the magnitude frames of one series' midsagittal slice, once each, in time order."""
    found: dict[tuple, tuple[FrameHeader, np.ndarray]] = {}
    for path in paths:
        with _parsing(path):
            for header, image in _frames(path, len(found)):
                identity = (header.get(k) for k in ("SOPInstanceUID", "InstanceNumber"))
                found[(*identity, header.index, hash(image.tobytes()))] = header, image
    with _parsing(name):
        components = defaultdict(list)
        for header, image in found.values():
            components[_component(header)].append((header, image))
        if min(components) == 2:
            raise InputError(f"{name} holds phase images only. Give the magnitude series.")
        headers, images = zip(*components[min(components)], strict=True)
        if len({image.shape for image in images}) > 1:
            raise InputError(f"{name} holds frames of different sizes. Export each on its own.")
        _check_sagittal(name, headers)
        _check_one_echo(name, headers)
        numbers, chosen = _slice_numbers(name, headers), None
        if numbers.any():
            members = [np.flatnonzero(numbers == i) for i in range(numbers.max() + 1)]
            means = [sum(images[i].astype(np.float32) for i in own) / len(own) for own in members]
            chosen = midsagittal(name, np.stack(means))
            kept = members[chosen.number]
            headers, images = (tuple(part[i] for i in kept) for part in (headers, images))
        order, time_s = order_by_time(headers)
        size = headers[0].get("PixelSpacing", "PixelMeasuresSequence")
        spacing = (float(size[1]), float(size[0])) if size and min(size) > 0 else None
        ratio = np.ravel(headers[0].get("PixelAspectRatio") or 1)
        aspect = float(ratio[0] / ratio[-1]) if ratio.min() > 0 else 1.0
        frames = np.stack([images[i] for i in order])
        return Series(
            frames, spacing, time_s, name, aspect, chosen, _to_patient(headers[0], spacing)
        )
