"""Read any scan into a `Series`."""

from pathlib import Path

import numpy as np

from vtbundle.errors import InputError, UnsuitableError, first_line
from vtbundle.io.archives import Member
from vtbundle.io.arrays import array_series
from vtbundle.io.dicom import is_dicom, read_dicom
from vtbundle.io.discovery import Scan, find_scans
from vtbundle.io.formats import format_of
from vtbundle.io.options import with_rate, with_spacing, without_impossible_rate
from vtbundle.series import Series, Spacing, check_size

type Source = str | Path | Scan | Series | np.ndarray

_KNOWN = "Give a video, DICOM, NIfTI, PNG, JPEG, BMP, GIF, TIFF, .npy, .mat or USC recon.h5 file."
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
    except InputError, MemoryError:
        raise
    except Exception as error:  # Each library has errors of its own for a broken file.
        raise InputError(
            f"{path} is cut off, damaged or no {kind.name} file ({first_line(error)}). "
            "Copy or export it again."
        ) from error


def _read_sequence(name: str, paths: list[Path]) -> Series:
    first = _read_file(paths[0])
    check_size(name, len(first) * len(paths), *first.frame_shape)
    frames = [first.frames]
    for path in paths[1:]:
        frames.append(_read_file(path).frames)
        if frames[-1].shape[1:] != first.frame_shape:
            raise InputError(
                f"{path} differs in size from {paths[0].name}, so they are no sequence. "
                "Move it away, or leave out --sequence."
            )
    return Series(np.concatenate(frames), first.spacing_mm, name=name)


def _read_scan(scan: Scan) -> Series:
    name = str(scan.source)
    if scan.unwanted and scan.files:
        raise UnsuitableError(f"{name} {scan.unwanted}. Give a sagittal MR series.")
    if not scan.files:
        raise InputError(f"{name} {scan.unwanted or f'holds no scans. {_KNOWN}'}")
    paths = [path for path in scan.files if not isinstance(path, Member)]
    for path in paths:
        _check_file(path)
    if not paths or (format_of(paths[0]) is None and is_dicom(paths[0])):
        return read_dicom(scan.files, name)
    return _read_sequence(name, paths) if len(paths) > 1 else _read_file(paths[0])


def _only_scan(path: str | Path, sequence: bool) -> Scan:
    scans = find_scans([path], sequence=sequence)
    scans = [scan for scan in scans if not scan.unwanted] or scans[:1]
    if len(scans) > 1:
        hint = "" if sequence else ", or pass sequence=True if they are the frames of one clip"
        raise InputError(f"{path} holds {len(scans)} scans. Name one of them{hint}.")
    return scans[0]


def read_series(
    source: Source,
    *,
    spacing_mm: Spacing | None = None,
    fps: float | None = None,
    sequence: bool = False,
    keep_header: bool = False,
) -> Series:
    """Return one scan from a file, a folder or an array.

    Args:
        source: A path, or pixels as (rows, columns) or (frames, rows, columns).
        spacing_mm: Pixel size, as one number or (x, y). It replaces the file's own.
        fps: Frame rate. It replaces the file's own times.
        sequence: Take a folder's images as the frames of one clip.
        keep_header: Use `spacing_mm` and `fps` only where no header records them. Either way, a
            contradiction is logged.
    """
    if isinstance(source, str | Path):
        source = _only_scan(source, sequence)
    if isinstance(source, Scan):
        series = _read_scan(source)
        series = without_impossible_rate(series) if fps is None else series
    else:
        series = source if isinstance(source, Series) else array_series(np.asarray(source))
    if spacing_mm is not None:
        series = with_spacing(series, spacing_mm, keep_header)
    return series if fps is None else with_rate(series, fps, keep_header)
