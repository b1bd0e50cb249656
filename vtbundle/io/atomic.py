"""Write files so that a reader finds the old content or the new, and never a part."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vtbundle.errors import OutputError, first_line


@contextmanager
def _scratch_folder(target: Path) -> Iterator[Path]:
    scratch = target.parent / f".partial-{uuid.uuid4().hex[:12]}"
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
