"""The files in a zip archive, read where they are, so that no patient's images are left in /tmp."""

import os
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO

from vtbundle.errors import InputError, first_line

MAX_BYTES = 2**34
MAX_MEMBER_BYTES = 2**32
MAX_MEMBERS = 500_000


@lru_cache(maxsize=1)
def _kept_open(path: Path, changed: int, process: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def _opened(path: Path) -> zipfile.ZipFile:
    # Forked processes would share the position in an inherited file.
    return _kept_open(path, path.stat().st_mtime_ns, os.getpid())


@dataclass(frozen=True)
class Member:
    """One file of an archive. Its path there may hold a patient's name, so it goes by a number."""

    archive: Path
    inner: PurePosixPath
    number: int
    size: int

    def __str__(self) -> str:
        return f"{self.archive}, file {self.number + 1}"

    @property
    def name(self) -> str:
        """The file's name without its folders."""
        return self.inner.name

    @property
    def suffix(self) -> str:
        """The file's extension."""
        return self.inner.suffix

    def open(self, mode: str = "rb") -> IO[bytes]:
        """Return the file, to read bytes from."""
        archive = _opened(self.archive)
        return archive.open(archive.infolist()[self.number])


def members(path: Path) -> list[Member]:
    """Return the files of an archive, without hidden ones."""
    try:
        entries = _opened(path).infolist()
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is no readable zip file ({first_line(error)}). Copy it again."
        ) from None
    sizes = [entry.file_size for entry in entries] or [0]
    if sum(sizes) > MAX_BYTES or max(sizes) > MAX_MEMBER_BYTES or len(sizes) > MAX_MEMBERS:
        raise InputError(f"{path} is too large to read in place. Unpack it, and give the folder.")
    if any(entry.flag_bits & 1 for entry in entries):
        raise InputError(f"{path} is encrypted. Unpack it, and give the folder.")
    files = (
        Member(path, PurePosixPath(e.filename), i, e.file_size)
        for i, e in enumerate(entries)
        if not e.is_dir()
    )
    return [file for file in files if not file.name.startswith(".")]
