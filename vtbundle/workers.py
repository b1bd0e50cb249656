"""Trace a batch on this machine, with several scans at a time where that pays.

Reading, measuring and writing mostly hold the GIL, so it takes processes to overlap them with
another scan's time in the network. Forked ones share the loaded model. Each has a pipe of its
own, since the library's pools end every worker, in the middle of its writing, when one is killed.
"""

import logging
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import torch

from vtbundle.batch import Item, Job, Outcome
from vtbundle.cpu import confine_worker
from vtbundle.pipeline import Pipeline

_MOST_WORKERS, _BYTES_EACH = 8, 3 * 2**30
_log = logging.getLogger(__name__)


def _worker_count(pipeline: Pipeline, scans: int) -> int:
    if sys.platform != "linux" or torch.device(pipeline.device).type != "cpu":
        return 1  # Neither other systems nor CUDA survive a fork.
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(torch.get_num_threads(), scans // 2, memory // _BYTES_EACH, _MOST_WORKERS)


def _serve(run: Callable[[int], Outcome], link: Connection, others: list, workers: int) -> None:
    """Trace each scan whose number comes, until the parent ends this process or is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # That removes half-written files.
    for other in others:
        other.close()
    confine_worker(workers)
    with suppress(EOFError, ConnectionError):
        while True:
            number = link.recv()
            link.send((number, run(number)))


def _by_workers(
    run: Callable[[int], Outcome], scans: int, workers: int
) -> Generator[tuple[int, Outcome]]:
    """Yield the number and outcome of each scan as it ends. After a failure, none is begun."""
    forking, waiting = multiprocessing.get_context("fork"), list(range(scans))[::-1]
    busy: list[Connection] = []
    with ExitStack() as ending:
        try:
            for _ in range(workers):
                link, far = forking.Pipe()
                ending.callback(link.close)
                with far:
                    worker = forking.Process(
                        target=_serve, args=(run, far, [link, *busy], workers), daemon=True
                    )
                    worker.start()
                ending.callback(worker.join)
                ending.callback(worker.terminate)
                link.send(waiting.pop())
                busy.append(link)
        except OSError, AssertionError:  # The latter is for a daemon, which may not fork.
            waiting.clear()
        while busy:
            ready: Any = wait(busy)[0]
            busy.remove(ready)
            try:
                ended = ready.recv()
            except EOFError, OSError:
                _log.warning("A worker has failed, so the other scans are traced one by one.")
                waiting.clear()
                continue
            if waiting:
                with suppress(OSError):  # A worker that is gone shows when it is next read.
                    ready.send(waiting.pop())
                busy.append(ready)
            yield ended


def trace_here(
    job: Job, pipeline: Pipeline, items: Sequence[Item]
) -> Generator[tuple[Item, Outcome]]:
    """Yield each scan's outcome, in order."""

    def run(number: int) -> Outcome:
        return job.run(pipeline, items[number], progress=False)

    workers, done = _worker_count(pipeline, len(items)), dict[int, Outcome]()
    with closing(_by_workers(run, len(items), workers if workers > 1 else 0)) as coming:
        for number, item in enumerate(items):
            while number not in done and (ended := next(coming, None)):
                done.update([ended])
            yield item, done.pop(number) if number in done else job.run(pipeline, item)
