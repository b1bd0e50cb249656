"""Count a bundle's closures against people's outlines, and measure how well people repeat theirs.

DATA is what prepare_usc_timit.py writes with --as-drawn, of speakers that the bundle has not seen.
"""

import argparse
from collections import Counter, defaultdict
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import affine_transform, gaussian_filter
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

import vtbundle
from vtbundle.contours.foreign import without_padding
from vtbundle.contours.proximity import approach, as_complex
from vtbundle.datasets.traced import labels_by_speaker
from vtbundle.evaluation.distances import contour_errors
from vtbundle.evaluation.tables import as_text
from vtbundle.geometry import apply_affine, similarity
from vtbundle.io.tracing_folder import read_label
from vtbundle.measures.events import runs

PAIRS = (("lower_lip", "upper_lip"), ("tongue", "palate"), ("velum", "pharynx"))
COMPARED = ("upper_lip", "palate", "velum", "lower_lip", "tongue", "pharynx")
BEST_SHARE = 0.25


class Clip(NamedTuple):
    series: vtbundle.Series
    drawn: vtbundle.Tracing
    found: vtbundle.Tracing


def gaps_px(tracing: vtbundle.Tracing, pair: tuple[str, str]) -> np.ndarray:
    return approach(*(as_complex(without_padding(tracing.contours[name])) for name in pair)).gap


def count_closures(clips: list[Clip]) -> None:
    """People leave up to a pixel in a closure. One of theirs is found if it is met anywhere."""
    table = [
        ["pair", "drawn", "found", "invented", "closed frames", "found", "open frames", "invented"]
    ]
    for pair in PAIRS:
        counts: Counter[int] = Counter()
        for clip in clips:
            drawn, found = gaps_px(clip.drawn, pair), gaps_px(clip.found, pair) < 0.02
            closed, apart = drawn < 1, drawn >= 1
            met = [found[start:stop].any() for start, stop in runs(closed)]
            extra = [apart[start:stop].all() for start, stop in runs(found)]
            figures = (len(met), sum(met), sum(extra))
            frames = (closed, closed & found, apart, apart & found)
            counts.update(dict(enumerate([*figures, *map(np.sum, frames)])))
        table.append([" to ".join(pair), *(str(counts[i]) for i in range(7))])
    print(f"Closures\n{as_text(table)}")


def _levelled(frames: np.ndarray) -> np.ndarray:
    frames = gaussian_filter(np.sqrt(frames.astype(float)), 0.7, axes=(1, 2))
    return frames / (frames.mean((1, 2), keepdims=True) + 1e-9)


def _moved(image: np.ndarray, affine: np.ndarray) -> np.ndarray:
    return affine_transform(image.T, np.linalg.inv(affine), order=1, mode="nearest").T[4:-4, 4:-4]


def alike_frames(a: Clip, b: Clip) -> tuple[np.ndarray, np.ndarray]:
    """Return the rigid move from clip b to clip a, and rows of (difference, frame, frame)."""
    first, second = (_levelled(clip.series.frames[clip.drawn.traced]) for clip in (a, b))
    target, source = first.mean(0)[4:-4, 4:-4], second.mean(0)
    best = minimize(
        lambda move: ((_moved(source, similarity(1, move[0], move[1:])) - target) ** 2).mean(),
        np.zeros(3),
        method="Powell",
    ).x
    move = similarity(1, best[0], best[1:])
    moved = np.stack([_moved(frame, move).ravel() for frame in second])
    apart = cdist(first[:, 4:-4, 4:-4].reshape(len(first), -1), moved)
    own, others = (np.flatnonzero(clip.drawn.traced) for clip in (a, b))
    return move, np.c_[apart.min(1), own, others[apart.argmin(1)]]


def distances(a: vtbundle.Tracing, i: int, b: vtbundle.Tracing, j: int, move: np.ndarray) -> list:
    size, result = np.array(a.spacing_mm), []
    for name in COMPARED:
        lines = [a.contours[name][i], apply_affine(move, b.contours[name][j])]
        lines = [line + 0 * other for line, other in zip(lines, lines[::-1], strict=True)]
        errors = contour_errors(*lines, size)
        result.append(errors[0].mean_mm if errors else np.nan)
    tips = a.landmarks["VT"][i] - apply_affine(move, b.landmarks["VT"][[j]])[0]
    return [*result, np.hypot(*(tips * size))]


def measure_variation(speakers: dict[str, list[Clip]]) -> None:
    """Compare tracings of frames from two clips that look most alike, within each pair of clips."""
    rows = defaultdict(list)
    for a, b in (pair for clips in speakers.values() for pair in permutations(clips, 2)):
        move, pairs = alike_frames(a, b)
        for _, i, j in pairs[pairs[:, 0] <= np.quantile(pairs[:, 0], BEST_SHARE)].astype(int):
            rows["people to people"].append(distances(a.drawn, i, b.drawn, j, move))
            rows["bundle to bundle"].append(distances(a.found, i, b.found, j, move))
            rows["bundle to people"].append(distances(a.found, i, a.drawn, i, np.eye(3)))
    table = [["mm", *COMPARED, "mean", "VT RMSE"]]
    for title, own in rows.items():
        contours, tips = np.nanmean(np.array(own)[:, :-1], 0), np.array(own)[:, -1]
        figures = (*contours, contours.mean(), np.sqrt(np.nanmean(tips**2)))
        table.append([title, *(f"{figure:.2f}" for figure in figures)])
    print(f"\n{len(own)} pairs of frames that look alike\n{as_text(table)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--bundle", required=True, help="a vocal_tract run")
    parser.add_argument("--speakers", metavar="NAME", nargs="+", required=True)
    args = parser.parse_args()
    tracer, labels = vtbundle.Tracer(args.bundle), labels_by_speaker(args.data)
    speakers = {
        name: [Clip(s, drawn, tracer.trace(s)) for s, drawn in map(read_label, labels[name])]
        for name in args.speakers
    }
    count_closures([clip for clips in speakers.values() for clip in clips])
    measure_variation(speakers)


if __name__ == "__main__":
    main()
