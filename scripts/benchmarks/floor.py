"""Set tracing in memory against the bare engine, and that against the CPU's arithmetic."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

import vtbundle
from benchmarks.inputs import FPS, Input
from benchmarks.timing import print_table, seconds
from vtbundle.cpu import core_pool


def _rate(work: Callable[[], Any], calls: int, repeats: int) -> float:
    """Return the calls a second, with every core making them."""
    with core_pool() as pool:
        return calls / seconds(lambda: list(pool.map(lambda _: work(), range(calls))), repeats)


def floor(clip: Input, repeats: int) -> None:
    tracer, frames = vtbundle.Tracer(device="cpu"), clip.scans[0]
    exact, pipeline = vtbundle.Tracer(device="cpu", precision="float32"), tracer.pipeline
    views, matrix = torch.rand(16, 1, 96, 96), torch.rand(1024, 1024)
    with FlopCounterMode(display=False) as counter:
        pipeline.network(views)
    flop = counter.get_total_flops() / len(views)
    flops = 2 * len(matrix) ** 3 * _rate(lambda: (matrix @ matrix).shape, 64, repeats)

    def in_memory(own: vtbundle.Tracer) -> float:
        return len(frames) / seconds(lambda: own.trace(frames, fps=FPS), repeats)

    rates = {
        f"Floor in float32: {flop / 1e9:.2f} GFLOP at {flops / 1e9:.0f} GFLOP/s": flops / flop,
        "Bare engine, float32": 16 * _rate(lambda: exact.pipeline.engine(views), 200, repeats),
        "Bare engine, int8": 16 * _rate(lambda: pipeline.engine(views), 200, repeats),
        "`Tracer` in memory, float32": in_memory(exact),
        "`Tracer` in memory, int8": in_memory(tracer),
    }
    print_table(["", "Frames/s"], ([title, f"{rate:,.0f}"] for title, rate in rates.items()))
    times = [seconds(lambda one=one: tracer.trace(one)) for one in frames[::16]]
    median, slow = 1000 * np.quantile(times, [0.5, 0.95])
    print(f"One frame on a warm Tracer: {median:.1f} ms, and {slow:.1f} ms at the 95th centile\n")
