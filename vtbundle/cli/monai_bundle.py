"""The way in from `python -m monai.bundle run`: the configs' `run` expressions call these.

MONAI turns any error into several screens of traceback. Here, one that the user can put right
ends the command with its one line.
"""

import gc
import inspect
import logging
import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from monai.bundle import ConfigParser, ConfigWorkflow

from vtbundle.cli.overrides import check_overrides
from vtbundle.cpu import keep_freed_memory
from vtbundle.errors import BundleError, InputError, user_error
from vtbundle.migration import migrated
from vtbundle.networks.weights import read_tensors
from vtbundle.training.devices import first_process_first, leave_processes
from vtbundle.training.run_folder import MARKER, start_run


def _caller[T](kind: type[T]) -> T | None:
    """Return the object of that kind whose method is evaluating the config.

    MONAI gives an expression no access to its config, yet only the parser knows the overlays and
    overrides that a run must record.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if isinstance(found := frame.f_locals.get("self"), kind):
            return found
    return None


def _checked_parser(*entry_keys: str) -> ConfigParser:
    if (parser := _caller(ConfigParser)) is None:
        raise BundleError("This runs only from a bundle's config. Use python -m monai.bundle run.")
    check_overrides(parser.get(), entry_keys)
    if workflow := _caller(ConfigWorkflow):
        home = workflow.config_root_path.resolve().parent
        root = Path(parser.get_parsed_content("bundle_root")).resolve()
        if (home / MARKER).is_file() and root != home:
            raise BundleError(f"{home} was moved or copied from {root}. Add --bundle_root {home}")
    return parser


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (cause := user_error(error)) is None:
            raise
        raise SystemExit(f"error: {cause}") from None


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


def train() -> None:
    """Check the data, lay out the run's folder as a bundle, and run `train::trainer`."""
    if sys.platform == "linux":
        # Started any other way, each loader's worker imports torch and is sent a copy of every
        # scan, in every epoch.
        multiprocessing.set_start_method("fork", force=True)
    with _one_line_errors():
        parser = _checked_parser("before_training")
        value, config = parser.get_parsed_content, dict(parser.get())
        for key in filter(value, ("dataset_dir", "initial_weights")):
            config[key] = str(Path(value(key)).resolve())
        if config.get("locator") and Path(value("locator")).is_dir():
            config["locator"] = str(Path(value("locator")).resolve())
        if config["initial_weights"]:
            read_tensors(Path(config["initial_weights"]))
        root, folder = Path(value("bundle_root")), Path(value("output_dir"))
        with first_process_first():
            start_run(config, root, folder, value("traced").digest)
            value("train::dataset").prepare()
        value("before_training")
        # `StatsHandler` logs each error with its traceback before raising it. It must be built by
        # now, since MONAI gives no output to a logger that exists already.
        logging.getLogger("vtbundle.training").addFilter(_has_no_traceback)
        keep_freed_memory()
        value("train::trainer").run()
        leave_processes()


def infer() -> None:
    """Run `evaluator`, and fail if any scan could not be traced."""
    gc.freeze()  # Spares the collector torch's many objects, now and at the exit.
    with _one_line_errors():
        stored = _checked_parser("evaluator").get()
        parser = ConfigParser(migrated(stored))
        if not len(parser.get_parsed_content("dataset")):
            raise InputError("No scans were named. Give a file or a folder with --dataset_dir.")
        evaluator = parser.get_parsed_content("evaluator")
        evaluator.run()
    if evaluator.failures:
        raise SystemExit(1)
