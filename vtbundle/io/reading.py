"""Read any scan into a `Series`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vtbundle.errors import InputError, first_line
from vtbundle.io.arrays import array_series
from vtbundle.io.dicom import is_dicom, read_dicom
from vtbundle.io.discovery import Scan, find_scans
from vtbundle.io.formats import format_of
from vtbundle.series import Series, Spacing, as_spacing, check_size

Source = str | Path | Scan | Series | np.ndarray

_KNOWN = "Give a video, DICOM, NIfTI, PNG, JPEG, TIFF, .npy or USC recon.h5 file."
_K_SPACE = (".cfl", ".dat", ".mrd", ".7")


def _check_file(path: Path) -> None:
    try:
        with path.open("rb") as file:
            empty = not file.read(1)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be opened: {first_line(error)}. Check its permissions."
        ) from None
    if empty:
        raise InputError(f"{path} is empty. Copy or export it again.")


def _read_file(path: Path) -> Series:
    if (kind := format_of(path)) is None:
        cause = (
            "is named like raw k-space data"
            if path.suffix.lower() in _K_SPACE
            else "is no scan in a known format"
        )
        raise InputError(f"{path} {cause}. {_KNOWN}")
    try:
        return kind.read(path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a broken file.
        raise InputError(
            f"{path} is cut off, damaged or no {kind.name} file ({first_line(error)}). "
            "Copy or export it again."
        ) from error


def _read_sequence(scan: Scan) -> Series:
    first = _read_file(scan.files[0])
    check_size(str(scan.source), len(first) * len(scan.files), *first.frame_shape)
    frames = [first.frames]
    for path in scan.files[1:]:
        frames.append(_read_file(path).frames)
        if frames[-1].shape[1:] != first.frame_shape:
            raise InputError(
                f"{path} differs in size from {scan.files[0].name}, so they are no sequence. "
                "Move it away, or leave out --sequence."
            )
    return Series(np.concatenate(frames), first.spacing_mm, name=str(scan.source))


def _read_scan(scan: Scan) -> Series:
    if not scan.files:
        raise InputError(f"{scan.source} holds no scans. {_KNOWN}")
    for path in scan.files:
        _check_file(path)
    first = scan.files[0]
    if format_of(first) is None and is_dicom(first):
        return read_dicom(scan.files, str(scan.source))
    return _read_sequence(scan) if len(scan.files) > 1 else _read_file(first)


def _only_scan(path: str | Path, sequence: bool) -> Scan:
    scans = find_scans([path], sequence=sequence)
    if len(scans) > 1:
        raise InputError(
            f"{path} holds {len(scans)} scans. Name one of them, or pass sequence=True "
            "if they are the frames of one clip."
        )
    return scans[0]


def read_series(
    source: Source,
    *,
    spacing_mm: Spacing | None = None,
    fps: float | None = None,
    sequence: bool = False,
) -> Series:
    """Return one scan from a file, a folder or an array.

    Args:
        source: A path, or pixels as (rows, columns) or (frames, rows, columns).
        spacing_mm: Pixel size, as one number or (x, y). It replaces the file's own.
        fps: Frame rate. It replaces the file's own times.
        sequence: Take a folder's images as the frames of one clip.
    """
    if isinstance(source, str | Path):
        source = _only_scan(source, sequence)
    if isinstance(source, Scan):
        series = _read_scan(source)
    else:
        series = source if isinstance(source, Series) else array_series(np.asarray(source))
    if spacing_mm is not None:
        series = replace(series, spacing_mm=as_spacing(series.name, spacing_mm))
    if fps is not None:
        if not 0 < float(fps) < np.inf:
            raise InputError(f"{series.name}: the frame rate must be a positive number.")
        time_s = np.arange(len(series)) / float(fps)
        in_step = series.time_s is not None and np.abs(series.time_s - time_s).max() < 0.1
        series = replace(series, time_s=time_s, sound=series.sound if in_step else None)
    return series
