"""Silence libraries' warnings. Those of pydicom quote a patient's tags."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

_lock, _silence, _inside = Lock(), ExitStack(), 0


@contextmanager
def no_warnings() -> Iterator[None]:
    """Show no warning until the last thread has left. `catch_warnings` ends with the first."""
    global _inside
    with _lock:
        if (_inside := _inside + 1) == 1:
            _silence.enter_context(warnings.catch_warnings(action="ignore"))
    try:
        yield
    finally:
        with _lock:
            if (_inside := _inside - 1) == 0:
                _silence.close()
