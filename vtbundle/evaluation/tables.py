"""An evaluation's tables, as CSV files and as text for a terminal or a page."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vtbundle.evaluation.distances import CONTOUR_MEASURES, LANDMARK_MEASURES
from vtbundle.evaluation.scores import GROUPS, STRUCTURES, Row, Scores, measures_of
from vtbundle.io.tables import as_text_cell

ERROR_COLUMNS = (
    "method", "speaker", "scan", "frame", "structure", "missed", *CONTOUR_MEASURES, "distance_mm",
)  # fmt: skip
SUMMARY_COLUMNS = (
    "method", "speaker", "structure", "count", "missed", *CONTOUR_MEASURES, *LANDMARK_MEASURES,
)  # fmt: skip
TEST_COLUMNS = ("structure", "measure", "over", "count", "difference", "t", "p")

type Table = list[list[str]]


def error_rows(scores: Scores) -> Iterator[Row]:
    """Yield a row for each frame and structure."""
    for values in scores.rows:
        row = dict(zip(values.dtype.names, values.tolist(), strict=True))
        name = STRUCTURES[row["structure"]]
        yield {
            "method": scores.method,
            "speaker": scores.speakers[row["speaker"]],
            "scan": scores.scans[row["scan"]],
            "frame": row["frame"],
            "structure": name,
            "missed": int(row["missed"]),
        } | {measure: row[measure] for measure in measures_of(name)}


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.6g}"
    return as_text_cell(value) if isinstance(value, str) else value


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Write the rows. What a row lacks is an empty cell."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_csv_cell(row.get(column)) for column in columns] for row in rows)


def _text_cell(column: str, value: Any) -> str:
    if not isinstance(value, float):
        return "all" if value is None else str(value)
    style = {"beyond_5mm": ".1%", "p": ".2g"}.get(column, ".2f")
    return "-" if np.isnan(value) else format(value, style)


def _table(columns: Sequence[str], rows: Iterable[Row]) -> Table:
    return [list(columns), *([_text_cell(key, row[key]) for key in columns] for row in rows)]


def reading_tables(summary: Sequence[Row], tests: Sequence[Row]) -> dict[str, Table]:
    """Return the tables that a person reads first, by title, each starting with its header."""
    methods = list(dict.fromkeys(row["method"] for row in summary))
    speakers = {row["speaker"] for row in summary} - {None}
    tables = {}
    for group, measures in (("contours", CONTOUR_MEASURES), ("landmarks", LANDMARK_MEASURES)):
        for method in methods:
            own = [row for row in summary if row["method"] == method and measures[0] in row]
            overall = [row for row in own if row["speaker"] is None]
            if all(row["missed"] == row["count"] for row in overall):  # It predicts no such thing.
                own = overall = [row for row in overall if row["structure"] == group]
            title, figures = f"{group.capitalize()} of {method}", ("count", "missed", *measures)
            tables[title] = _table(("structure", *figures), overall)
            if len(speakers) > 1:
                each = [row for row in own if row["speaker"] and row["structure"] == group]
                tables[f"{title}, by speaker"] = _table(("speaker", *figures), each)
    grouped = [row for row in tests if row["structure"] in GROUPS]
    tables[f"Paired t-tests of {' minus '.join(methods)}"] = _table(TEST_COLUMNS, grouped)
    return {title: table for title, table in tables.items() if len(table) > 1}


def as_text(table: Table) -> str:
    """Return a table with its columns aligned."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        for row in table
    )
