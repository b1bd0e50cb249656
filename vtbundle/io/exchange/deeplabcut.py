"""DeepLabCut's CSV files. A body part is a landmark, or a contour's point such as tongue_07."""

import math
import re
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np

from vtbundle.anatomy import ARTICULATORS, LANDMARKS
from vtbundle.errors import InputError
from vtbundle.io.exchange.collected import Collected, our_name
from vtbundle.io.exchange.spreadsheet import HEAD_ROWS, Row, check_length, key, number, rows
from vtbundle.io.formats import stem
from vtbundle.io.tables import write_table
from vtbundle.series import MAX_FRAMES, Series
from vtbundle.tracing import Tracing

_LEAST_LIKELIHOOD = 0.6  # DeepLabCut's own cut-off.
_NO_POINT = ([0, 0], [-1, -1])  # What its two engines leave where they found nothing.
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


def _image(path: Path, row: Row, columns: int) -> tuple[str, str, int]:
    """Return the video, the image and the frame in cells such as 12, or clip/img012.png."""
    *folders, image = re.split(r"[/\\]", "/".join(map(row.cell, range(columns))))
    parts = re.fullmatch(
        r"(|.*?[^\d.,]|.*?\D[.,])(\d{1,9})(?:\.0|[^\d.,]*(?:\.[a-zA-Z]+)?)", image[:255]
    )
    if not parts or int(parts[2]) >= MAX_FRAMES:
        raise InputError(
            f"{path}, line {row.line}: {image[:30]!r} names no frame. "
            "Give its number, or an image such as img012.png."
        )
    prefix = re.sub(r"[\W_]*(img|image|frame)?[\W_]*$", "", parts[1], flags=re.IGNORECASE)
    return "/".join(filter(None, [*folders[-1:], prefix])), image, int(parts[2])


def _own_frames(path: Path, header: Row, columns: int, scan: Series | None) -> dict[int, int]:
    """Return the frame on each of the scan's lines. One table may hold labels of several videos."""
    named = [(*_image(path, r, columns), r.line) for r in rows(path) if r.line > header.line]
    own = Path(scan.name if scan else "")
    if scan and len(scan) == 1:
        named = [entry for entry in named if entry[1] == own.name] or named
    if len(videos := sorted({video for video, *_ in named})) > 1:
        meant = [v for v in videos if stem(own) in v.split("/")] or [
            v for v in videos if own.parent.name in v.split("/")
        ]
        if len(meant) != 1:
            raise InputError(
                f"{path} holds rows of {len(videos)} videos: {', '.join(videos[:5])}. "
                "Give a scan of one of those names with --scan, or keep one video's rows."
            )
        videos = meant
    return {line: frame for video, _, frame, line in named if video in videos}


def _point(path: Path, row: Row, columns: dict[str, int]) -> list[float]:
    """Return x, y and the likelihood, all NaN where the program marks the point as missing."""
    values = [number(path, row, columns.get(name)) for name in ("x", "y", "likelihood")]
    return [np.nan] * 3 if values[:2] in _NO_POINT or values[2] <= 0 else values


def read_deeplabcut(path: Path, scan: Series | None = None) -> Collected:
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
    frames = _own_frames(path, heads["coords"], coords[0][0], scan) if coords else {}
    for row in rows(path):
        if (frame := frames.get(row.line)) is None:
            continue
        check_length(path, row, heads["coords"])
        found.frame_count = max(found.frame_count, frame + 1)
        for name, points in columns.items():
            own = [_point(path, row, points[index]) for index in sorted(points)]
            rated = [point[2] for point in own if not math.isnan(point[2])] or [np.nan]
            found.add(name, frame, [point[:2] for point in own], sum(rated) / len(rated))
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
