"""Measure the speed and memory of tracing and training, each in a process of its own.

CLIP is any real scan. The documented figures use sub001_2drt_01_vcv1_r1_video.mp4 from the USC
75-speaker data set (Lim et al. 2021). Runs on Linux and macOS.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

BUNDLES = Path(__file__).resolve().parents[1] / "bundles"

# Start-up is over once the model is loaded. Nothing is traced beforehand to warm it.
FILE_TO_FILES = """
import sys, time, vtbundle
tracer, write_results = vtbundle.Tracer(sys.argv[3]), vtbundle.write_results
began = time.perf_counter()
series = vtbundle.read_series(sys.argv[1])
read = time.perf_counter()
tracing = tracer.trace(series)
traced = time.perf_counter()
write_results(series, tracing, sys.argv[2])
print(len(series), read - began, traced - read, time.perf_counter() - traced)
"""

# From logits to ordered contours, on one core, with the maps that the network really gives.
GREEDY_TRACER = """
import sys, time, torch, vtbundle
torch.set_num_threads(1)
tracer, series = vtbundle.Tracer("semantic_edge"), vtbundle.read_series(sys.argv[1])
decoding, spent = tracer.pipeline.inferer.decoding, []
def timed(batch):
    began = time.perf_counter()
    decoded = decoding(batch)
    spent.append(time.perf_counter() - began)
    return decoded
tracer.pipeline.inferer.decoding = timed
print(tracer.trace(series.frames[:1000]).traced.sum() / sum(spent))
"""


def measure(*arguments: str | Path) -> tuple[float, float, str]:
    """Run Python, and return its seconds, its peak memory in GB and what it printed."""
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        log.seek(0)
        if status:
            raise SystemExit(log.read())
        return (
            seconds,
            usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
            log.read(),
        )


def median_run(repeats: int, *arguments: str | Path) -> tuple[float, float, str]:
    return sorted(measure(*arguments) for _ in range(repeats))[repeats // 2]


def bundle_run(bundle: str, action: str, config: str) -> Sequence[str | Path]:
    paths = (
        "--config_file",
        BUNDLES / bundle / "configs" / config,
        "--bundle_root",
        BUNDLES / bundle,
    )
    return ("-m", "monai.bundle", "run", action, *paths)


def tracing(bundle: str, clip: Path, out: Path, repeats: int) -> None:
    _, memory, log = median_run(repeats, "-c", FILE_TO_FILES, clip, out / "python", bundle)
    frames, *stages = map(float, log.split()[-4:])
    print(f"{clip.name}: {frames:.0f} frames")
    print(f"  file to files, after start-up: {frames / sum(stages):.0f} frames/s, {memory:.2f} GB")
    print("    read {:.2f} s, trace {:.2f} s, write {:.2f} s".format(*stages))
    inference = (
        *bundle_run(bundle, "inference", "inference.yaml"),
        "--dataset_dir",
        clip,
        "--output_dir",
    )
    commands = {
        "vtbundle trace": ("-m", "vtbundle", "trace", clip, "--bundle", bundle, "-o"),
        "monai.bundle run": inference,
    }
    for name, command in commands.items():
        # A new folder each time, because finished inputs are skipped.
        runs = sorted(measure(*command, tempfile.mkdtemp(dir=out)) for _ in range(repeats))
        seconds, memory, _ = runs[repeats // 2]
        print(f"  whole command, {name}: {seconds:.1f} s, {memory:.2f} GB")
    if bundle == "semantic_edge":
        rate = float(median_run(repeats, "-c", GREEDY_TRACER, clip)[2].split()[-1])
        print(f"  greedy tracer alone, on one core: {rate:.0f} frames/s")


def training(bundle: str, out: Path) -> None:
    _, memory, log = measure(
        *bundle_run(bundle, "training", "train.yaml"), "--epochs", "3", "--output_dir", out
    )
    rate = statistics.median(map(float, re.findall(r"images_per_s: ([\d.]+)", log)))
    print(f"training, once its scans are simulated: {rate:.0f} images/s, {memory:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", metavar="CLIP", nargs="*", type=Path)
    parser.add_argument("--bundle", default="vocal_tract", help="a shipped bundle's name")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--no-training", action="store_true")
    args = parser.parse_args()
    print(
        f"{os.cpu_count()} cores; vtbundle --help: {measure('-m', 'vtbundle', '--help')[0]:.2f} s"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for clip in args.clips:
            tracing(args.bundle, clip, Path(scratch), args.repeats)
        if not args.no_training:
            training(args.bundle, Path(scratch, "run"))


if __name__ == "__main__":
    main()
