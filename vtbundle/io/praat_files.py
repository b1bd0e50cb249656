"""Parse a TextGrid in any of the forms that Praat saves: long, short, chronological or binary."""

import codecs
import io
import re
import struct
from collections.abc import Iterator
from typing import Protocol

type Intervals = list[tuple[float, float, str]]

# Praat reads only the texts, numbers and flags, and passes over the words between them.
_TOKEN = re.compile(r'"((?:[^"]++|"")*+)"|![^\n\r]*|\S+')
_BINARY = b"ooBinaryFile\x08TextGrid"


class _Values(Protocol):
    def time(self) -> float: ...
    def count(self) -> int: ...
    def flag(self) -> bool: ...
    def kind(self) -> str: ...
    def text(self) -> str: ...


class _TextValues:
    def __init__(self, content: bytes) -> None:
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            text = content.decode("utf-16")
        else:
            content = content.replace(b"\0", b"")
            try:
                text = content.decode("utf-8-sig")
            except UnicodeDecodeError:  # Praat then takes it for Latin-1 too.
                text = content.decode("latin-1")
        tokens = _TOKEN.finditer(text.replace("\r\n", "\n"))
        self.left = [token for token in tokens if token[0][0] in '"<+-0123456789'][::-1]

    def _next(self) -> re.Match:
        if not self.left:
            raise EOFError
        return self.left.pop()

    def time(self) -> float:
        return float(self._next()[0])

    def count(self) -> int:
        return int(self._next()[0])

    def flag(self) -> bool:
        return self._next()[0] == "<exists>"

    def text(self) -> str:
        if (text := self._next()[1]) is None:
            raise ValueError("a text lacks its quotation marks")
        return text.replace('""', '"')

    kind = text


class _BinaryValues:
    def __init__(self, content: bytes) -> None:
        self._file = io.BytesIO(content)

    def _take(self, size: int) -> bytes:
        if len(content := self._file.read(size)) < size:
            raise EOFError
        return content

    def time(self) -> float:
        return struct.unpack(">d", self._take(8))[0]

    def count(self) -> int:
        return int.from_bytes(self._take(4))

    def flag(self) -> bool:
        return any(self._take(1))

    def kind(self) -> str:
        return self._take(self._take(1)[0]).decode()

    def text(self) -> str:
        if (length := int.from_bytes(self._take(2))) != 0xFFFF:
            return self._take(length).decode("latin-1")
        units = b""
        for _ in range(int.from_bytes(self._take(2))):  # Characters, of one unit or two.
            units += (unit := self._take(2)) + self._take(2 * (0xD8 <= unit[0] < 0xDC))
        return units.decode("utf-16-be")


def _head(values: _Values) -> tuple[str, Intervals | None]:
    kind, name, _, _ = values.kind(), values.text(), values.time(), values.time()
    if not kind.startswith(("IntervalTier", "TextTier")):
        raise ValueError("a tier is of no known class")
    return name, [] if kind.startswith("IntervalTier") else None


def _read_entry(values: _Values, intervals: Intervals | None) -> None:
    if intervals is None:
        values.time(), values.text()
    else:
        intervals.append((values.time(), values.time(), values.text()))


def _by_tier(values: _Values) -> Iterator[tuple[str, Intervals | None]]:
    values.time(), values.time()
    for _ in range(values.count() if values.flag() else 0):
        name, intervals = _head(values)
        for _ in range(values.count()):
            _read_entry(values, intervals)
        yield name, intervals


def _by_time(values: _TextValues) -> list[tuple[str, Intervals | None]]:
    values.time(), values.time()
    tiers = [_head(values) for _ in range(values.count())]
    while values.left:
        _read_entry(values, tiers[values.count() - 1][1])
    return tiers


def interval_tiers(content: bytes) -> list[tuple[str, Intervals]]:
    """Return each interval tier's name and intervals. A file that is cut off raises EOFError."""
    if content.startswith(_BINARY):
        tiers = list(_by_tier(_BinaryValues(content.removeprefix(_BINARY))))
    elif "chronological" in (kind := (values := _TextValues(content)).text()):
        tiers = _by_time(values)
    elif kind.startswith("ooTextFile") and values.text().startswith("TextGrid"):
        tiers = list(_by_tier(values))
    else:
        raise ValueError("it does not start as one")
    return [(name, sorted(intervals)) for name, intervals in tiers if intervals is not None]
