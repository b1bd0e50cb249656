"""The label files of Flat-net: a CSV file beside a PNG, with one x,y on each line and no names."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from vtbundle.anatomy import LANDMARK_INDEX, LANDMARKS, POINT_COUNT
from vtbundle.contours.pose import fit_pose, misfit
from vtbundle.errors import InputError
from vtbundle.io.exchange.collected import Collected, our_name
from vtbundle.io.exchange.spreadsheet import Row, is_number, number, rows

_MAX_LINES = 1000
_MAX_MISFIT_MM = 14  # Real heads have under 9, and shuffled landmarks over 25.


def _pairs(path: Path) -> list[Row]:
    """Return the rows below any title or header."""
    found = list(islice(rows(path), _MAX_LINES))
    start = next(
        (i for i, row in enumerate(found) if any(map(is_number, filter(None, row.cells)))),
        len(found),
    )
    return found[start:]


def pictures_of(path: Path) -> list[Path]:
    """Return the PNG of a label's name beside it or, as Flat-net has it, in a folder nearby."""
    folders = [path.parent, *path.absolute().parent.parent.glob("*[pP][nN][gG]*")]
    found = [file for folder in folders if (file := folder / f"{path.stem}.png").is_file()]
    return found[:1] if found and found[0].parent == path.parent else found


def is_flatnet(path: Path) -> bool:
    """Whether a file has nothing but a pair of numbers on each line."""
    pairs = _pairs(path)
    return bool(pairs) and all(
        row.cell(1) and not any(map(str.strip, row.cells[2:])) and is_number(row.cell(1))
        for row in pairs
    )


def _check_order(path: Path, points: list[list[float]]) -> None:
    placed = np.full((POINT_COUNT, 2), np.nan)
    placed[list(LANDMARK_INDEX.values())] = points
    poses = (fit_pose(placed, mirrored=mirrored) for mirrored in (False, True))
    if not min(np.nanmean(misfit(placed, pose)) for pose in poses) < _MAX_MISFIT_MM:
        raise InputError(
            f"{path} has 21 points that make no head in the order of the paper's table. "
            "Convert it with --landmarks and each line's name."
        )


def read_flatnet(path: Path, landmarks: Sequence[str] = ()) -> Collected:
    """Return the points under the given names, where "-" skips a line.

    Without names, there must be 21 in the order of the paper's table.
    """
    found = Collected(path, "a Flat-net label file")
    found.unplaced = True
    points = [[number(path, row, 0), number(path, row, 1)] for row in _pairs(path)]
    if len(points) != len(landmarks or LANDMARKS):
        raise InputError(
            f"{path} has {len(points)} points for {len(landmarks or LANDMARKS)} landmarks. "
            "Convert it with --landmarks and each line's name, or - to skip a line."
        )
    if not landmarks:
        _check_order(path, points)
    for label, point in zip(landmarks or LANDMARKS, points, strict=True):
        if (name := our_name(label) or "") in LANDMARKS:
            found.add(name, 0, point)
        elif label != "-":
            raise InputError(f"{label!r} is no landmark. Use - or one of {', '.join(LANDMARKS)}.")
    return found
