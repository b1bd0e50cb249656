"""A results folder's receipt: which scan it is of, and its files as they were written."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from vtbundle.contours.corrections import differing_frames
from vtbundle.errors import InputError
from vtbundle.io.exchange.importing import import_tracing
from vtbundle.io.exchange.own_csv import NAMES as POINT_TABLES
from vtbundle.io.result_names import RECEIPT_NAME, RESULT_NAME, result_files
from vtbundle.io.tracing_file import load_tracing

_WRITING_S = 30  # All files of a folder are written within this of its tracing.


def _checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            total = zlib.crc32(block, total)
    return total


def write_receipt(folder: Path, facts: Mapping[str, Any]) -> None:
    """Record the result files as they are now, with some plain JSON values."""
    stats = {path: path.stat() for path in result_files(folder)}
    files = {p.name: [own.st_size, own.st_mtime_ns, _checksum(p)] for p, own in stats.items()}
    (folder / RECEIPT_NAME).write_text(json.dumps({**facts, "files": files}))


def read_receipt(folder: Path) -> dict[str, Any]:
    """Return what was recorded. That may be nothing."""
    with suppress(OSError, ValueError, TypeError):
        return {"files": {}, **json.loads((folder / RECEIPT_NAME).read_bytes())}
    return {"files": {}}


def pixels_of(folder: Path) -> str | None:
    """Return the digest of the scan that a folder's results are of, if anything tells it."""
    if digest := read_receipt(folder).get("pixels_sha256"):
        return digest
    with suppress(InputError):
        return load_tracing(folder / RESULT_NAME).provenance.get("pixels_sha256")
    return None


def _seems_changed(path: Path) -> bool:
    """Judge a file without a checksum, as in a folder of an earlier release."""
    if not (saved := path.with_name(RESULT_NAME)).is_file():
        return True
    if path.name not in POINT_TABLES:
        return path.stat().st_mtime > saved.stat().st_mtime + _WRITING_S
    try:
        tracing = load_tracing(saved)
        differing = differing_frames(tracing, import_tracing(path))
    except InputError:
        return True
    # The editor corrects the tracing alone, and leaves the tables behind.
    by_editor = tracing.claimed & (tracing.placed_by is not None)
    return bool((differing & ~by_editor).any())


def changed_files(folder: Path) -> list[str]:
    """Return the names of the result files that are not as vtbundle wrote them."""
    recorded, changed = read_receipt(folder)["files"], []
    for path in result_files(folder):
        stat, own = path.stat(), recorded.get(path.name, [])
        if own[:2] == [stat.st_size, stat.st_mtime_ns]:
            continue
        if own[2:]:  # Copying a folder changes its times, and nothing else.
            differs = own[0] != stat.st_size or own[2] != _checksum(path)
        elif recorded and own[:1] != [stat.st_size]:
            differs = True
        else:
            differs = _seems_changed(path)
        changed += [path.name] * differs
    return changed


def corrected_table(tracing: Path) -> Path | None:
    """Return the table beside a results folder's tracing in which a person has changed points."""
    if tracing.name != RESULT_NAME:
        return None
    changed = changed_files(tracing.parent)
    if not (tables := [tracing.with_name(name) for name in changed if name in POINT_TABLES]):
        return None
    if not differing_frames(load_tracing(tracing), import_tracing(tables[0])).any():
        return None
    if RESULT_NAME in changed:
        raise InputError(
            f"{tables[0]} and {tracing} were both changed. Name the one that you mean."
        )
    return tables[0]
