"""Tie a child process to its parent, so that it ends however the parent does.

The parent holds the child's standard input open and never writes to it. The system closes that
pipe even when the parent is killed outright.
"""

import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Thread
from typing import Any


@contextmanager
def tied_child(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen]:
    """Start a program that calls `when_parent_ends`. It has ended when the block is left."""
    child = subprocess.Popen(command, stdin=subprocess.PIPE, **options)
    try:
        yield child
    finally:
        child.communicate()


def when_parent_ends(stop: Callable[[], object]) -> None:
    """In a `tied_child`, call `stop` once the parent is gone or has given up waiting."""

    def watch() -> None:
        os.read(0, 1)
        stop()

    Thread(target=watch, daemon=True).start()
