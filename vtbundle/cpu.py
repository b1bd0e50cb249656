"""Get the most out of a few CPU cores."""

import ctypes
import platform
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

T = TypeVar("T")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Have glibc reuse blocks of a batch's size in this process, not hand them back each time.

    Faulting the same pages in again takes a fifth of the time of training and of tracing.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 << 20)


def _limit_torch(threads: int) -> None:
    torch.get_num_threads()  # Torch sets a thread up on first use, which would undo the limit.
    torch.set_num_threads(threads)


@contextmanager
def core_pool() -> Iterator[ThreadPoolExecutor]:
    """Yield a pool with as many workers as torch has threads, in each of which torch uses one.

    A small network gains little from splitting each operation over cores, and leaves them idle
    while Python prepares the next.
    """
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(threads, initializer=_limit_torch, initargs=(1,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(threads)  # The workers also changed the default for new threads.


def overlapped(function: Callable[[Any], T], items: Sequence[Any]) -> Generator[T, None, None]:
    """Yield `function(item)` in order, with the next item under way if there is a core for it.

    One scan is then read or written, which mostly takes the GIL, while another is in the network.
    """
    if (threads := torch.get_num_threads()) == 1 or len(items) < 2:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(2, initializer=_limit_torch, initargs=(threads,))
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
