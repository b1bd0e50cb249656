"""Get the most out of a few CPU cores."""

import ctypes
import os
import platform
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_pool_size = 0


def keep_freed_memory() -> None:
    """Have glibc reuse blocks of a batch's size in this process, not hand them back each time.

    Faulting the same pages in again takes a fifth of the time of training and of tracing.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 << 20)


def confine_worker(workers: int) -> None:
    """Give one of so many forked processes its share of the cores. Torch must keep to one there."""
    global _pool_size
    # Unless the user has set a limit, a batch's last scans use the cores that have gone idle.
    spare = 1 if "OMP_NUM_THREADS" in os.environ else 2
    _pool_size = spare * torch.get_num_threads() // workers
    os.environ["OMP_NUM_THREADS"] = str(_pool_size)
    torch.set_num_threads(1)


@contextmanager
def core_pool() -> Iterator[ThreadPoolExecutor]:
    """Yield a pool with as many workers as torch has threads, in each of which torch uses one.

    A small network gains little from splitting each operation over cores, and leaves them idle
    while Python prepares the next.
    """
    threads = torch.get_num_threads()

    def confine() -> None:
        torch.get_num_threads()  # Torch sets a thread up on first use, which would undo the limit.
        torch.set_num_threads(1)

    try:
        with ThreadPoolExecutor(_pool_size or threads, initializer=confine) as pool:
            yield pool
    finally:
        torch.set_num_threads(threads)  # The workers also changed the default for new threads.
