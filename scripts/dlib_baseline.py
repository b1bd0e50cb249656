"""Train dlib's shape predictor (Kazemi and Sullivan 2014), the baseline of both papers, and trace.

It learns all 192 points from the same mixture of simulated and traced views as the bundles do, and
traces through the same inferer as `semantic_edge` and `flatnet`. It needs the `baselines` extra.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.transforms import Compose
from monai.utils import set_determinism

import vtbundle
from vtbundle import transforms as t
from vtbundle.anatomy import FULL_LAYOUT, POINT_COUNT
from vtbundle.datasets import ScanDataset, SimulatedScans, TracedScans, TrainingSet
from vtbundle.inferers import ViewInferer
from vtbundle.io.atomic import atomic_file
from vtbundle.tracer import load_locator
from vtbundle.transforms.heatmaps import from_cells, to_cells

try:
    import dlib
except ImportError:
    raise SystemExit(
        "error: dlib is not installed. Run: pip install 'vtbundle[baselines]'"
    ) from None

SIZE = 256  # dlib's points are whole pixels, here of 0.7 mm.
BOX = dlib.rectangle(0, 0, SIZE - 1, SIZE - 1)
NOT_PRESENT = dlib.point(0x7FFFFFFFFFFFF, 0x7FFFFFFFFFFFF)  # Its OBJECT_PART_NOT_PRESENT.
SCALING = t.ScaleViewsd("mean", 1 / 6)


def as_bytes(view: torch.Tensor) -> np.ndarray:
    """Return a scaled view (1, S, S) in 8 bits. The root keeps detail in the dim pharynx."""
    return (255 * view[0].clamp(max=1).sqrt()).byte().numpy()


def as_shape(points: np.ndarray) -> Any:
    parts = [dlib.point(int(x), int(y)) if np.isfinite(x) else NOT_PRESENT for x, y in points]
    return dlib.full_object_detection(BOX, parts)


def training_views(args: argparse.Namespace) -> TrainingSet:
    witness = vtbundle.Tracer(args.locator) if args.dataset_dir else None
    steps = [
        *([t.WholeFrameViewd()] if args.whole_frame else []),
        t.RandRotateViewd(8),
        t.RandZoomViewd(0.94, 1.06, 0.025),
        t.RandShiftViewd(0.03),
        t.SampleViewd(SIZE),
    ]
    return TrainingSet(
        SimulatedScans(args.images, 0, args.cache_dir),
        TracedScans(args.dataset_dir, [], args.left_out_speakers, witness),
        traced_share=args.traced_share,
        length=args.images,
        transform=Compose(steps),
    )


def train(args: argparse.Namespace) -> None:
    set_determinism(0)
    views, images, points = training_views(args), [], []
    for item in map(views.__getitem__, range(args.images)):
        images.append(as_bytes(SCALING({"image": item["image"][None]})["image"][0]))
        points.append(to_cells(item["points"], SIZE).round().numpy())
    parts = np.flatnonzero(np.isfinite(points).any((0, 2)))  # dlib refuses one that is never seen.
    shapes = [[as_shape(xy[parts])] for xy in points]
    options = dlib.shape_predictor_training_options()
    options.oversampling_amount, options.num_trees_per_cascade_level = args.starts, args.trees
    options.num_threads, options.random_seed = torch.get_num_threads(), "0"
    began = time.process_time()
    predictor = dlib.train_shape_predictor(images, shapes, options)
    settings = {key: value for key, value in vars(args).items() if key != "command"}
    settings |= {"core_minutes": (time.process_time() - began) / 60, "parts": parts.tolist()}
    with atomic_file(args.model / "settings.json") as file:
        file.write_text(json.dumps(settings, default=str))
    with atomic_file(args.model / "predictor.dat") as file:
        predictor.save(str(file))


def load(model: Path) -> Callable[[vtbundle.Series], vtbundle.Tracing]:
    """Return what traces a scan with the predictor in a folder."""
    if not (model / "predictor.dat").is_file():
        raise SystemExit(f"error: {model} holds no predictor.dat. Train it first.")
    settings = json.loads((model / "settings.json").read_text())
    predictor = dlib.shape_predictor(str(model / "predictor.dat"))

    def network(views: torch.Tensor) -> torch.Tensor:
        shapes = (predictor(as_bytes(view), BOX).parts() for view in views)
        cells = torch.full((len(views), POINT_COUNT, 2), torch.nan)
        cells[:, settings["parts"]] = torch.Tensor([[(p.x, p.y) for p in s] for s in shapes])
        return cells

    def decoding(data: dict[str, Any]) -> dict[str, Any]:
        unknown = torch.full(data["pred"].shape[:2], torch.nan)
        points = from_cells(data["pred"], SIZE)
        return {"points": points, "confidence": unknown, "layout": FULL_LAYOUT}

    locator = None if settings["whole_frame"] else load_locator(settings["locator"])
    inferer = ViewInferer(SIZE, SCALING, decoding, locator)

    def traced(series: vtbundle.Series) -> vtbundle.Tracing:
        found = inferer(t.MarkBlankFramesd()({"series": series}), network)
        tracing = t.PointsToTracingd()(t.DropOutsided()(found))["tracing"]
        tracing.provenance.update(origin="model", pixels_sha256=series.digest)
        return tracing

    return traced


def trace(args: argparse.Namespace) -> None:
    traced, failed = load(args.model), False
    for item in ScanDataset(args.inputs):
        try:
            series = vtbundle.read_series(item["source"])
            vtbundle.write_results(series, traced(series), args.output / item["source"].output)
        except vtbundle.VtbundleError as error:
            print(f"error: {error}")
            failed = True
    if failed:
        raise SystemExit(1)


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(description=__doc__)
    commands = main.add_subparsers(required=True)
    training, tracing = commands.add_parser("train"), commands.add_parser("trace")
    for command, function in ((training, train), (tracing, trace)):
        command.add_argument("model", metavar="MODEL", type=Path, help="the predictor's folder")
        command.set_defaults(command=function)
    add = training.add_argument
    add("--dataset-dir", metavar="DATA", help="a training folder; without it, simulated scans only")
    add("--left-out-speakers", metavar="NAME", nargs="+", default=[])
    add("--locator", type=lambda path: str(Path(path).resolve()), help="a vocal_tract run's folder")
    add("--whole-frame", action="store_true", help="do not locate the head, as in the papers")
    add("--traced-share", type=float, default=0.5, help="of the images, if there are traced scans")
    add("--images", type=int, default=4000)
    add("--starts", type=int, default=5, help="starting shapes for each image (dlib has 20)")
    add("--trees", type=int, default=500, help="for each of the 10 cascade levels")
    add("--cache-dir", default="~/.cache/vtbundle")
    tracing.add_argument("inputs", metavar="INPUT", nargs="+")
    tracing.add_argument("-o", "--output", metavar="OUT", type=Path, required=True)
    return main


if __name__ == "__main__":
    arguments = parser().parse_args()
    try:
        arguments.command(arguments)
    except vtbundle.VtbundleError as error:
        raise SystemExit(f"error: {error}") from None
