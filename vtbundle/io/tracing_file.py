"""The tracing file: a NumPy `.npz` archive of plain arrays and one JSON header."""

import json
import zipfile
from pathlib import Path

import numpy as np

from vtbundle.errors import InputError, first_line
from vtbundle.io.atomic import atomic_file
from vtbundle.tracing import BY_FRAME, NAMED_GROUPS, Tracing

FORMAT = "vtbundle.tracing"
FORMAT_VERSION = 4  # Earlier versions only lack members.
MAX_BYTES = 2**32

_SERIES = ("time_s", *BY_FRAME)
_FIELDS = ("frame_count", "frame_shape", "spacing_mm", "provenance")


class LaterFormatError(InputError):
    """A later vtbundle wrote the file."""


def save_tracing(tracing: Tracing, path: str | Path) -> None:
    """Write the whole tracing to one file, atomically."""
    header = {"format": FORMAT, "version": FORMAT_VERSION}
    header |= {name: getattr(tracing, name) for name in _FIELDS}
    arrays = {
        f"{g}/{name}": array for g in NAMED_GROUPS for name, array in getattr(tracing, g).items()
    }
    arrays |= {name: array for name in _SERIES if (array := getattr(tracing, name)) is not None}
    with atomic_file(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez(file, header=json.dumps(header, default=str), **arrays)


def _read(path: str | Path) -> Tracing:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError("It unpacks to over 4 GiB. Split the scan and its tracing.")
    with np.load(path, allow_pickle=False) as stored:
        header = json.loads(str(stored["header"]))
        if header["format"] != FORMAT:
            raise ValueError("another format")
        if header["version"] > FORMAT_VERSION:
            raise LaterFormatError(f"It has format version {header['version']}. Upgrade vtbundle.")
        fields = {name: header[name] for name in _FIELDS}
        for group in NAMED_GROUPS:
            keys = [key for key in stored if key.startswith(f"{group}/")]
            fields[group] = {key.removeprefix(f"{group}/"): stored[key] for key in keys}
        tracing = Tracing(**{name: stored.get(name) for name in _SERIES}, **fields)
    is_unchecked = header["version"] < 4 and tracing.provenance.get("origin") == "model"
    return tracing.as_the_models() if is_unchecked else tracing


def load_tracing(path: str | Path) -> Tracing:
    """Return the tracing in a file that `save_tracing` or `vtbundle trace` wrote."""
    try:
        return _read(path)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except Exception as error:  # zipfile, zlib, json and numpy each have their own.
        raise InputError(
            f"{path} is no readable tracing file ({first_line(error)}). "
            "Give a tracing.npz that vtbundle wrote."
        ) from error
