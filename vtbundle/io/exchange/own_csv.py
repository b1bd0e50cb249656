"""Read our `contours.csv` and `landmarks.csv`, also after a trip through a spreadsheet."""

import re
from collections import defaultdict
from itertools import islice
from math import isnan
from pathlib import Path

import numpy as np

from vtbundle.anatomy import ARTICULATORS, CONTOUR_POINTS, LANDMARKS
from vtbundle.errors import InputError
from vtbundle.io.exchange.collected import Collected, our_name
from vtbundle.io.exchange.spreadsheet import HEAD_ROWS, Row, check_length, count, key, number, rows
from vtbundle.series import MAX_FRAMES

NAMES = ("contours.csv", "landmarks.csv")
_MAX_POINT = 10_000
_COLUMNS = (
    "frame", "time_s", "articulator", "landmark", "point", "x_px", "y_px", "confidence", "doubtful",
)  # fmt: skip
_FLAGS = {"true": 1, "false": 0}
_PAIRED = re.compile(r"(|.*[._-])(contours|landmarks)\.csv", re.IGNORECASE)


def header_of(path: Path) -> Row | None:
    """Return the file's header, if it is one of ours."""
    for row in islice(rows(path), HEAD_ROWS):
        if {"articulator", "landmark"} & (keys := set(map(key, row.cells))) and "frame" in keys:
            return row
    return None


def _columns(path: Path, header: Row | None) -> dict[str, int]:
    keys = list(map(key, header.cells)) if header else []
    needed = ["frame", "x_px", "y_px", *(["point"] if "articulator" in keys else ["landmark"])]
    if lacking := [name for name in needed if name not in keys]:
        raise InputError(f"{path} has no column {lacking[0]}. Keep the header that vtbundle wrote.")
    if twice := [name for name in _COLUMNS if keys.count(name) > 1]:
        raise InputError(f"{path} has two columns {twice[0]}. Keep one.")
    return {name: keys.index(name) for name in _COLUMNS if name in keys}


class _Reader:
    """Gathers rows in any order."""

    def __init__(self) -> None:
        self.points: dict[tuple[str, int], dict[int, tuple]] = defaultdict(dict)
        self.confidence: dict[tuple[str, int], float] = {}
        self.times: dict[int, float] = {}
        self.doubts: dict[tuple[str, int], bool] = {}

    def read(self, path: Path) -> None:
        header = header_of(path)
        at, names = _columns(path, header), {}
        assert header
        kind, known = (
            ("articulator", ARTICULATORS) if "articulator" in at else ("landmark", LANDMARKS)
        )
        for row in rows(path):
            if row.line <= header.line or row.cells == header.cells:
                continue
            check_length(path, row, header)
            if (label := row.cell(at[kind])) not in names:
                names[label] = our_name(label) or ""
            if names[label] not in known:
                raise InputError(
                    f"{path}, line {row.line}: {label[:30]!r} is no {kind}. "
                    f"Use one of {', '.join(known)}."
                )
            self._add(path, row, at, names[label])

    def _add(self, path: Path, row: Row, at: dict[str, int], name: str) -> None:
        frame = count(path, row, at["frame"], MAX_FRAMES)
        point = count(path, row, at["point"], _MAX_POINT) if name in ARTICULATORS else 0
        xy = number(path, row, at["x_px"]), number(path, row, at["y_px"])
        if not (own := self.points[name, frame]) or isnan(self.confidence[name, frame]):
            self.confidence[name, frame] = number(path, row, at.get("confidence"))
        if frame not in self.times or isnan(self.times[frame]):
            self.times[frame] = number(path, row, at.get("time_s"))
        if self.doubts.get((name, frame)) is not True:
            flag = _FLAGS.get(row.cell(at.get("doubtful")).lower())
            if not isnan(value := number(path, row, at.get("doubtful")) if flag is None else flag):
                self.doubts[name, frame] = bool(value)
        if (xy[0] != xy[0]) != (xy[1] != xy[1]):
            raise InputError(
                f"{path}, line {row.line}: a point lacks x or y. Give both or neither."
            )
        if own.setdefault(point, xy) is not xy and not np.array_equal(own[point], xy, True):
            raise InputError(
                f"{path}, line {row.line}: an earlier row puts this point of {name} elsewhere in "
                f"frame {frame}. Keep one."
            )


def pair_of(path: Path) -> list[Path]:
    """Return a table and its partner, such as anna.contours.csv and anna.landmarks.csv."""
    if not (named := _PAIRED.fullmatch(path.name)):
        return [path]
    names = [f"{named[1]}{name}".lower() for name in NAMES]
    return [file for file in sorted(path.parent.iterdir()) if file.name.lower() in names] or [path]


def read_own_csv(path: Path) -> Collected:
    """Return the points of a file and, if it keeps its name, those of its partner beside it."""
    found, reader = Collected(path, "CSV files"), _Reader()
    for file in pair_of(path):
        reader.read(file)
    sizes: dict[str, int] = defaultdict(int)
    for (name, _), own in reader.points.items():
        sizes[name] = max(sizes[name], max(own) + 1)
    # Rows that were deleted from one of our contours are gaps in it.
    ours = sum(sizes[name] == size for name, size in CONTOUR_POINTS.items() if name in sizes)
    if ours > sum(name in sizes for name in ARTICULATORS) / 2:
        sizes = {name: max(size, CONTOUR_POINTS.get(name, 1)) for name, size in sizes.items()}
    for (name, frame), own in reader.points.items():
        line = np.full((sizes[name], 2), np.nan)
        line[list(own)] = list(own.values())
        found.add(name, frame, line, reader.confidence[name, frame])
    frames = range(max(reader.times, default=-1) + 1)
    times = np.array([reader.times.get(frame, np.nan) for frame in frames])
    found.frame_count = len(frames)
    if len(known := np.flatnonzero(np.isfinite(times))) and known[-1] == len(times) - 1:
        found.time_s = np.interp(frames, np.r_[-1e-9, known], np.r_[0, times[known]])
    found.doubts = reader.doubts
    return found
