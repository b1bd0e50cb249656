"""The way in from `python -m monai.bundle run`: the configs' `run` expressions call these.

MONAI turns any error into several screens of traceback. Here, one that the user can put right
ends the command with its one line.
"""

import difflib
import inspect
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from monai.bundle import ConfigParser

from vtbundle.cpu import keep_freed_memory
from vtbundle.errors import BundleError, InputError, user_error
from vtbundle.training.run_folder import start_run

_ENTRY_KEYS = {"imports", "initialize", "run", "finalize", "training", "inference", "_meta_"}


def _running_parser() -> ConfigParser:
    """Return the parser that is evaluating the caller.

    MONAI gives an expression no access to its config, yet only the parser knows the overlays and
    overrides that a run must record.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if isinstance(parser := frame.f_locals.get("self"), ConfigParser):
            return parser
    raise BundleError("This runs only from a bundle's config. Use python -m monai.bundle run.")


def _refuse_unused(config: dict[str, Any], used: set[str]) -> None:
    """Refuse a mistyped override, which MONAI would accept in silence."""
    used = used | _ENTRY_KEYS | set(re.findall(r"[@%](\w+)", json.dumps(config, default=str)))
    for key in sorted(config.keys() - used):
        close = difflib.get_close_matches(key, used, 1)
        remedy = f"Did you mean --{close[0]}?" if close else "Remove it."
        raise BundleError(f"The config has no use for the setting {key}. {remedy}")


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (cause := user_error(error)) is None:
            raise
        raise SystemExit(f"error: {cause}") from None


def train() -> None:
    """Check the data, lay out the run's folder as a bundle, and run `train::trainer`."""
    with _one_line_errors():
        parser = _running_parser()
        _refuse_unused(parser.get(), {"bundle_root", "before_training"})
        parser.get_parsed_content("traced")
        root, folder = (
            str(parser.get_parsed_content(key)) for key in ("bundle_root", "output_dir")
        )
        start_run(parser.get(), Path(root), Path(folder))
        parser.get_parsed_content("before_training")
        keep_freed_memory()
        parser.get_parsed_content("train::trainer").run()


def infer() -> None:
    """Run `evaluator`, and fail if any scan could not be traced."""
    with _one_line_errors():
        parser = _running_parser()
        _refuse_unused(parser.get(), {"evaluator"})
        if not len(parser.get_parsed_content("dataset")):
            raise InputError("No scans were named. Give a file or a folder with --dataset_dir.")
        evaluator = parser.get_parsed_content("evaluator")
        evaluator.run()
    if evaluator.failures:
        raise SystemExit(1)
