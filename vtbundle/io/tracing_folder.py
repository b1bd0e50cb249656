"""Find the tracings in a training folder or a results folder, and read each with its scan."""

from collections.abc import Iterable
from pathlib import Path

from vtbundle.errors import InputError
from vtbundle.io.dicom import SUFFIXES as DICOM_SUFFIXES
from vtbundle.io.discovery import natural_key, walk
from vtbundle.io.exchange.flatnet import pictures_of
from vtbundle.io.exchange.importing import import_tracing, is_foreign_label, label_stem
from vtbundle.io.exchange.own_csv import NAMES as CSV_NAMES
from vtbundle.io.exchange.own_csv import pair_of
from vtbundle.io.formats import format_of, is_stray, stem
from vtbundle.io.reading import read_series
from vtbundle.io.result_names import RESULT_NAME
from vtbundle.series import Series
from vtbundle.tracing import Tracing

LABEL_SUFFIX = ".tracing.npz"


def _is_scan_file(path: Path) -> bool:
    """Whether the file's name announces a format that holds scans."""
    return bool(format_of(path)) or path.suffix.lower() in DICOM_SUFFIXES


def is_result(path: Path) -> bool:
    """Whether a file is named as in a results folder, which bears the name of its scan."""
    return path.name.lower() in (RESULT_NAME, *CSV_NAMES)


def scan_name(tracing: Path) -> Path:
    """Return its scan's name without extension: A/b for A/b.tracing.npz or A/b/tracing.npz."""
    if is_result(tracing):
        return tracing.parent
    scan = tracing.with_name(label_stem(tracing) or tracing.name)
    return scan.with_name(stem(scan)) if _is_scan_file(scan) else scan


def label_beside(scan: Path) -> Path:
    """Return where the editor saves the tracing of a scan's file or folder."""
    home = scan.resolve() if scan.is_dir() else scan
    return home.parent / ((home.name if home.is_dir() else stem(home)) + LABEL_SUFFIX)


def scans_beside(label: Path) -> list[Path]:
    """Return the files and folders that are named as a label's scan would be."""
    name = label_stem(label)
    scans = [
        path
        for path in label.parent.iterdir()
        if path != label and (path.name == name or (stem(path) == name and _is_scan_file(path)))
    ]
    scans = [path for path in scans if not is_stray(path)]
    return scans or (pictures_of(label) if label.suffix.lower() == ".csv" else [])


def scan_beside(label: Path) -> Path:
    """Return the file or folder that a label belongs to."""
    if len(scans := scans_beside(label)) != 1:
        raise InputError(
            f"{label} has {len(scans)} scans named {label_stem(label)} beside it. Keep exactly one."
        )
    return scans[0]


def read_label(label: Path) -> tuple[Series, Tracing]:
    """Return the scan beside a label, and the label on it."""
    series = read_series(scan_beside(label), sequence=True)
    tracing = import_tracing(label, series)
    return read_series(series, spacing_mm=tracing.spacing_mm), tracing


def read_with_any_scan(path: Path) -> Tracing:
    """Return a tracing. One of another format learns its size from a scan beside it, if any."""
    if path.suffix != ".npz" and not is_result(path) and len(scans_beside(path)) == 1:
        return read_label(path)[1]
    return import_tracing(path)


def tracings_among(files: Iterable[Path]) -> dict[Path, Path]:
    """Return the tracings by their scans' names. Our own file goes before any other format."""
    files = sorted(files, key=natural_key)
    own = [path for path in files if path.name == RESULT_NAME or path.name.endswith(LABEL_SUFFIX)]
    taken, results = set(map(scan_name, own)), {p.parent for p in own if p.name == RESULT_NAME}
    others = [p for p in files if p.parent not in results and scan_name(p) not in taken]
    found: dict[Path, Path] = {}
    for path in sorted([*own, *filter(is_foreign_label, others)], key=natural_key):
        first = found.setdefault(scan_name(path), path)
        if first != path and first not in pair_of(path):
            raise InputError(f"{first} and {path} trace the same scan. Keep one here.")
    return found


def find_tracings(root: Path) -> dict[Path, Path]:
    """Return each tracing at or below `root`, by its scan's name relative to `root`."""
    if not root.exists():
        raise InputError(f"{root} does not exist. Give a tracing file, or a folder with some.")
    if root.is_file():
        return {Path(scan_name(root.absolute()).name): root}
    if not (found := tracings_among(walk(root))):
        raise InputError(
            f"{root} holds no {RESULT_NAME}, no <name>{LABEL_SUFFIX} and no tracing in another "
            "format. Give the output of vtbundle trace, or a training folder."
        )
    home = Path(root.resolve().name)
    return {home if name == root else name.relative_to(root): path for name, path in found.items()}
