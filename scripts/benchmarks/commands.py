"""Time the Python interface by stage, both whole commands, and training."""

import re
import statistics
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.inputs import FPS, Input, as_arrays
from benchmarks.timing import ROOT, median_run, print_table, python

BUNDLE = ROOT / "bundles/vocal_tract"

# Start-up is over once the model is loaded. Nothing is traced beforehand to warm it.
BY_STAGE = """
import sys, time
from pathlib import Path
spent = [-time.perf_counter(), 0, 0, 0]
from vtbundle import Tracer, read_series, write_results
def timed(stage, action, *arguments, **options):
    spent[stage] -= time.perf_counter()
    result = action(*arguments, **options)
    spent[stage] += time.perf_counter()
    return result
tracer = Tracer()
spent[0] += time.perf_counter()
folder, fps, out = sys.argv[1:]
for path in Path(folder).iterdir():
    series = timed(1, read_series, path, fps=float(fps))
    timed(3, write_results, series, timed(2, tracer.trace, series), Path(out, path.stem))
print(*spent)
"""


def _bundle_run(action: str, config: str) -> Sequence[str | Path]:
    places = "--config_file", BUNDLE / "configs" / config, "--bundle_root", BUNDLE
    return ("-m", "monai.bundle", "run", action, *places)


def _row(given: Input, repeats: int) -> list[str]:
    repeats = repeats if given.frames < 10_000 else 1
    staged = median_run(repeats, "-c", BY_STAGE, given.folder, FPS)
    start_up, *stages = map(float, staged.printed.split()[-4:])
    inference = (*_bundle_run("inference", "inference.yaml"), "--fps", FPS)
    commands = (
        median_run(repeats, "-m", "vtbundle", "trace", given.folder, "--fps", FPS, "-o"),
        median_run(repeats, *inference, "--dataset_dir", given.folder, "--output_dir"),
    )
    return [
        given.title,
        f"{start_up:.1f}",
        *(f"{stage:.2f}" for stage in stages),
        f"{given.frames / sum(stages):,.0f}",
        *(f"{run.seconds:.1f}" for run in commands),
        f"{max(run.peak_gb for run in (staged, *commands)):.2f}",
    ]


def commands(inputs: list[Input], scratch: Path, repeats: int) -> None:
    print(f"vtbundle --help: {python('-m', 'vtbundle', '--help').seconds:.2f} s\n")
    tenfold = as_arrays("32,160 × 84²", scratch / "long", [np.tile(inputs[1].scans[0], (10, 1, 1))])
    header = ["Input", "Start-up", "Read", "Trace", "Write", "Frames/s"]
    header += ["`vtbundle trace`", "`monai.bundle run`", "Peak GB"]
    print_table(header, (_row(given, repeats) for given in (*inputs, tenfold)))


def training() -> None:
    run = median_run(1, *_bundle_run("training", "train.yaml"), "--epochs", 3, "--output_dir")
    rate = statistics.median(map(float, re.findall(r"images_per_s: ([\d.]+)", run.printed)))
    print(f"Training, once its scans are simulated: {rate:.0f} images/s, {run.peak_gb:.2f} GB\n")
