"""Tell whether a video file is as long as its container says, which FFmpeg does not check."""

import uuid
from pathlib import Path
from typing import BinaryIO

from av.container import InputContainer

_ASF_FILE_PROPERTIES = uuid.UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le


def _avi_end(file: BinaryIO) -> int | None:
    end = 0
    while (head := file.read(8))[:4] == b"RIFF":  # Long files are a chain of these.
        if (size := int.from_bytes(head[4:], "little")) in (0, 2**32 - 1):
            return None
        end = file.tell() + size
        file.seek(end + size % 2)
    return end or None


def _matroska_end(file: BinaryIO) -> int | None:
    for _ in ("header", "segment"):
        first = file.read(5)[-1]  # An ID of 4 bytes, and a size that starts with its own length.
        length = 9 - first.bit_length()
        unknown = (1 << 7 * length) - 1
        if (size := int.from_bytes(bytes([first]) + file.read(length - 1)) & unknown) == unknown:
            return None
        file.seek(size, 1)
    return file.tell()


def _asf_end(file: BinaryIO) -> int | None:
    properties = file.read(2**16).partition(_ASF_FILE_PROPERTIES)[2]
    is_broadcast = int.from_bytes(properties[72:73]) & 1
    return None if is_broadcast else int.from_bytes(properties[24:32], "little") or None


def is_cut_short(path: Path, container: InputContainer) -> bool | None:
    """Whether the file ends before its content does, or None if the container does not tell."""
    kind, size = container.format.name.partition(",")[0], path.stat().st_size
    if kind == "mov":
        last = container.streams.video[0].index_entries[-1:]
        return any(entry.pos + entry.size > size for entry in last) or None
    if find_end := {"avi": _avi_end, "matroska": _matroska_end, "asf": _asf_end}.get(kind):
        with path.open("rb") as file:
            return None if (end := find_end(file)) is None else end > size
    return None
