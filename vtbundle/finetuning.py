"""Fine-tuning: a short training run, kept only if it does better on held-back frames."""

from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np

from vtbundle.anatomy import LANDMARKS
from vtbundle.contours.pose import pixel_mm
from vtbundle.datasets.labels import Item
from vtbundle.datasets.traced import TracedScans
from vtbundle.errors import BundleError, InputError
from vtbundle.evaluation.scores import STRUCTURES, score_tracing
from vtbundle.evaluation.tables import as_text
from vtbundle.io.atomic import atomic_folder
from vtbundle.series import Series
from vtbundle.tracer import Tracer, bundle_root
from vtbundle.tracing import Tracing
from vtbundle.training.run_folder import finish_run
from vtbundle.training_run import Settings, check_places, run_training

HELD_BACK_SHARE = 0.25
_LEAST_GAIN, _MOST_ERROR_MM = 0.03, 10


def _errors(tracer: Tracer, items: Sequence[Item]) -> dict[str, np.ndarray]:
    """Return the errors in mm of each labelled structure that the bundle predicts."""
    layout, parts = tracer.pipeline.layout, []
    for item in items:
        label = item["tracing"].of_frame(item["frame"])
        try:
            found = tracer.trace(Series(item["image"], pixel_aspect=item["aspect"]))
        except InputError:
            found = Tracing(frame_count=1, frame_shape=label.frame_shape)
        x, y = item["spacing_mm"] or pixel_mm(item["pose"])
        parts.append(score_tracing(found, label, (x, y), [*layout.contours, *layout.landmarks]))
    rows = np.concatenate(parts)
    errors = {
        name: rows["distance_mm" if name in LANDMARKS else "mean_mm"][rows["structure"] == i]
        for i, name in enumerate(STRUCTURES)
        if i in rows["structure"]
    }
    if not errors:
        raise InputError(
            f"{items[0]['label']} labels nothing that this bundle predicts. Label more."
        )
    return errors | {"all": np.concatenate(list(errors.values()))}


def check_gain(before_mm: float, after_mm: float, output: Path) -> None:
    """Refuse a model that is hardly better than the start, or still far from the labels."""
    if after_mm > _MOST_ERROR_MM and before_mm > _MOST_ERROR_MM:
        raise BundleError(
            f"The fine-tuned model is still {after_mm:.0f} mm from the labels, so {output} is not "
            "written. Check that they belong to these scans."
        )
    if not after_mm < (1 - _LEAST_GAIN) * before_mm:
        raise BundleError(
            f"Fine-tuning did not lower the error by {_LEAST_GAIN:.0%}, so {output} is not "
            "written. Keep the bundle that you have, or label more frames."
        )


def finetune(
    data: Path,
    output: Path,
    bundle: str | Path | None,
    settings: Settings,
    show: Callable[[str], None],
) -> dict[str, float]:
    """Write the bundle only if its error on the held-back frames is clearly below the start's.

    Both errors are returned, and `show` is given their table in any case.
    """
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise BundleError(f"{output} exists and is no empty folder. Give a new -o.")
    check_places(data, output)
    root, start = bundle_root(bundle), Tracer(bundle)
    traced = TracedScans(data, validation_speakers=[], held_back_share=HELD_BACK_SHARE)
    held_back = [item for items in traced.validation.values() for item in items]
    before = _errors(start, held_back)
    with atomic_folder(output) as run:
        own = {"dataset_dir": data, "output_dir": run, "traced::held_back_share": HELD_BACK_SHARE}
        # Choosing among epochs by the held-back frames would flatter the figure that is reported.
        once = {"validation_speakers": [], "left_out_speakers": [], "val_interval": "@epochs"}
        overlay = Path(str(files("vtbundle.overlays") / "finetune.yaml"))
        if not run_training(root, [overlay], settings, own | once):
            raise BundleError(
                "Training did not finish. Put right what is said above, and run again."
            )
        after = _errors(Tracer(run), held_back)
        table = [["structure", "count", "before_mm", "after_mm"]] + [
            [name, str(len(errors)), f"{errors.mean():.2f}", f"{after[name].mean():.2f}"]
            for name, errors in before.items()
        ]
        report = f"Mean error on {len(held_back)} held-back frames:\n\n{as_text(table)}\n"
        show(report)
        check_gain(before["all"].mean(), after["all"].mean(), output)
        finish_run(run, output, report)
    return {"before_mm": float(before["all"].mean()), "after_mm": float(after["all"].mean())}
