"""Find the scans among files and folders, and name a results folder for each."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from vtbundle.errors import InputError
from vtbundle.io.dicom import is_dicom, series_uid
from vtbundle.io.formats import format_of, stem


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


def _walk(root: Path) -> Iterator[Path]:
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


def _group_of(path: Path, sequence: bool, searched: bool) -> str | None:
    """Return the name that the files of one scan in a folder share, or None for a stray."""
    alone, kind = f"file {path.name}", format_of(path)
    try:
        if kind:
            if searched and kind.is_stray and kind.is_stray(path):
                return None
            return "sequence" if sequence and kind.is_image else alone
        if path.is_dir():
            return alone
        if path.is_file() and is_dicom(path) and (uid := series_uid(path)) is not None:
            return f"series {uid}"
    except InputError:
        return "damaged"
    except (OSError, ValueError, EOFError):
        return alone  # Reading it will report the cause.
    return None if searched else alone


def _scans(files: Iterable[Path], root: Path | None, sequence: bool) -> Iterator[Scan]:
    """Group files that were found below `root` or, if that is None, were named one by one."""
    folders: dict[Path, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in files:
        if group := _group_of(path, sequence, searched=root is not None):
            folders[path.parent][group].append(path)
    for folder, groups in folders.items():
        # A damaged file fails the series beside it, which would otherwise silently lack a frame.
        series = [paths for group, paths in groups.items() if group.startswith("series")]
        if len(series) == 1:
            series[0] += groups.pop("damaged", [])
        below = folder.relative_to(root) if root else Path()
        name = Path(os.path.abspath(folder)).name or "scan"  # noqa: PTH100 (keeps a link's name)
        for group, paths in groups.items():
            paths.sort(key=natural_key)
            if group.startswith("series") and (root or len(paths) > 1):
                output = Path(name)
            elif group == "sequence" and len(paths) > 1:
                output = below.parent / name
            else:
                output = below / stem(paths[0])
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
    paths = list(dict.fromkeys(Path(path) for path in inputs))
    scans = list(_scans((path for path in paths if not path.is_dir()), None, sequence))
    for root in filter(Path.is_dir, paths):
        found = list(_scans(sorted(_walk(root), key=natural_key), root, sequence))
        scans += found or [Scan(root, (), Path(root.name))]
    return _without_collisions(scans)
