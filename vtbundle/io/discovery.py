"""Find the scans among files and folders, and name a results folder for each."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vtbundle.errors import InputError
from vtbundle.io.archives import Member, members
from vtbundle.io.dicom import File, is_dicom
from vtbundle.io.dicom_series import Group, as_sequences, group_series
from vtbundle.io.formats import Format, format_of, stem
from vtbundle.io.result_names import is_result_file

_LABEL_NAME = re.compile("mask|seg|label|roi", re.IGNORECASE)


@dataclass(frozen=True)
class Scan:
    """The files of one scan, not yet read.

    Attributes:
        source: What messages call it: the file, or the folder if there are several.
        files: Its files, in natural order. Empty if `source` is a folder without scans.
        output: Where its results go, below the output folder.
        found_in: The folder or archive that was searched, unless the files were named.
        unwanted: Why a search passes over it, as the rest of a sentence, or "".
        asked_for: What `output` would be, had no other scan taken that.
    """

    source: Path | str
    files: tuple[File, ...]
    output: Path
    found_in: Path | None = None
    unwanted: str = ""
    asked_for: Path | None = None

    @property
    def stamp(self) -> str:
        """A short text that changes when any of the files does."""
        paths = (file.archive if isinstance(file, Member) else file for file in self.files)
        stats = [(str(path.absolute()), path.stat()) for path in dict.fromkeys(paths)]
        changes = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]
        return hashlib.sha256(repr((changes, self.asked_for or self.output)).encode()).hexdigest()[
            :20
        ]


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


def _holds_dicom(path: Path) -> bool:
    with suppress(Exception):
        return any(map(is_dicom, members(path)[:50]))
    return False


def _kind_of(path: Path, root: Path | None, sequence: bool) -> str | None:
    """Return "alone", "sequence", "dicom", "archive" or "empty", or None for a stray."""
    try:
        if root and is_result_file(path):
            return None
        if kind := format_of(path):
            if root and _is_stray(path, root, kind):
                return None
            return "sequence" if sequence and kind.is_image else "alone"
        if path.is_dir():
            return "alone"
        if (
            root
            and not path.suffix.strip(".0123456789")
            and path.is_file()
            and not path.stat().st_size
        ):
            return "empty"
        if root and path.suffix.lower() == ".zip":
            return "archive" if _holds_dicom(path) else None
        if path.is_file() and is_dicom(path):
            return "dicom"
    except Exception:
        return "alone"  # Reading it will report the cause.
    return None if root else "alone"


def _name_of(folder: Path) -> str:
    return Path(os.path.abspath(folder)).name or "scan"  # noqa: PTH100 (keeps a link's name)


def _folder_output(folder: Path, root: Path | None) -> Path:
    return (folder.relative_to(root).parent if root else Path()) / _name_of(folder)


def _alone(path: Path, root: Path | None) -> Scan:
    below = path.parent.relative_to(root) if root else Path()
    return Scan(path, (path,), below / (stem(path).strip(".") or "scan"), root)


def _numbered(group: Group) -> str:
    return f", series {group.identity.number}" if group.identity and group.identity.number else ""


def _series(
    files: list[Path], empty: list[Path], root: Path | None, sequence: bool
) -> Iterator[Scan]:
    groups = group_series(files, empty)
    groups = as_sequences(groups) if sequence else groups
    crowds = Counter(group.folder for group in groups)
    for group in groups:
        paths, folder = (
            sorted(map(Path, map(str, group.files)), key=natural_key),
            Path(group.folder),
        )
        if len(paths) == 1 and not (root and group.identity):
            yield _alone(paths[0], root)
            continue
        source = paths[0] if len(paths) == 1 else folder
        label = f"{source}{_numbered(group)}" if crowds[folder] > 1 else source
        unwanted = group.identity.unwanted if root and group.identity else ""
        yield Scan(label, tuple(paths), _folder_output(folder, root), root, unwanted)


def _scans(files: Iterable[Path], root: Path | None, sequence: bool) -> Iterator[Scan]:
    """Group files that were found below `root` or, if that is None, were named one by one."""
    kinds: dict[str | None, list[Path]] = defaultdict(list)
    for path in files:
        kinds[_kind_of(path, root, sequence)].append(path)
    by_folder = {
        folder: i for i, folder in enumerate(dict.fromkeys(p.parent for p in kinds["alone"]))
    }
    for path in sorted(kinds["alone"], key=lambda path: by_folder[path.parent]):
        yield _alone(path, root)
    for path in kinds["archive"]:
        yield replace(
            _alone(path, root), unwanted="is a zip file, which is read only if it is named"
        )
    folders = defaultdict(list)
    for path in sorted(kinds["sequence"], key=natural_key):
        folders[path.parent].append(path)
    for folder, paths in folders.items():
        output = _folder_output(folder, root)
        yield Scan(folder, tuple(paths), output, root) if paths[1:] else _alone(paths[0], root)
    series = list(_series(kinds["dicom"], kinds["empty"], root, sequence))
    yield from series
    if not root:  # Such as a DICOM file of no series. Reading it will say what it is.
        taken = {path for scan in series for path in scan.files}
        yield from (_alone(path, None) for path in kinds["dicom"] if path not in taken)


def _in_archive(path: Path, sequence: bool) -> list[Scan]:
    """Return the DICOM series in a zip file. No name from inside it is used."""
    try:
        files = members(path)
        groups = group_series(filter(is_dicom, files), (file for file in files if not file.size))
    except InputError as error:
        return [Scan(path, (), Path(path.stem), None, str(error).removeprefix(f"{path} "))]
    except Exception:  # zipfile and zlib have errors of their own.
        return [Scan(path, (), Path(path.stem), None, "is damaged. Copy it again.")]
    return [
        Scan(
            f"{path}{_numbered(group)}",
            tuple(group.files),
            Path(
                path.stem.strip(".") or "scan", _numbered(group)[2:].replace(" ", "-") or "series"
            ),
            path,
            group.identity.unwanted if group.identity else "",
        )
        for group in (as_sequences(groups) if sequence else groups)
    ]


def _without_collisions(scans: list[Scan]) -> list[Scan]:
    # Letter case is ignored, as some file systems ignore it.
    wanted = {str(scan.output).casefold() for scan in scans}
    last: dict[str, int] = {}
    result = []
    for scan in scans:
        if scan.unwanted:
            result.append(scan)
            continue
        key = str(scan.output).casefold()
        number = last.get(key, 0) + 1
        while number > 1 and f"{key}-{number}" in wanted:
            number += 1
        last[key] = number
        numbered = replace(scan, output=Path(f"{scan.output}-{number}"), asked_for=scan.output)
        result.append(numbered if number > 1 else scan)
    return result


def _is(path: Path, wanted: str, part: str) -> bool:
    return part.lower() == wanted and os.path.isfile(path)  # noqa: PTH113


def find_scans(inputs: Iterable[str | Path], *, sequence: bool = False) -> list[Scan]:
    """Return the scans in the given files and folders.

    DICOM files are grouped by series, also in a zip file, and with `sequence` a folder's images are
    too. A DICOMDIR stands for its folder. An input that is missing or holds no scan is listed too,
    and reading it reports why.
    """
    if "" in (inputs := list(inputs)):
        raise InputError("An input's name is empty. Write . for the current folder.")
    named = (Path(path) for path in inputs)
    paths = list(dict.fromkeys(p.parent if _is(p, "dicomdir", p.name) else p for p in named))
    # Path.is_dir raises on a locked path.
    roots = dict.fromkeys(p for p in paths if os.path.isdir(p) or _is(p, ".zip", p.suffix))  # noqa: PTH112
    scans = list(_scans((path for path in paths if path not in roots), None, sequence))
    for root in roots:
        found = (
            _in_archive(root, sequence)
            if root.is_file()
            else list(_scans(sorted(walk(root), key=natural_key), root, sequence))
        )
        scans += found or [Scan(root, (), Path(root.name))]
    return _without_collisions(scans)
