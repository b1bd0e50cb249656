"""Read a tracing from any file that can hold one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from vtbundle.contours.corrections import edited
from vtbundle.errors import InputError, first_line
from vtbundle.io.exchange import deeplabcut, flatnet, imagej, own_csv, slicer, usc_track
from vtbundle.io.exchange.collected import Collected
from vtbundle.io.exchange.spreadsheet import key
from vtbundle.io.repeats import new_frames, of_pixels
from vtbundle.io.tracing_file import load_tracing
from vtbundle.series import Series
from vtbundle.tracing import Tracing

_TABLES = (".csv", ".tsv", ".txt")
_ENDING = re.compile(
    r"(\.tracing\.npz|(_track)?\.mat|([._-]?roi(s|set))?\.zip|\.mrk\.json|\.fcsv|(DLC_.*|[._-](contours|landmarks))?\.csv)$",
    re.IGNORECASE,
)
_KNOWN = (
    "Give a tracing.npz, our CSV files, a USC *_track.mat, ImageJ ROIs, Slicer markups, "
    "or a DeepLabCut or Flat-net CSV file."
)


def label_stem(path: Path) -> str:
    """Return a label file's name without what its format adds to its scan's."""
    return _ENDING.sub("", path.name)


def _is_table(path: Path) -> bool:
    if header := own_csv.header_of(path):
        return "x_px" in map(key, header.cells)
    is_pair = bool(flatnet.pictures_of(path)) and flatnet.is_flatnet(path)
    return is_pair or bool(deeplabcut.header_of(path))


def is_foreign_label(path: Path) -> bool:
    """Whether a file that a search finds is a tracing in another format than our own file."""
    checks: dict[str, Callable[[Path], bool]] = {
        ".mat": usc_track.is_usc_track,
        ".zip": imagej.is_roi_zip,
        ".mrk.json": Path.is_file,
        ".fcsv": Path.is_file,
        ".csv": _is_table,
    }
    try:
        return any(path.name.lower().endswith(end) and check(path) for end, check in checks.items())
    except Exception:  # What cannot be opened is told by its name. Reading it will say why.
        return path.name.lower().endswith(("_track.mat", "contours.csv", "landmarks.csv"))


def _collect(path: Path, scan: Series | None, landmarks: Sequence[str]) -> Collected:
    suffix = path.suffix.lower()
    if suffix == ".mat":
        return usc_track.read_usc_track(path)
    if suffix in (".zip", ".roi"):
        return imagej.read_imagej(path)
    if suffix in (".json", ".fcsv"):
        return slicer.read_slicer(path, scan)
    if suffix in (".h5", ".hdf5", ".pickle"):
        raise InputError(
            f"{path} is not read, since DeepLabCut stores pickles in such files, which can run "
            "code. Give the CSV file beside it. To export one, run DeepLabCut's "
            "analyze_videos_converth5_to_csv, or pandas.read_hdf(...).to_csv(...)."
        )
    if suffix not in _TABLES:
        raise InputError(f"{path} is no tracing in a known format. {_KNOWN}")
    if deeplabcut.header_of(path):
        return deeplabcut.read_deeplabcut(path, scan)
    if own_csv.header_of(path) or path.name.lower() in own_csv.NAMES:
        return own_csv.read_own_csv(path)
    if flatnet.is_flatnet(path):
        return flatnet.read_flatnet(path, landmarks)
    raise InputError(
        f"{path} has neither our header, nor DeepLabCut's, nor one x,y on each line. "
        "Keep the header row, and separate cells by commas, semicolons or tabs."
    )


def on_scan(tracing: Tracing, scan: Series, name: str | Path = "The tracing") -> Tracing:
    """Return a tracing with what it lacks and its scan knows, having checked that the two fit."""
    provenance = dict(tracing.provenance)
    shape = scan.frame_shape if provenance.pop("size_unknown", False) else tracing.frame_shape
    if provenance.pop("length_unknown", False) and tracing.frame_count < len(scan):
        tracing = tracing.with_frame_count(len(scan))
    if (own := (tracing.frame_count, *shape)) != scan.frames.shape:
        raise InputError(
            f"{name} is for frames of shape {own}, but {scan.name} has {scan.frames.shape}. "
            "Pair it with the scan that was traced."
        )
    provenance |= of_pixels(scan, new_frames(scan.frames))
    if scan.to_patient is not None:
        provenance["to_patient"] = scan.to_patient.tolist()
    refused = provenance.get("refused_spacing", {}).get("given_mm") == list(scan.spacing_mm or ())
    return replace(
        tracing,
        frame_shape=shape,
        spacing_mm=tracing.spacing_mm or (None if refused else scan.spacing_mm),
        time_s=scan.time_s if tracing.time_s is None else tracing.time_s,
        provenance=provenance,
    )


def import_tracing(
    path: Path, scan: Series | None = None, shift: int | None = None, landmarks: Sequence[str] = ()
) -> Tracing:
    """Return the tracing in a file, with its own points."""
    if not path.is_file():
        raise InputError(f"{path} is no file. Check the path.")
    if path.suffix.lower() == ".npz":
        if shift:
            raise InputError(f"{path} knows its frames. Leave out --shift-frames.")
        tracing = load_tracing(path)
    else:
        try:
            tracing = _collect(path, scan, landmarks).tracing(scan, shift)
        except InputError, MemoryError:
            raise
        except Exception as error:  # Each library has errors of its own for a broken file.
            raise InputError(
                f"{path} is cut off, damaged or not what its name says "
                f"({first_line(error)}). {_KNOWN}"
            ) from error
        if (
            path.name.lower() in own_csv.NAMES
            and (saved := path.with_name("tracing.npz")).is_file()
        ):
            tracing = edited(load_tracing(saved), tracing)
    return on_scan(tracing, scan, path) if scan else tracing
