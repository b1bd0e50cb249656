"""Read a table as a spreadsheet saves it: any usual separator, decimal commas, empty rows."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vtbundle.errors import InputError

MAX_BYTES = 2**30
HEAD_ROWS = 30  # Titles and notes may stand above the header.

_MISSING = {"", "na", "nan", "n/a", "#n/a", "null", "none", "-"}
_PLAIN = re.compile(r"-?\d{1,9}(\.\d{1,20})?")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


class Row(NamedTuple):
    """The cells of a row that is not empty, and its line in the file."""

    line: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        """Return a cell without spaces around it. Spreadsheets drop empty ones at a row's end."""
        return "" if column is None or column >= len(self.cells) else self.cells[column].strip()


def key(cell: str) -> str:
    """Return a heading as we write it: X px is x_px."""
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def rows(path: Path, comments: bool = False) -> Iterator[Row]:
    """Yield the rows that hold something and, if asked, also those that start with #."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over 1 GiB. Split it.")
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        head = list(islice(filter(str.strip, file), HEAD_ROWS))
        if any("\0" in line for line in head):
            raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.")
        # Decimal commas can outnumber the separators, but a row with a semicolon has no other use.
        counts = {sign: sum(sign in line for line in head) for sign in "\t;|,"}
        separator = next((sign for sign in counts if counts[sign] > len(head) / 2), ",")
        file.seek(0)
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        for cells in reader:
            if "".join(cells).strip() and (comments or not cells[0].startswith("#")):
                yield Row(reader.line_num, cells)


def check_length(path: Path, row: Row, header: Row) -> None:
    """Refuse a row that has cells beyond its header's."""
    if "".join(row.cells[len(header.cells) :]).strip():
        raise InputError(
            f"{path}, line {row.line}: the row is longer than the header. "
            "With decimal commas, separate the cells by semicolons."
        )


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, or says that one is missing."""
    return cell.lower() in _MISSING or bool(_NUMBER.fullmatch(cell[:99].replace("−", "-")))


def number(path: Path, row: Row, column: int | None) -> float:
    """Return the number in a cell, or NaN. A comma or a point is the decimal mark."""
    if _PLAIN.fullmatch(cell := row.cell(column)):
        return float(cell)
    if not is_number(cell) or len(cell) > 99:
        raise InputError(
            f"{path}, line {row.line}: {cell[:30]!r} is no number. "
            "Write it without thousands separators, or leave the cell empty."
        )
    return np.nan if cell.lower() in _MISSING else float(cell.replace(",", ".").replace("−", "-"))


def count(path: Path, row: Row, column: int, limit: int) -> int:
    """Return the whole number in a cell, such as a frame."""
    if (cell := row.cell(column)).isdecimal() and len(cell) < 10 and int(cell) < limit:
        return int(cell)
    value = number(path, row, column)
    if not 0 <= value < limit or value % 1 or re.search(r"[1-9]\d*[.,]\d{3}$", row.cell(column)):
        raise InputError(
            f"{path}, line {row.line}: {row.cell(column)!r} is no plain whole number from 0 to "
            f"{limit - 1}. Correct it, or remove the row."
        )
    return int(value)
