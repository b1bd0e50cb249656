"""Start a bundle's training run in a process of its own."""

import multiprocessing
import os
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vtbundle.errors import BundleError, InputError
from vtbundle.lifeline import tied_child, when_parent_ends

type Settings = Sequence[tuple[str, str]]


def check_places(data: Path, output: Path, overlays: Sequence[Path] = ()) -> None:
    """Refuse an output folder among the speakers, and an overlay that is not there."""
    if output.resolve().is_relative_to(data.resolve()):
        raise InputError(
            f"{output} lies in {data}, and would be taken for a speaker. Give another."
        )
    if lacking := [path for path in overlays if not path.is_file()]:
        raise BundleError(f"{lacking[0]} does not exist. Give a config file.")


def run_training(
    root: Path, overlays: Sequence[Path], settings: Settings, own: dict[str, Any]
) -> bool:
    """Run `monai.bundle run training`, and return whether it finished.

    A process of its own frees the run's memory, and is what a user would start by hand. It
    ends with this one.

    Args:
        settings: The user's overrides, as typed.
        own: The command's overrides, which the user's cannot replace.
    """
    configs = [str(path.absolute()) for path in (root / "configs/train.yaml", *overlays)]
    own = own | {"config_file": configs, "bundle_root": root}
    if taken := [key for key, _ in settings if key in own]:
        raise BundleError(f"This command sets {taken[0]} itself. Remove that --set.")
    # MONAI reads a leading $, @ or % as syntax, which an absolute path never has.
    literal = {k: repr(str(v.absolute()) if isinstance(v, Path) else v) for k, v in own.items()}
    options = [f"--{key}={value}" for key, value in (*settings, *literal.items())]
    with tied_child([sys.executable, "-m", __name__, "run", "training", *options]) as training:
        return training.wait() == 0


def _abandon() -> None:
    for worker in multiprocessing.active_children():
        worker.kill()
    os._exit(1)


if __name__ == "__main__":
    when_parent_ends(_abandon)
    runpy.run_module("monai.bundle", run_name="__main__")
