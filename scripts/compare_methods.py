"""Train every method without the speakers F4 and M4, score it on them, and write the docs' table.

OUTLINES is the folder that prepare_usc_timit.py reads. Whatever RUNS holds already is kept, so the
script resumes after an interruption. From nothing it takes an estimated two hours on two cores.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import yaml
from torch.utils.flop_counter import FlopCounterMode

import vtbundle
from vtbundle.evaluation.pairing import pair_files
from vtbundle.evaluation.scores import score, summary_of
from vtbundle.handlers import CHECKPOINT
from vtbundle.io.atomic import atomic_file
from vtbundle.io.nifti import write_nifti
from vtbundle.networks.weights import read_tensors

ROOT = Path(__file__).resolve().parents[1]
LEFT_OUT = ("F4", "M4")
SIMULATED_SEEDS = range(10_000, 10_300)
# The parts of the outlines that people drew and the labelling keeps whole.
DRAWN = ("nose", "upper_lip", "palate", "velum", "jaw", "lower_lip", "tongue", "pharynx")
WHOLE_FRAME = "--locate False --traced_share 1 --simulated_scans 0 --epochs 12 --val_interval 12"


class Method(NamedTuple):
    """A row of the table: its title, its run's folder, its bundle or "dlib", and its options."""

    title: str
    run: str
    bundle: str
    options: str = ""


SECTIONS = {
    "Default model": [
        Method("`vocal_tract`", "point_net", "vocal_tract"),
        Method("with MONAI's U-Net", "unet", "vocal_tract"),
    ],
    "In the view that the locator finds": [
        Method("`semantic_edge`", "semantic_edge", "semantic_edge"),
        Method("with another seed", "edge_other_seed", "semantic_edge", "--seed 1"),
        Method("without the penalty", "edge_no_penalty", "semantic_edge", "--alpha 0"),
        Method("without LRN", "edge_no_lrn", "semantic_edge", "--network_def::lrn False"),
        Method("`flatnet`", "flatnet", "flatnet"),
        Method("dlib", "dlib", "dlib"),
    ],
    "Whole frames and real scans only, as in the papers": [
        Method("`semantic_edge`", "edge_whole_frame", "semantic_edge", WHOLE_FRAME),
        Method(
            "`flatnet`",
            "flatnet_whole_frame",
            "flatnet",
            WHOLE_FRAME,
        ),
        Method("dlib", "dlib_whole_frame", "dlib", "--whole-frame --traced-share 1"),
    ],
}


def python(*arguments: Any, check: bool = True) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=check)


def settings_of(run: Path) -> dict[str, Any]:
    return yaml.safe_load((run / "configs/train.yaml").read_text(encoding="utf-8"))


def train_bundle(run: Path, bundle: str, options: list[Any], overlay: str | None = None) -> None:
    if (run / CHECKPOINT).exists() and read_tensors(run / CHECKPOINT)["epoch"] >= settings_of(run)[
        "epochs"
    ]:
        return
    root = ROOT / "bundles" / bundle
    configs = [str(root / "configs/train.yaml"), *([str(ROOT / overlay)] if overlay else [])]
    places = ("--config_file", configs, "--bundle_root", root, "--output_dir", run)
    python("-m", "monai.bundle", "run", "training", *places, *options)


def train_on_simulations(run: Path, overlay: str | None = None) -> None:
    options = "--simulated_scans 16000 --epochs 30 --learning_rate 0.005"
    train_bundle(run, "vocal_tract", options.split(), overlay)


def train(method: Method, runs: Path) -> None:
    run, data, options = runs / method.run, runs / "usc-timit", method.options.split()
    if method.bundle == "dlib":
        if not (run / "predictor.dat").exists():
            shared = ("--dataset-dir", data, "--locator", runs / "simulated", "--left-out-speakers")
            python(ROOT / "scripts/dlib_baseline.py", "train", run, *options, *shared, *LEFT_OUT)
        return
    shared = ("--dataset_dir", data, "--validation_speakers", "[]", "--left_out_speakers")
    options += [*shared, list(LEFT_OUT)]
    if method.bundle != "vocal_tract":
        train_bundle(run, method.bundle, [*options, "--locator", runs / "simulated"])
        return
    overlay = "configs/unet.yaml" if method.run == "unet" else None
    start = runs / ("unet_simulated" if overlay else "simulated")
    train_on_simulations(start, overlay)
    stage = "--simulated_scans 16000 --epochs 30 --learning_rate 0.002 --val_interval 10"
    options += [*stage.split(), "--initial_weights", start / "models/model.pt"]
    train_bundle(run, method.bundle, options, overlay)


def check_unseen(run: Path) -> None:
    """Stop at a run that something else left in RUNS, and that may have seen the test speakers."""
    dlib = run / "settings.json"
    settings = json.loads(dlib.read_text()) if dlib.exists() else settings_of(run)
    if settings["left_out_speakers"] != list(LEFT_OUT):
        raise SystemExit(f"error: {run} did not leave out {' and '.join(LEFT_OUT)}. Move it away.")


def prepare_data(outlines: Path, runs: Path) -> None:
    train_on_simulations(runs / "simulated")
    for name, options in (("usc-timit", []), ("references", ["--as-drawn"])):
        if len(list(runs.glob(f"{name}/*/*.npz"))) < len(list(outlines.glob("*.mat"))):
            places = (outlines, "-o", runs / name, "--bundle", runs / "simulated")
            python(ROOT / "scripts/prepare_usc_timit.py", *places, *options)
    for seed in SIMULATED_SEEDS:
        if not (label := runs / f"simulated_test/{seed}.tracing.npz").exists():
            series, truth = vtbundle.simulate(seed)
            with atomic_file(label.with_name(f"{seed}.nii")) as file:
                write_nifti(series, file)
            vtbundle.save_tracing(truth, label)


def trace(method: Method, runs: Path, inputs: list[Path], out: Path) -> None:
    """Trace through the command line. A scan that is refused counts as a miss."""
    if method.bundle == "dlib":
        command = (ROOT / "scripts/dlib_baseline.py", "trace", runs / method.run, *inputs)
    else:
        command = ("-m", "vtbundle", "trace", *inputs, "--bundle", runs / method.run)
    shutil.rmtree(out, ignore_errors=True)
    python(*command, "-o", out, check=False)


def figures(
    out: Path, reference: Path, group: str, names: tuple[str, ...], *keys: str
) -> list[str]:
    speakers = LEFT_OUT if reference.name == "references" else ()
    rows = score("", pair_files([out], reference, speakers)[0], names).select(group)
    if rows["missed"].all():
        return ["–"] * len(keys)
    summary = summary_of(group, rows) | {"missed": rows["missed"].mean()}
    return [format(summary[key], ".1%" if key == "missed" else ".2f") for key in keys]


def budget(method: Method, runs: Path) -> str:
    run = runs / method.run
    if method.bundle == "dlib":
        made = json.loads((run / "settings.json").read_text())
        return f"{made['images']:,} images, {made['core_minutes']:.0f} core-minutes"
    settings, network = settings_of(run), vtbundle.Tracer(run, device="cpu").pipeline.network
    stages = [settings]
    if settings["initial_weights"]:
        stages.append(settings_of(Path(settings["initial_weights"]).parents[1]))
    images = sum(s["epochs"] * s["steps_per_epoch"] * s["batch_size"] for s in stages)
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 1, settings["view_size"], settings["view_size"]))
    return f"{np.round(images, -3):,} × {counter.get_total_flops() / 1e9:.2f} GFLOP"


def row(method: Method, runs: Path) -> list[str]:
    real, simulated = (runs / "traced" / method.run / part for part in ("real", "simulated"))
    people, truth = runs / "references", runs / "simulated_test"
    trace(method, runs, [people / speaker for speaker in LEFT_OUT], real)
    trace(method, runs, [truth], simulated)
    return [
        method.title,
        budget(method, runs),
        *figures(real, people, "contours", DRAWN, "mean_mm", "hd95_mm", "cityblock_px", "missed"),
        *figures(real, people, "landmarks", ("VT",), "rmse_mm"),
        *figures(simulated, truth, "contours", vtbundle.ARTICULATORS, "mean_mm"),
        *figures(simulated, truth, "landmarks", vtbundle.LANDMARKS, "rmse_mm"),
    ]


def table(runs: Path) -> str:
    people = ("mean", "HD95", "city-block (px)", "missed", "VT RMSE")
    header = ["Method", "Training", *(f"People: {name}" for name in people)]
    header += ["*Simulated: contours*", "*Simulated: landmark RMSE*"]
    rows = [header, ["---"] * len(header)]
    for title, methods in SECTIONS.items():
        rows.append([f"**{title}**"] + [""] * (len(header) - 1))
        for method in methods:
            train(method, runs)
            check_unseen(runs / method.run)
            rows.append(row(method, runs))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outlines", metavar="OUTLINES", type=Path)
    parser.add_argument("runs", metavar="RUNS", type=Path)
    parser.add_argument(
        "--page", type=Path, help="a Markdown page whose table of methods is replaced"
    )
    args = parser.parse_args()
    prepare_data(args.outlines, args.runs.absolute())
    print(text := table(args.runs.absolute()))
    if args.page:
        page = re.sub(
            r"(?m)^\| Method \|.*\n(\|.*\n)*", lambda _: text, args.page.read_text("utf-8"), count=1
        )
        with atomic_file(args.page) as file:
            file.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
