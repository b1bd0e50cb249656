"""Check a bundle's confidence against its error, and measure its jitter.

DATA is a training folder that the bundle has not seen. Each of some labelled frames is traced as it
is and again with noise, with blur, and with a dark patch, since clean scans give few large errors.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

import vtbundle
from vtbundle.datasets.labels import Item
from vtbundle.datasets.traced import labels_by_speaker, read_speakers
from vtbundle.evaluation.scores import STRUCTURES, score_tracing
from vtbundle.io.tracing_folder import scan_beside

BANDS = (0, 0.6, 0.75, 0.85, 0.9, 0.93, 1)


def spoiled(item: Item, rng: np.random.Generator) -> Iterator[np.ndarray]:
    image, mm = item["image"].astype(np.float32), np.mean(item["spacing_mm"])
    yield image
    noise = rng.normal(0, rng.uniform(0, 1.6) * image.mean(), (2, *image.shape))
    yield np.hypot(image + noise[0], noise[1])
    yield gaussian_filter(image, rng.uniform(0, 7) / mm)
    x, y = rng.choice(item["points"][np.isfinite(item["points"][:, 0])])
    rows, columns = np.indices(image.shape)
    yield image * (1 - np.exp(-((np.hypot(columns - x, rows - y) * mm / rng.uniform(10, 40)) ** 4)))


def print_bands(title: str, confidence: np.ndarray, error: np.ndarray) -> None:
    print(f"\n{title}\nconfidence    count  median mm  over 5 mm")
    for low, high in zip(BANDS, BANDS[1:], strict=False):
        if len(own := error[(confidence > low) & (confidence <= high)]):
            figures = f"{len(own):6} {np.median(own):10.1f} {np.mean(own > 5):10.0%}"
            print(f"{low:.2f} to {high:.2f} {figures}")


def check_confidence(tracer: vtbundle.Tracer, items: list[Item], landmarks: list[str]) -> None:
    rng, contours, points, frames = np.random.default_rng(0), [], [], []
    for item in items:
        label = item["tracing"].of_frame(item["frame"])
        for kind, image in enumerate(spoiled(item, rng)):
            try:
                found = tracer.trace(image, spacing_mm=item["spacing_mm"])
            except vtbundle.VtbundleError:
                continue
            rows = score_tracing(found, label, item["spacing_mm"], [*found.contours, *landmarks])
            errors = []
            for row in rows[~rows["missed"]]:
                if (name := STRUCTURES[row["structure"]]) in found.contours:
                    contours.append((found.contour_confidence[name][0], row["mean_mm"]))
                    errors.append(row["mean_mm"])
                else:
                    points.append((found.confidence[name][0], row["distance_mm"]))
            frames.append((kind == 0, found.doubtful[0], np.mean(errors) > 3))
    print_bands("Contours", *np.transpose(contours))
    print_bands(f"Landmarks: {', '.join(landmarks)}", *np.transpose(points))
    clean, flagged, bad = np.transpose(frames)
    print(f"\nOf {4 * len(items)} images, {4 * len(items) - len(frames)} were refused. Flagged:")
    for title, chosen in (("clean frames", clean), ("frames with a mean error over 3 mm", bad)):
        print(f"  {flagged[chosen].sum()} of {chosen.sum()} {title}")


def check_jitter(tracer: vtbundle.Tracer, labels: list[Path]) -> None:
    steps: dict[str, list[np.ndarray]] = {"labels": [], "frame by frame": [], "steadied": []}
    for path in labels:
        label = vtbundle.load_tracing(path)
        series = vtbundle.read_series(scan_beside(path), spacing_mm=label.spacing_mm, sequence=True)
        traced = (tracer.trace(replace(series, time_s=times)) for times in (None, label.time_s))
        for own, tracing in zip(steps.values(), (label, *traced), strict=True):
            points = np.hstack([tracing.contours["nose"], tracing.contours["palate"][:, 3:]])
            own.append((np.diff(points * series.spacing_mm, axis=0) ** 2).sum(2).ravel())
    print("\nRMS step of nose and palate between frames")
    for title, own in steps.items():
        print(f"  {title}: {np.sqrt(np.nanmean(np.concatenate(own))):.2f} mm")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--bundle", required=True, help="a vocal_tract run")
    parser.add_argument("--speakers", metavar="NAME", nargs="+", required=True)
    parser.add_argument("--landmarks", metavar="NAME", nargs="+", default=["VT"])
    parser.add_argument("--step", type=int, default=4, help="take one frame in this many")
    args = parser.parse_args()
    labels = {name: labels_by_speaker(args.data)[name] for name in args.speakers}
    items = [item for own in read_speakers(labels, None).values() for item in own[:: args.step]]
    tracer = vtbundle.Tracer(args.bundle)
    check_confidence(tracer, items, args.landmarks)
    check_jitter(tracer, [path for paths in labels.values() for path in paths])


if __name__ == "__main__":
    main()
