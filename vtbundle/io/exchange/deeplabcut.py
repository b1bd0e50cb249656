"""DeepLabCut's CSV files. A body part is a landmark, or a contour's point such as tongue_07."""

import re
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np

from vtbundle.anatomy import ARTICULATORS, LANDMARKS
from vtbundle.errors import InputError
from vtbundle.io.exchange.collected import Collected, our_name
from vtbundle.io.exchange.spreadsheet import HEAD_ROWS, Row, check_length, key, number, rows
from vtbundle.io.tables import write_table
from vtbundle.series import MAX_FRAMES
from vtbundle.tracing import Tracing

_LEAST_LIKELIHOOD = 0.6  # DeepLabCut's own cut-off.
_HEADS = ("scorer", "individuals", "bodyparts", "coords")


def header_of(path: Path) -> dict[str, Row] | None:
    """Return the header's rows, if the file is DeepLabCut's."""
    heads = {key(r.cells[0]): r for r in islice(rows(path), HEAD_ROWS) if key(r.cells[0]) in _HEADS}
    return heads if {"bodyparts", "coords"} <= set(heads) else None


def _body_part(label: str) -> tuple[str, int] | None:
    if (name := our_name(label) or "") in LANDMARKS:
        return name, 0
    numbered = re.fullmatch(r"(\D*[^\d\s_-])[\s_-]*(\d{1,4})", label[:99])
    if numbered and (name := our_name(numbered[1]) or "") in ARTICULATORS:
        return name, int(numbered[2])
    return None


def _frame(path: Path, row: Row, column: int) -> int:
    """Return the frame in a cell such as 12, or labeled-data/clip/img012.png."""
    digits = re.fullmatch(r"(?:.*[/\\])?[^\d.,]*(\d{1,9})(?:\.0|\.[a-zA-Z]+)?", row.cell(column))
    if not digits or int(digits[1]) >= MAX_FRAMES:
        raise InputError(
            f"{path}, line {row.line}: {row.cell(column)[:30]!r} names no frame. "
            "Give its number, or an image such as img012.png."
        )
    return int(digits[1])


def read_deeplabcut(path: Path) -> Collected:
    """Return the body parts that are named after our structures, from labels or predictions."""
    found, heads = Collected(path, "a DeepLabCut table"), header_of(path)
    assert heads
    columns: dict[str, dict[int, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
    coords = [(i, key(c)) for i, c in enumerate(heads["coords"].cells) if i and c.strip()]
    for column, coord in coords:
        if (part := _body_part(label := heads["bodyparts"].cell(column))) is None:
            found.skipped.add(label)
        elif columns[part[0]][part[1]].setdefault(coord, column) != column:
            raise InputError(f"{path} has {label} twice. Keep one scorer and one individual.")
    for row in rows(path):
        if row.line <= heads["coords"].line or not coords:
            continue
        check_length(path, row, heads["coords"])
        frame = _frame(path, row, coords[0][0] - 1)
        found.frame_count = max(found.frame_count, frame + 1)
        for name, points in columns.items():
            own = [points[index] for index in sorted(points)]
            line = [[number(path, row, at.get(axis)) for axis in "xy"] for at in own]
            rated = [number(path, row, at.get("likelihood")) for at in own]
            found.add(name, frame, line, sum(rated) / len(rated))
            if any(value < _LEAST_LIKELIHOOD for value in rated):
                found.doubts[name, frame] = True
    return found


def write_deeplabcut(tracing: Tracing, path: Path) -> None:
    """Write a row for each frame, with confidence as the likelihood."""
    parts = {n: (xy, tracing.confidence.get(n)) for n, xy in tracing.landmarks.items()}
    for name, lines in tracing.contours.items():
        rated = tracing.contour_confidence.get(name)
        parts |= {f"{name}_{i:02}": (lines[:, i], rated) for i in range(lines.shape[1])}
    table = {"frame": np.arange(tracing.frame_count)}
    for part, (xy, rated) in parts.items():
        sure = np.where(np.isnan(xy[:, 0]), np.nan, 1.0 if rated is None else rated)
        table |= {f"{part} x": xy[:, 0], f"{part} y": xy[:, 1], f"{part} likelihood": sure}
    header = [
        ["scorer", *["vtbundle"] * 3 * len(parts)],
        ["bodyparts", *(part for part in parts for _ in range(3))],
        ["coords", *["x", "y", "likelihood"] * len(parts)],
    ]
    write_table(table, path, header)
