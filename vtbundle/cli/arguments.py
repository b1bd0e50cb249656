"""The arguments of each `vtbundle` command. Nothing heavy is imported here."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any


def _positive(text: str) -> float:
    try:
        if 0 < (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is no positive number, such as 2.4")


def _port(text: str) -> int:
    if text.isdecimal() and int(text) < 2**16:
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is no port, such as 8000")


def _frames(text: str) -> range:
    first, _, last = text.partition("-")
    if (
        first.isdecimal()
        and (last or first).isdecimal()
        and int(first) <= int(last or first) < 10**6
    ):
        return range(int(first), int(last or first) + 1)
    raise argparse.ArgumentTypeError(f"{text!r} is no frame or range, such as 12 or 100-199")


def _spacing(text: str) -> float | tuple[float, float]:
    # A comma would be ambiguous: 2,4 is a decimal to some and a pair to others.
    x, _, y = text.lower().partition("x")
    return (_positive(x), _positive(y)) if y else _positive(x)


def _setting(text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    if not key.strip("-") or not value:
        raise argparse.ArgumentTypeError(f"{text!r} is no KEY=VALUE, such as epochs=10")
    return key.lstrip("-"), value


def _structure(text: str) -> str:
    from vtbundle.anatomy import ARTICULATORS, LANDMARKS

    names = {name.lower(): name for name in (*ARTICULATORS, *LANDMARKS)}
    if text.lower() not in names:
        raise argparse.ArgumentTypeError(f"{text!r} is none of {', '.join(names.values())}")
    return names[text.lower()]


def _trace_arguments(add: Callable[..., Any]) -> None:
    add(
        "inputs", metavar="INPUT", nargs="+", help="a scan, a folder or zip file, or a DICOMweb URL"
    )
    add("-o", "--output", metavar="OUT", required=True, type=Path, help="folder for the results")
    add("--bundle", **_BUNDLE)
    add("--spacing-mm", **_SPACING)
    add("--fps", **_FPS)
    add("--sequence", action="store_true", help="take a folder's images as the frames of one clip")
    everywhere = "with several scans, use --spacing-mm and --fps also where a header has its own"
    add("--replace-headers", action="store_true", help=everywhere)
    add("--again", action="store_true", help="trace also what an earlier run has finished")
    add("--scheduler", metavar="ADDRESS", help="trace on this Dask cluster")
    _analysis_arguments(add)


def _analysis_arguments(add: Callable[..., Any]) -> None:
    add("--textgrid", metavar="PATH", type=Path, help="a TextGrid, or a folder with each scan's")
    add("--dicom", action="store_true", help="also write the results as DICOM, in the same study")
    offset = "the TextGrid's time at the first frame"
    add("--textgrid-offset", dest="offset_s", metavar="S", type=float, default=0.0, help=offset)
    add(
        "--area-model",
        metavar=("ALPHA", "BETA"),
        nargs=2,
        type=_positive,
        default=(math.pi, 2.0),
        help="area = ALPHA * (width / 2) ** BETA (default: pi and 2)",
    )


def _import_arguments(add: Callable[..., Any]) -> None:
    add("source", metavar="TRACING", type=Path, help="a tracing in any format, or a results folder")
    add("--scan", metavar="SCAN", type=Path, help="its scan (default: one of its name beside it)")
    add("--spacing-mm", **_SPACING)
    add("--fps", **_FPS)
    add("--shift-frames", metavar="N", type=int, help="add this to the file's frame numbers")
    lines = "the name of each line of a Flat-net file, or - to skip it"
    add("--landmarks", metavar="NAME", nargs="+", default=(), help=lines)
    add("--overwrite", action="store_true", help="replace what is there")


def _convert_arguments(add: Callable[..., Any]) -> None:
    endings = ".npz .mat .zip .mrk.json .csv .parquet .nii.gz .mp4 .png .svg .pdf"
    add("-o", "--output", metavar="FILE", required=True, type=Path, help=f"ends in {endings}")
    add("--to", metavar="ENDING", help="convert each tracing in a folder, into the folder -o")
    add("--frames", metavar="N", nargs="+", type=_frames, help="keep only these, as 12 or 100-199")
    _import_arguments(add)


def _measure_arguments(add: Callable[..., Any]) -> None:
    add("-o", "--output", metavar="OUT", required=True, type=Path, help="folder for the results")
    _import_arguments(add)
    _analysis_arguments(add)


def _serve_arguments(add: Callable[..., Any]) -> None:
    add("config", metavar="CONFIG", type=Path, help="the node's settings, as in configs/node.yaml")
    add("--status", action="store_true", help="show the queue; exit with 1 if a series has failed")
    add("--retry", metavar="SERIES", help="trace and send a failed series again")
    add("--discard", metavar="SERIES", help="delete a failed series")


def _label_arguments(add: Callable[..., Any]) -> None:
    add("studies", metavar="STUDIES", nargs="?", type=Path, help="a folder of scans")
    add("--port", metavar="N", type=_port, default=8000, help="on 127.0.0.1 (default: 8000)")
    add("--bundle", **_BUNDLE)
    add("--setup", action="store_true", help="install MONAI Label, in an environment of its own")


def _edit_arguments(add: Callable[..., Any]) -> None:
    add(
        "scan",
        metavar="SCAN",
        nargs="?",
        type=Path,
        help="a scan or, with --server, its name there",
    )
    add("--tracing", metavar="FILE", type=Path, help="(default: <scan>.tracing.npz beside it)")
    add("--bundle", **_BUNDLE)
    add("--spacing-mm", **_SPACING)
    add("--fps", **_FPS)
    add(
        "--server", metavar="URL", nargs="?", const=_SERVER, help=f"work on MONAI Label ({_SERVER})"
    )


def _submit_arguments(add: Callable[..., Any]) -> None:
    add(
        "files", metavar="FILE", nargs="+", type=Path, help="a tracing, or Slicer's .mrk.json files"
    )
    add("--scan", metavar="NAME", required=True, help="the scan's name on the server")
    add("--frames", metavar="N", nargs="+", type=_frames, help="those that you have checked")
    add("--server", metavar="URL", default=_SERVER, help=f"(default: {_SERVER})")


def _demo_arguments(add: Callable[..., Any]) -> None:
    add("-o", "--output", metavar="OUT", default="demo", type=Path, help="folder (default: demo)")


def _evaluate_arguments(add: Callable[..., Any]) -> None:
    add("predicted", metavar="PREDICTED", type=Path, help="a results folder, or a tracing file")
    add("reference", metavar="REFERENCE", type=Path, help="a training folder, or either of those")
    add("-o", "--output", metavar="OUT", type=Path, help="folder for CSV files and box plots")
    add("--versus", metavar="OTHER", type=Path, help="another method's results, for paired t-tests")
    add("--speakers", metavar="NAME", nargs="+", default=(), help="score only these speakers")
    only = "score only these articulators and landmarks"
    add("--structures", metavar="NAME", nargs="+", type=_structure, default=(), help=only)
    add("--spacing-mm", **_SPACING)


def _cross_validate_arguments(add: Callable[..., Any]) -> None:
    add("data", metavar="DATA", type=Path, help="a training folder")
    add(
        "-o", "--output", metavar="OUT", required=True, type=Path, help="folder; a rerun resumes it"
    )
    add("--bundle", **_BUNDLE)
    add("--folds", metavar="K", type=int, help="groups of speakers (default: leave one out)")
    add("--overlay", dest="overlays", metavar="FILE", type=Path, help="a config overlay", **_MANY)
    add("--set", **_SET)
    add("--spacing-mm", **_SPACING)


def _finetune_arguments(add: Callable[..., Any]) -> None:
    add("data", metavar="DATA", type=Path, help="a training folder, with 15 labelled frames or so")
    add(
        "-o", "--output", metavar="BUNDLE", required=True, type=Path, help="the new bundle's folder"
    )
    add("--bundle", **_BUNDLE)
    add("--set", **_SET)


_SERVER = "http://127.0.0.1:8000"
_MANY = {"action": "append", "default": []}
_SET = {
    "dest": "settings",
    "metavar": "KEY=VALUE",
    "type": _setting,
    "help": "an override",
    **_MANY,
}
_BUNDLE = {
    "metavar": "NAME|PATH",
    "help": "vocal_tract (the default), semantic_edge, flatnet, or a bundle's folder",
}
_FPS = {"metavar": "HZ", "type": _positive, "help": "frame rate"}
_SPACING = {"metavar": "MM", "type": _spacing, "help": "pixel size: 2.4, or width x height: 2x2.5"}

# Each command's module, its summary and its arguments.
COMMANDS = {
    "trace": ("trace", "find 12 contours and 21 landmarks in each scan", _trace_arguments),
    "demo": ("trace", "trace a simulated clip", _demo_arguments),
    "measure": ("convert", "write the measures and report of any tracing", _measure_arguments),
    "convert": ("convert", "turn a tracing into another format or a picture", _convert_arguments),
    "serve": ("serve", "run a DICOM node that sends results to the PACS", _serve_arguments),
    "edit": ("label", "correct a tracing in napari", _edit_arguments),
    "label": ("label", "run MONAI Label on a folder of scans", _label_arguments),
    "submit": ("label", "send corrected frames to MONAI Label", _submit_arguments),
    "finetune": ("finetune", "adapt a bundle to a few corrected frames", _finetune_arguments),
    "evaluate": ("evaluate", "score tracings against references", _evaluate_arguments),
    "cross-validate": (
        "cross_validate",
        "train and score a bundle with each speaker left out in turn",
        _cross_validate_arguments,
    ),
}
