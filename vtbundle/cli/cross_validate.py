"""`vtbundle cross-validate`: train without each fold's speakers, trace them, and score them all."""

import logging
from collections.abc import Sequence
from pathlib import Path

from vtbundle.cli.evaluate import evaluate
from vtbundle.datasets.traced import labels_by_speaker, read_speakers
from vtbundle.errors import BundleError, InputError
from vtbundle.io.result_names import result_files
from vtbundle.io.tracing_folder import read_with_any_scan, scan_beside, scan_name
from vtbundle.results import write_results
from vtbundle.series import Spacing
from vtbundle.tracer import Tracer, bundle_root
from vtbundle.training_run import Settings, check_places, run_training

_log = logging.getLogger(__name__)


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


def _trace(tracer: Tracer, label: Path, folder: Path, spacing_mm: Spacing | None) -> None:
    scan, spacing_mm = scan_beside(label), spacing_mm or read_with_any_scan(label).spacing_mm
    for path in result_files(folder):
        path.unlink()  # Earlier weights must not stand in for a miss.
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
    settings: Settings = (),
    spacing_mm: Spacing | None = None,
) -> int:
    """Run every fold. Run again, it resumes each fold's training where that stopped."""
    labels = labels_by_speaker(data)
    check_places(data, output, overlays)
    if coded := [name for name in labels if name.startswith(("$", "@", "%"))]:
        raise InputError(f"MONAI would take the name of {data / coded[0]} for code. Rename it.")
    groups = split_speakers(list(labels), folds)
    root = bundle_root(bundle)
    read_speakers(labels, None)  # No one fold would notice a scan that is also on its other side.
    for number, speakers in enumerate(groups, 1):
        _log.info("Fold %d of %d leaves out %s.", number, len(groups), ", ".join(speakers))
        run = output.absolute() / f"fold_{number}"
        own = {"dataset_dir": data, "output_dir": run, "left_out_speakers": speakers}
        if not run_training(root, overlays, settings, own):
            raise BundleError(
                f"{run} did not finish. Put right what is said above, and run again. "
                "Other settings or folds need another -o."
            )
        tracer = Tracer(run)
        for label in (label for speaker in speakers for label in labels[speaker]):
            folder = output / "predictions" / scan_name(label.relative_to(data))
            _trace(tracer, label, folder, spacing_mm)
    return evaluate(output / "predictions", data, output, spacing_mm=spacing_mm)
