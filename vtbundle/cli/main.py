"""The `vtbundle` command. Nothing heavy is imported until the arguments are known to be right."""

import argparse
import logging
import math
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from vtbundle.errors import VtbundleError
from vtbundle.version import VERSION


def _positive(text: str) -> float:
    try:
        if 0 < (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is no positive number, such as 2.4")


def _spacing(text: str) -> tuple[float, float]:
    # A comma would be ambiguous: 2,4 is a decimal to some and a pair to others.
    x, _, y = text.lower().partition("x")
    return _positive(x), _positive(y or x)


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
    add("inputs", metavar="INPUT", nargs="+", help="a scan, or a folder to search for scans")
    add("-o", "--output", metavar="OUT", required=True, type=Path, help="folder for the results")
    add("--bundle", **_BUNDLE)
    add("--spacing-mm", **_SPACING)
    add("--fps", metavar="HZ", type=_positive, help="frame rate, in place of the file's own")
    add("--sequence", action="store_true", help="take a folder's images as the frames of one clip")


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
_SPACING = {"metavar": "MM", "type": _spacing, "help": "pixel size: 2.4, or width x height: 2x2.5"}

# Each command's module, its summary and its arguments.
_COMMANDS = {
    "trace": ("trace", "find 12 contours and 21 landmarks in each scan", _trace_arguments),
    "demo": ("trace", "trace a simulated clip", _demo_arguments),
    "finetune": ("finetune", "adapt a bundle to a few corrected frames", _finetune_arguments),
    "evaluate": ("evaluate", "score tracings against references", _evaluate_arguments),
    "cross-validate": (
        "cross_validate",
        "train and score a bundle with each speaker left out in turn",
        _cross_validate_arguments,
    ),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vtbundle",
        description="Trace the vocal tract in midsagittal MRI.",
        epilog="For research only. This is not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"vtbundle {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, summary, add_arguments) in _COMMANDS.items():
        add_arguments(commands.add_parser(name, help=summary, description=summary).add_argument)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status, which is 0 only if all of it succeeded."""
    options = vars(_parser().parse_args(arguments))
    log, console = logging.getLogger("vtbundle"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(console)
    # Libraries would add their own account of an error that is reported here in one line.
    logging.getLogger().addHandler(quiet := logging.NullHandler())
    try:
        name = options.pop("command")
        module = import_module(f"vtbundle.cli.{_COMMANDS[name][0]}")
        return getattr(module, name.replace("-", "_"))(**options)
    except VtbundleError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The results that were finished are kept.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(console)
        logging.getLogger().removeHandler(quiet)
