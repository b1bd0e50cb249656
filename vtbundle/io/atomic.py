"""Write files so that a reader finds the old content or the new, and never a part."""

import os
import platform
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from vtbundle.errors import OutputError, first_line

_SCRATCH = re.compile(r"\.partial-(?:(?P<host>[0-9a-f]{8})-(?P<process>\d{1,9})-)?[0-9a-f]+")
_LONGEST_WRITE_S = 24 * 3600


def _host() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def _is_abandoned(scratch: Path) -> bool:
    """Whether the process that wrote there is gone. Of another machine's, only time can tell."""
    if not (name := _SCRATCH.fullmatch(scratch.name)):
        return False
    if name["host"] == _host() and os.name == "posix":
        try:
            os.kill(int(name["process"]), 0)
        except ProcessLookupError:
            return True
    return not name["host"] or time.time() - scratch.stat().st_mtime > _LONGEST_WRITE_S


def remove_abandoned(folder: Path) -> None:
    """Remove what killed runs left half written in a folder."""
    for scratch in folder.glob(".partial-*"):
        with suppress(OSError):
            if _is_abandoned(scratch):
                shutil.rmtree(scratch)


_remove_abandoned_once = lru_cache(1024)(remove_abandoned)  # A corpus has one folder for all scans.


@contextmanager
def _scratch_folder(target: Path) -> Iterator[Path]:
    scratch = target.parent / f".partial-{_host()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"
    _remove_abandoned_once(target.parent)
    try:
        scratch.mkdir(parents=True)
        yield scratch
    except OSError as error:
        raise OutputError(
            f"{target} cannot be written: {first_line(error)}. Choose another place for the output."
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    with _scratch_folder(path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder whose files move into `folder` if the block succeeds. Other files stay."""
    folder = folder.absolute()
    with _scratch_folder(folder) as scratch:
        yield scratch
        if folder.exists():
            for file in list(scratch.iterdir()):
                file.replace(folder / file.name)
        else:
            scratch.rename(folder)
