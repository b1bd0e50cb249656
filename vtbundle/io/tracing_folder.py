"""Find the tracing files in a training folder or a results folder."""

from pathlib import Path

from vtbundle.errors import InputError
from vtbundle.io.dicom import SUFFIXES as DICOM_SUFFIXES
from vtbundle.io.discovery import natural_key, walk
from vtbundle.io.formats import format_of, stem

LABEL_SUFFIX = ".tracing.npz"
RESULT_NAME = "tracing.npz"


def _is_scan_file(path: Path) -> bool:
    """Whether the file's name announces a format that holds scans."""
    return bool(format_of(path)) or path.suffix.lower() in DICOM_SUFFIXES


def scan_name(tracing: Path) -> Path:
    """Return its scan's name without extension: A/b for A/b.tracing.npz or A/b/tracing.npz."""
    if tracing.name == RESULT_NAME:
        return tracing.parent
    scan = tracing.with_name(tracing.name.removesuffix(LABEL_SUFFIX))
    return scan.with_name(stem(scan)) if _is_scan_file(scan) else scan


def scan_beside(label: Path) -> Path:
    """Return the file or folder that a label belongs to."""
    name = label.name.removesuffix(LABEL_SUFFIX)
    scans = [
        path
        for path in label.parent.iterdir()
        if path.name == name or (stem(path) == name and _is_scan_file(path))
    ]
    if len(scans) != 1:
        raise InputError(
            f"{label} has {len(scans)} scans named {name} beside it. Keep exactly one."
        )
    return scans[0]


def find_tracings(root: Path) -> dict[Path, Path]:
    """Return each tracing file at or below `root`, by its scan's name relative to `root`."""
    if not root.exists():
        raise InputError(f"{root} does not exist. Give a tracing file, or a folder with some.")
    if root.is_file():
        return {Path(scan_name(root.absolute()).name): root}
    found: dict[Path, Path] = {}
    for path in sorted(walk(root), key=natural_key):
        if path.name == RESULT_NAME or path.name.endswith(LABEL_SUFFIX):
            name = scan_name(path.relative_to(root))
            name = name if name.parts else Path(root.resolve().name)
            if found.setdefault(name, path) != path:
                raise InputError(f"{found[name]} and {path} trace the same scan. Keep one here.")
    if not found:
        raise InputError(
            f"{root} holds no {RESULT_NAME} and no <name>{LABEL_SUFFIX}. "
            "Give the output of vtbundle trace, or a training folder."
        )
    return found
