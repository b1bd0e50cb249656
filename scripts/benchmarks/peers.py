"""Time other methods on the same frames, and score them against people's outlines.

No weights here saw the scored speakers. nnU-Net names no articulators, so the one measure that
fits all is the distance from each place on an outline to the nearest contour of any name.
"""

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import dlib_baseline
import nibabel
import numpy as np
from compare_methods import DRAWN, LEFT_OUT, check_unseen
from contourpy import contour_generator
from matplotlib.path import Path as Polygon
from prepare_usc_timit import SPACING_MM, sound_frames

import vtbundle
from benchmarks import nnunet
from benchmarks.inputs import usc_clip
from benchmarks.nnunet import BETWEEN_FRAMES_MM, DATASET
from benchmarks.timing import print_table
from vtbundle.evaluation.distances import MISS_MM, landmark_errors, samples_along
from vtbundle.geometry import to_segments

NANCY_MM, CLIP_MM = 220 / 480, 200 / 84
REGIONS = {"background": 0, "upper": 1, "lower": 2, "back": 3}


def write_nnunet_data(outlines: Path, raw: Path) -> None:
    """Write the training speakers' clips with people's three outlines, filled."""
    clips = [path for path in sorted(outlines.glob("*.mat")) if not path.name.startswith(LEFT_OUT)]
    affine = np.diag([SPACING_MM, SPACING_MM, BETWEEN_FRAMES_MM, 1])
    for clip in clips:
        drawn = dict(sound_frames(clip))
        frames = vtbundle.read_series(clip.with_suffix(".avi")).frames[list(drawn)]
        pixels = np.indices(frames.shape[1:])[::-1].reshape(2, -1).T
        labels = np.zeros((len(frames), len(pixels)), np.uint8)
        for own, marks in zip(labels, drawn.values(), strict=True):
            for region in (1, 2, 3):
                own[Polygon(marks[f"contour{region}"]).contains_points(pixels)] = region
        volumes = {f"imagesTr/{clip.stem}_0000": frames, f"labelsTr/{clip.stem}": labels}
        for name, volume in volumes.items():
            (path := raw / f"{name}.nii.gz").parent.mkdir(parents=True, exist_ok=True)
            nibabel.Nifti1Image(volume.reshape(frames.shape).T, affine).to_filename(path)
    facts = {"channel_names": {"0": "MR"}, "labels": REGIONS, "numTraining": len(clips)}
    (raw / "dataset.json").write_text(json.dumps(facts | {"file_ending": ".nii.gz"}))


class Found(NamedTuple):
    """What a method made of a scan: each frame's lines, VT if it gives that, and its time."""

    lines: list[list[np.ndarray]]
    tip: np.ndarray | None
    seconds: float


type Method = Callable[[Sequence[vtbundle.Series]], Iterator[Found]]


def _by_tracer(trace: Callable, scans: Sequence[vtbundle.Series]) -> Iterator[Found]:
    for series in scans:
        began, tracing = time.perf_counter(), trace(series)
        spent = time.perf_counter() - began
        lines = [list(own) for own in zip(*tracing.contours.values(), strict=True)]
        yield Found(lines, tracing.landmarks.get("VT"), spent)


def _borders(labels: np.ndarray) -> list[np.ndarray]:
    return [line for k in (1, 2, 3) for line in contour_generator(z=labels == k).lines(0.5)]


def _by_nnunet(command: list[Path], scans: Sequence[vtbundle.Series]) -> Iterator[Found]:
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.npz") for number in range(len(scans))]
        for path, series in zip(paths, scans, strict=True):
            np.savez(path, frames=series.frames, spacing_mm=series.spacing_mm)
        subprocess.run([*command, *paths], check=True, capture_output=True)
        for path in paths:
            with np.load(path) as made:
                yield Found(list(map(_borders, made["labels"])), None, float(made["seconds"]))


def _outline_errors(found: Found, people: vtbundle.Tracing) -> Iterator[float]:
    """Yield the mean distance of each outline that people drew, in each frame."""
    mm = people.spacing_mm[0]
    for frame, lines in enumerate(found.lines):
        gap = np.full((1, 2), np.nan)
        joined = mm * np.concatenate([gap, gap, *(part for line in lines for part in (line, gap))])
        for name in people.contours.keys() & DRAWN:
            if len(places := samples_along(mm * people.contours[name][frame])):
                squared = np.fmin.reduce(to_segments(places, joined)[0], 1)
                yield np.fmin(np.sqrt(squared), MISS_MM).mean()


def _row(title: str, method: Method, sites: list[list[tuple]], clip: vtbundle.Series) -> list[str]:
    *found, timed = method([*(series for site in sites for series, _ in site), clip])
    row, results = [title, f"{len(clip) / timed.seconds:,.0f}"], iter(found)
    pairs = [[(next(results), people) for _, people in site] for site in sites]
    for site in pairs:
        errors = [error for pair in site for error in _outline_errors(*pair)]
        row.append(f"{np.mean(errors):.2f}" if errors else "–")
    if timed.tip is None:
        return [*row, "–"]
    tips = [landmark_errors(own.tip, p.landmarks["VT"], SPACING_MM)[0] for own, p in pairs[0]]
    return [*row, f"{np.sqrt(np.nanmean(np.concatenate(tips) ** 2)):.2f}"]


def _site(labels: list[Path], ending: str, spacing_mm: float) -> list[tuple]:
    scans = [path.with_name(path.name.partition(".")[0] + ending) for path in labels]
    return [
        (
            vtbundle.read_series(scan, spacing_mm=spacing_mm),
            vtbundle.read_tracing(label, scan=scan, spacing_mm=spacing_mm),
        )
        for scan, label in zip(scans, labels, strict=True)
    ]


def peers(data: Path, runs: Path, nnunet_python: Path) -> None:
    command = [nnunet_python, Path(nnunet.__file__), runs / "nnunet"]
    if not any(runs.glob("nnunet/results/*/*/fold_all/checkpoint_final.pth")):
        write_nnunet_data(data / "usc-timit/contours", runs / "nnunet/raw" / DATASET)
        subprocess.run(command, check=True)
    ours = {"`semantic_edge`": "semantic_edge", "`flatnet`": "flatnet"}
    for run in (*ours.values(), "dlib"):
        check_unseen(runs / run)
    methods = {"`vocal_tract`": partial(_by_tracer, vtbundle.Tracer())}  # It saw no real scan.
    methods |= {title: partial(_by_tracer, vtbundle.Tracer(runs / r)) for title, r in ours.items()}
    methods["dlib"] = partial(_by_tracer, dlib_baseline.load(runs / "dlib"))
    methods["nnU-Net v2"] = partial(_by_nnunet, command)
    usc = [path for name in LEFT_OUT for path in sorted(runs.glob(f"references/{name}/*.npz"))]
    sites = [_site(usc, ".avi", SPACING_MM), _site([*data.glob("nancy/*.zip")], ".png", NANCY_MM)]
    clip = vtbundle.read_series(usc_clip(data), spacing_mm=CLIP_MM)
    header = ["Method", "Frames/s", "USC outlines", "Nancy outlines", "USC VT RMSE"]
    print_table(header, (_row(*method, sites, clip) for method in methods.items()))
