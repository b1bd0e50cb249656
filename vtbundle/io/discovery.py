"""Find the scans among files and folders, and name a results folder for each."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vtbundle.errors import InputError
from vtbundle.io.dicom import is_dicom, series_uid
from vtbundle.io.formats import Format, format_of, stem

_LABEL_NAME = re.compile("mask|seg|label|roi", re.IGNORECASE)


@dataclass(frozen=True)
class Scan:
    """The files of one scan, not yet read.

    Attributes:
        source: The file, or the folder if there are several. Messages name it.
        files: Its files, in natural order. Empty if `source` is a folder without scans.
        output: Where its results go, below the output folder.
    """

    source: Path
    files: tuple[Path, ...]
    output: Path


def natural_key(path: Path) -> list[list[str | int]]:
    """Sort names as people number them: frame2 before Frame10."""
    pieces = (enumerate(re.split(r"(\d+)", part.casefold())) for part in path.parts)
    return [[int(piece) if i % 2 else piece for i, piece in part] for part in pieces]


def walk(root: Path) -> Iterator[Path]:
    """Yield the files below `root`, without hidden ones, and any folder that cannot be listed."""
    seen: set[Path] = set()
    closed: list[OSError] = []
    for folder, folders, files in os.walk(root, onerror=closed.append, followlinks=True):
        real = Path(folder).resolve()
        folders[:] = [] if real in seen else sorted(n for n in folders if not n.startswith("."))
        if real not in seen:
            seen.add(real)
            yield from (Path(folder, name) for name in files if not name.startswith("."))
    yield from (Path(error.filename) for error in closed)


def _is_stray(path: Path, root: Path, kind: Format) -> bool:
    """Whether the file holds no images, or a label map: few values under a name that says so."""
    if kind.is_stray and kind.is_stray(path):
        return True
    if kind.name == "video" or not _LABEL_NAME.search(str(path.relative_to(root))):
        return False
    frames = kind.read(path).frames
    return len(np.unique(frames[:: max(1, len(frames) // 4)])) <= 32


def _group_of(path: Path, root: Path | None, sequence: bool) -> str | None:
    """Return the name that the files of one scan in a folder share, or None for a stray."""
    alone, kind = f"file {path.name}", format_of(path)
    try:
        if kind:
            if root and _is_stray(path, root, kind):
                return None
            return "sequence" if sequence and kind.is_image else alone
        if path.is_dir():
            return alone
        if root and not path.suffix and path.is_file() and not path.stat().st_size:
            return "empty"
        if path.is_file() and is_dicom(path) and (uid := series_uid(path)) is not None:
            return f"series {uid}"
    except InputError:
        return alone if kind else "damaged"
    except Exception:
        return alone  # Reading it will report the cause.
    return None if root else alone


def _attach_damaged(groups: dict[str, list[Path]]) -> None:
    """Have each damaged file fail the series that it is named like, and not just go missing."""
    names = {
        path.name: group
        for group, paths in groups.items()
        for path in paths
        if group.startswith("series")
    }
    shapes = {re.sub(r"\d+", "0", name) for name in names}
    lost = [path for path in groups.pop("empty", []) if re.sub(r"\d+", "0", path.name) in shapes]
    for path in groups.pop("damaged", []) + lost:
        closest = max(names, key=lambda n: len(os.path.commonprefix([n, path.name])), default="")
        groups[names.get(closest, "damaged")].append(path)


def _scans(files: Iterable[Path], root: Path | None, sequence: bool) -> Iterator[Scan]:
    """Group files that were found below `root` or, if that is None, were named one by one."""
    folders: dict[Path, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in files:
        if group := _group_of(path, root, sequence):
            folders[path.parent][group].append(path)
    for folder, groups in folders.items():
        _attach_damaged(groups)
        below = folder.relative_to(root) if root else Path()
        name = Path(os.path.abspath(folder)).name or "scan"  # noqa: PTH100 (keeps a link's name)
        for group, paths in groups.items():
            paths.sort(key=natural_key)
            if group.startswith("series") and (root or len(paths) > 1):
                output = Path(name)
            elif group == "sequence" and len(paths) > 1:
                output = below.parent / name
            else:
                output = below / (stem(paths[0]).strip(".") or "scan")
            yield Scan(folder if len(paths) > 1 else paths[0], tuple(paths), output)


def _without_collisions(scans: list[Scan]) -> list[Scan]:
    # Letter case is ignored, as some file systems ignore it.
    wanted = {str(scan.output).casefold() for scan in scans}
    last: dict[str, int] = {}
    result = []
    for scan in scans:
        key = str(scan.output).casefold()
        number = last.get(key, 0) + 1
        while number > 1 and f"{key}-{number}" in wanted:
            number += 1
        last[key] = number
        result.append(replace(scan, output=Path(f"{scan.output}-{number}")) if number > 1 else scan)
    return result


def find_scans(inputs: Iterable[str | Path], *, sequence: bool = False) -> list[Scan]:
    """Return the scans in the given files and folders.

    DICOM files in one folder are grouped by series, and with `sequence` so are its images. An
    input that is missing or holds no scan is listed too, and reading it reports why.
    """
    if "" in (inputs := list(inputs)):
        raise InputError("An input's name is empty. Write . for the current folder.")
    paths = list(dict.fromkeys(Path(path) for path in inputs))
    roots = dict.fromkeys(filter(os.path.isdir, paths))  # Path.is_dir raises on a locked path.
    scans = list(_scans((path for path in paths if path not in roots), None, sequence))
    for root in roots:
        found = list(_scans(sorted(walk(root), key=natural_key), root, sequence))
        scans += found or [Scan(root, (), Path(root.name))]
    return _without_collisions(scans)
