"""Read a DICOM series: single-frame, multi-frame or enhanced files, compressed or not.

No message quotes a header, and pydicom's warnings are silenced, since both can hold identifiers.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset

from vtbundle.errors import InputError, UnsuitableError
from vtbundle.io.archives import Member
from vtbundle.io.dicom_kinds import Identity, identify, image_type, is_image, patient_of
from vtbundle.io.dicom_pixels import brightness, is_negative
from vtbundle.io.dicom_times import FrameHeader, order_by_time
from vtbundle.io.pixels import from_black, inverted
from vtbundle.io.volumes import midsagittal
from vtbundle.quiet import no_warnings
from vtbundle.series import Series, check_size, plane_of

SUFFIXES = (".dcm", ".dicom", ".ima")
_CLIP_FRAMES = 5  # With fewer at one place, a series of several planes is a localiser.

type File = Path | Member
_Frame = tuple[FrameHeader, np.ndarray]


@contextmanager
def _parsing(name: File | str) -> Iterator[None]:
    try:
        with no_warnings():
            yield
    except InputError:
        raise
    except Exception:
        raise InputError(
            f"{name} is cut off, damaged or compressed in an unknown way. "
            "Export the DICOM series again."
        ) from None


def is_dicom(path: File) -> bool:
    """Whether the file is named or marked as DICOM. Exports often have no extension."""
    if path.suffix.lower() in SUFFIXES:
        return True
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _open(path: File, pixels: bool) -> Dataset:
    with path.open("rb") as file:
        dataset = pydicom.dcmread(file, stop_before_pixels=not pixels, force=True)
    if is_image(dataset):
        dataset.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
        return dataset
    kinds = [dataset.get("SOPClassUID"), dataset.file_meta.get("MediaStorageSOPClassUID")]
    if not any(kinds) or not len(dataset) or any("Image Storage" in k.name for k in kinds if k):
        raise EOFError
    return dataset


def identity_of(path: File) -> Identity:
    """Return what a file's header says of its series."""
    with _parsing(path):
        return identify(_open(path, pixels=False))


def _frames(path: File, before: int) -> Iterator[tuple[FrameHeader, np.ndarray]]:
    if not is_image(dataset := _open(path, pixels=True)):
        raise InputError(f"{path} is DICOM but no image: a report or raw data. Give the images.")
    count, rows, columns = int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns
    check_size(str(path), before + count, rows, columns)
    yield from brightness(dataset, count)
    del dataset.PixelData  # The header is kept with the series.


def _component(frame: FrameHeader) -> int:
    """Return 0 for a magnitude image, 1 for a real one, and 2 for phase, which shows no anatomy."""
    component = frame.get("ComplexImageComponent", "MRImageFrameTypeSequence")
    kinds = {component, *image_type(frame.get("ImageType"))[2:]}
    return 2 if kinds & {"P", "PHASE", "I", "IMAGINARY"} else int(bool(kinds & {"R", "REAL"}))


def _sagittal(name: str, frames: list[_Frame]) -> list[_Frame]:
    """Return the sagittal frames. A clip may alternate with other planes, as for the velum."""
    planes = ["" if (axes := header.axes) is None else plane_of(axes) for header, _ in frames]
    if not (others := " and ".join(sorted(set(planes) - {"sagittal", ""}))):
        return frames
    kept = [frame for frame, plane in zip(frames, planes, strict=True) if plane == "sagittal"]
    places = Counter(str(h.position) for h, _ in kept)
    if max(places.values(), default=0) < _CLIP_FRAMES:
        cause = "several planes, as a localiser does" if kept else f"{others} slices"
        raise UnsuitableError(f"{name} holds {cause}. Give a sagittal series.")
    return kept


def _to_patient(header: FrameHeader, spacing: tuple[float, float] | None) -> np.ndarray | None:
    if (axes := header.axes) is None:
        return None
    return np.c_[axes.T * (spacing or 1), np.zeros(3), np.array(header.position or [0] * 3, float)]


def _slice_numbers(name: str, headers: Sequence[FrameHeader]) -> np.ndarray:
    """Return each frame's slice, counted from the patient's right."""
    places = np.array([place for header in headers if (place := header.position)], float)
    planes = np.array([axes.ravel() for header in headers if (axes := header.axes) is not None])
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


def read_dicom(paths: Sequence[File], name: str) -> Series:
    """Return the magnitude frames of one series' midsagittal slice, once each, in time order."""
    found: dict[tuple, tuple[FrameHeader, np.ndarray]] = {}
    for path in paths:
        with _parsing(path):
            for header, image in _frames(path, len(found)):
                identity = (header.get(k) for k in ("SOPInstanceUID", "InstanceNumber"))
                found[(*identity, header.index, hash(image.tobytes()))] = header, image
    with _parsing(name):
        patients = {patient_of(header.dataset) for header, _ in found.values()}
        if len({number or person for number, person in patients}) > 1:
            raise InputError(f"{name} holds images of several patients. Export each on its own.")
        components = defaultdict(list)
        for header, image in found.values():
            components[_component(header)].append((header, image))
        if min(components) == 2:
            raise UnsuitableError(f"{name} holds phase images only. Give the magnitude series.")
        headers, images = zip(*_sagittal(name, components[min(components)]), strict=True)
        if len({image.shape for image in images}) > 1:
            raise InputError(f"{name} holds frames of different sizes. Export each on its own.")
        _check_one_echo(name, headers)
        numbers, chosen = _slice_numbers(name, headers), None
        if numbers.any():
            members = [np.flatnonzero(numbers == i) for i in range(numbers.max() + 1)]
            means = [sum(images[i].astype(np.float32) for i in own) / len(own) for own in members]
            chosen = midsagittal(name, np.stack(means))
            middle = members[chosen.number]
            headers, images = (tuple(part[i] for i in middle) for part in (headers, images))
        order, time_s = order_by_time(headers)
        size = headers[0].get("PixelSpacing", "PixelMeasuresSequence")
        spacing = (float(size[1]), float(size[0])) if size and min(size) > 0 else None
        ratio = np.ravel(headers[0].get("PixelAspectRatio") or 1)
        aspect = float(ratio[0] / ratio[-1]) if ratio.min() > 0 else 1.0
        frames, kept = np.stack([images[i] for i in order]), tuple(headers[i] for i in order)
        if is_negative(kept[0].dataset):
            black = float(inverted(np.nanmin(frames)))
            frames, kept = from_black(frames), tuple(replace(own, black=black) for own in kept)
        placed = _to_patient(kept[0], spacing)
        return Series(frames, spacing, time_s, name, aspect, chosen, placed, headers=kept)
