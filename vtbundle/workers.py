"""Trace a batch on this machine, with several scans at a time where that pays.

Reading, measuring and writing mostly hold the GIL, so it takes processes to overlap them with
another scan's time in the network. Forked ones share the loaded model.
"""

import logging
import os
import sys
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import torch
from torch.utils.data import DataLoader

from vtbundle.batch import Item, Job, Outcome
from vtbundle.cpu import set_pool_size
from vtbundle.pipeline import Pipeline

_MOST_WORKERS, _BYTES_EACH = 8, 3 * 2**30
_log = logging.getLogger(__name__)


def _worker_count(pipeline: Pipeline, scans: int) -> int:
    if sys.platform != "linux" or torch.device(pipeline.device).type != "cpu":
        return 1  # Neither other systems nor CUDA survive a fork.
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(torch.get_num_threads(), scans // 2, memory // _BYTES_EACH, _MOST_WORKERS)


def _by_workers(
    job: Job, pipeline: Pipeline, items: Sequence[Item], workers: int
) -> Iterator[tuple[int, Outcome]]:
    """Yield the number and outcome of each scan as it ends, until a worker fails."""

    def run(number: Any) -> tuple[int, Outcome]:
        return number, job.run(pipeline, items[number], progress=False)

    share = 2 * torch.get_num_threads() // workers  # The last scans use the idle cores.
    try:
        yield from DataLoader(
            range(len(items)),  # type: ignore[arg-type]
            batch_size=None,
            num_workers=workers,
            collate_fn=run,
            worker_init_fn=lambda _: set_pool_size(share),
            multiprocessing_context="fork",
            prefetch_factor=1,
            in_order=False,  # Or one long scan would hold up every worker.
        )
    except RuntimeError:
        _log.warning("A worker has failed, so the other scans are traced one by one.")


def trace_here(
    job: Job, pipeline: Pipeline, items: Sequence[Item]
) -> Generator[tuple[Item, Outcome], None, None]:
    """Yield each scan's outcome, in order."""
    workers, done = _worker_count(pipeline, len(items)), dict[int, Outcome]()
    coming = _by_workers(job, pipeline, items, workers) if workers > 1 else iter(())
    for number, item in enumerate(items):
        while number not in done and (ended := next(coming, None)):
            done.update([ended])
        yield item, done.pop(number) if number in done else job.run(pipeline, item)
