"""`vtbundle cross-validate`: train without each fold's speakers, trace them, and score them all."""

import logging
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from vtbundle.cli.evaluate import evaluate
from vtbundle.datasets.traced import labels_by_speaker, read_speakers
from vtbundle.errors import BundleError, InputError
from vtbundle.io.tracing_file import load_tracing
from vtbundle.io.tracing_folder import RESULT_NAME, scan_beside, scan_name
from vtbundle.results import write_results
from vtbundle.series import Spacing
from vtbundle.tracer import Tracer, bundle_root

_log = logging.getLogger(__name__)

_OWN_KEYS = ("bundle_root", "config_file", "dataset_dir", "left_out_speakers", "output_dir")


def split_speakers(speakers: Sequence[str], folds: int | None) -> list[list[str]]:
    """Deal the speakers out to `folds` folds in turn. None gives each speaker their own."""
    if len(speakers) < 2:
        raise InputError("Cross-validation needs two speakers or more. Give each their own folder.")
    folds = len(speakers) if folds is None else folds
    if not 2 <= folds <= len(speakers):
        raise InputError(
            f"{len(speakers)} speakers cannot make {folds} folds, since no speaker is split. "
            f"Give --folds from 2 to {len(speakers)}."
        )
    return [list(speakers[i::folds]) for i in range(folds)]


def _training_command(
    root: Path, overlays: Sequence[Path], settings: Sequence[tuple[str, str]], data: Path
) -> list[str]:
    configs = [root / "configs/train.yaml", *overlays]
    if lacking := [path for path in configs if not path.is_file()]:
        raise BundleError(f"{lacking[0]} does not exist. Give a config file.")
    if taken := [key for key, _ in settings if key in _OWN_KEYS]:
        raise BundleError(f"Cross-validation sets {taken[0]} itself. Remove that --set.")
    options = {
        **dict(settings),
        "config_file": repr([str(path.absolute()) for path in configs]),
        "bundle_root": repr(str(root.absolute())),
        "dataset_dir": repr(str(data.absolute())),
    }
    command = [sys.executable, "-m", "monai.bundle", "run", "training"]
    return command + [f"--{key}={value}" for key, value in options.items()]


def _trace(tracer: Tracer, label: Path, folder: Path, spacing_mm: Spacing | None) -> None:
    scan, spacing_mm = scan_beside(label), spacing_mm or load_tracing(label).spacing_mm
    (folder / RESULT_NAME).unlink(missing_ok=True)  # Earlier weights must not stand in for a miss.
    try:
        item = {"source": scan, "spacing_mm": spacing_mm, "sequence": True}
        write_results(*tracer.pipeline(item, progress=True), folder)
    except InputError as error:
        _log.warning("%s It counts as a miss.", error)


def cross_validate(
    data: Path,
    output: Path,
    bundle: str | None = None,
    folds: int | None = None,
    overlays: Sequence[Path] = (),
    settings: Sequence[tuple[str, str]] = (),
    spacing_mm: Spacing | None = None,
) -> int:
    """Run every fold. Run again, it resumes each fold's training where that stopped."""
    labels = labels_by_speaker(data)
    if output.resolve().is_relative_to(data.resolve()):
        raise InputError(
            f"{output} lies in {data}, and would be taken for a speaker. Give another."
        )
    if coded := [name for name in labels if name.startswith(("$", "@", "%"))]:
        raise InputError(f"MONAI would take the name of {data / coded[0]} for code. Rename it.")
    groups = split_speakers(list(labels), folds)
    command = _training_command(bundle_root(bundle), overlays, settings, data)
    read_speakers(labels, None)  # No one fold would notice a scan that is also on its other side.
    for number, speakers in enumerate(groups, 1):
        _log.info("Fold %d of %d leaves out %s.", number, len(groups), ", ".join(speakers))
        run = output.absolute() / f"fold_{number}"
        own = [f"--output_dir={str(run)!r}", f"--left_out_speakers={speakers!r}"]
        # A process of its own frees the fold's memory, and is what a user would run by hand.
        if subprocess.run(command + own).returncode:
            raise BundleError(
                f"{run} did not finish. Put right what is said above, and run again. "
                "Other settings or folds need another -o."
            )
        tracer = Tracer(run)
        for label in (label for speaker in speakers for label in labels[speaker]):
            folder = output / "predictions" / scan_name(label.relative_to(data))
            _trace(tracer, label, folder, spacing_mm)
    return evaluate(output / "predictions", data, output, spacing_mm=spacing_mm)
