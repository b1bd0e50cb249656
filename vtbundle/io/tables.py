"""Write tables as CSV files. What is missing or unknown is an empty cell.

A clip's contours are millions of numbers. Putting their digits together from two look-up tables is
ten times as fast as formatting each.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

_CELLS = 40_000  # Rows at a time, so that they stay in the cache.
_WHOLE_NUMBERS = ("_frame", "_frames")


def as_text_cell(text: str) -> str:
    """Return text that a spreadsheet will not run as a formula. A lone @ is SAMPA's schwa."""
    return f"'{text}" if len(text) > 1 and text.lstrip().startswith(("=", "+", "-", "@")) else text


def _quoted(text: str) -> bytes:
    text = as_text_cell(text).replace("\0", "")
    if any(sign in text for sign in ',;"\t\r\n'):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="replace")


@cache
def _digits() -> tuple[np.ndarray, np.ndarray]:
    """Return the texts before and after the decimal point. The last of each is for NaN."""
    wholes = [b"%s%d" % (sign, number) for sign in (b"", b"-") for number in range(1000)]
    return np.array([*wholes, b""]), np.array([*(b".%03d" % n for n in range(1000)), b""])


def is_flag(name: str, values: np.ndarray) -> bool:
    """Whether a column holds 1 for yes, 0 for no, and NaN for unknown."""
    return name.startswith("doubtful") and not name.endswith("_frames") and values.dtype != object


def _pieces(name: str, values: np.ndarray) -> list[np.ndarray]:
    """Return arrays of bytes that, joined, are the cells of a column."""
    if values.dtype == object:
        return [np.array([_quoted(text) for text in values.flat], "S").reshape(values.shape)]
    if is_flag(name, values):
        return [np.array([b"0", b"1", b""]).take(np.fmin(values, 2).astype(np.uint8))]
    if values.dtype.kind != "f" or name.endswith(_WHOLE_NUMBERS):
        style = b"%d"
    elif name.endswith("_s") and not name.endswith("_per_s"):
        style = b"%.6f"
    else:
        style, size = b"%.3f", np.rint(np.abs(values) * np.float64(1000))
        if not (size >= 1_000_000).any():
            missing = np.isnan(size)
            size[missing] = 0
            whole, fraction = np.divmod(size.astype(np.int32), 1000)
            whole[(values < 0) & (size > 0)] += 1000
            whole[missing] = fraction[missing] = -1
            return [_digits()[0].take(whole), _digits()[1].take(fraction)]
    cells = [style % value if value - value == 0 else b"" for value in values.ravel().tolist()]
    return [np.array(cells, "S").reshape(values.shape)]


def write_table(
    table: Mapping[str, np.ndarray], path: Path, header: Sequence[Sequence[str]] = ()
) -> None:
    """Write columns that broadcast to one shape, in UTF-8, below their names or another header."""
    shape = np.broadcast_shapes(*(column.shape for column in table.values()))
    step = _CELLS // max(1, int(np.prod(shape[1:]))) + 1
    fixed = {name: _pieces(name, own) for name, own in table.items() if own.ndim < len(shape)}
    with path.open("wb") as file:
        file.writelines(b",".join(map(_quoted, row)) + b"\n" for row in header or [list(table)])
        for start in range(0, shape[0], step):
            pieces = []
            for name, column in table.items():
                pieces += fixed.get(name) or _pieces(name, column[start : start + step])
                pieces.append(np.array(b","))
            pieces[-1] = np.array(b"\n")
            layout = [(str(i), piece.dtype) for i, piece in enumerate(pieces)]
            rows = np.empty(np.broadcast_shapes(*(piece.shape for piece in pieces)), layout)
            for i, piece in enumerate(pieces):
                rows[str(i)] = piece
            file.write(rows.tobytes().translate(None, b"\0"))  # NUL pads the shorter cells.
