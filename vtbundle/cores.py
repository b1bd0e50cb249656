"""Share out work on long arrays among the cores. NumPy lets go of the GIL for it."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

_FRAMES = 1024  # In smaller parts, the threads would mostly wait for each other.
_MOST_THREADS = 4


def _threads() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min((limit.isdigit() and int(limit)) or os.cpu_count() or 1, _MOST_THREADS)


def on_cores[T](function: Callable[..., T], *arguments: Iterable, frames: int) -> list[T]:
    """Return what `map` gives. For work on so many `frames` that it pays, it uses threads."""
    if frames <= _FRAMES:
        return list(map(function, *arguments, strict=False))
    with ThreadPoolExecutor(_threads()) as pool:
        return list(pool.map(function, *arguments))


def by_frames(function: Callable[..., Any], *arrays: np.ndarray) -> Any:
    """Return `function(*arrays)` for one that treats each frame alone, worked out in parts.

    It returns an array over the frames, or a named tuple of them.
    """
    if (frames := len(arrays[0])) <= _FRAMES:
        return function(*arrays)
    count = 2 * -(-frames // (2 * _FRAMES))
    parts = on_cores(function, *(np.array_split(own, count) for own in arrays), frames=frames)
    if isinstance(parts[0], tuple):
        return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
    return np.concatenate(parts)
