"""Time calls and processes, and print the figures as Markdown."""

import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Run(NamedTuple):
    seconds: float
    peak_gb: float
    printed: str


def seconds(action: Callable[[], Any], repeats: int = 1) -> float:
    """Return the median time of a call."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def watched(*arguments: Any) -> subprocess.Popen:
    """Start Python. At its end, stderr gets its seconds and the peak GB of its largest process."""
    # A child starts with its parent's peak memory, so a small process stands in between.
    command = [sys.executable, __file__, sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def python(*arguments: Any) -> Run:
    """Run Python in a fresh process."""
    printed, figures = (process := watched(*arguments)).communicate()
    if process.returncode:
        raise SystemExit(printed + figures)
    return Run(*map(float, figures.split()), printed)


def median_run(repeats: int, *arguments: Any) -> Run:
    """Run Python with a new output folder as its last argument, and return the median run."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(python(*arguments, folder))
    return sorted(runs)[repeats // 2]


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print each row as soon as it is measured."""
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


if __name__ == "__main__":
    began, child = time.perf_counter(), subprocess.Popen(sys.argv[1:], stderr=subprocess.STDOUT)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    child.wait()
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    peak_gb = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(time.perf_counter() - began, peak_gb, file=sys.stderr)
    sys.exit(child.returncode)
