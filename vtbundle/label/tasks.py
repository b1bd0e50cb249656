"""What /infer, /train and /activelearning do."""

import tempfile
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK
from monailabel.interfaces.tasks.infer_v2 import InferTask, InferType
from monailabel.interfaces.tasks.strategy import Strategy
from monailabel.interfaces.tasks.train import TrainTask

from vtbundle.contours.corrections import frames_to_review
from vtbundle.errors import InputError
from vtbundle.exchange import export
from vtbundle.io.exchange.label_map import LABELS
from vtbundle.io.reading import read_series
from vtbundle.label.studies import Studies, frame_list
from vtbundle.label.viewing import as_viewed

_ENDINGS = {"labelmap": ".nii.gz", "markups": ".mrk.json", "tracing": ".tracing.npz"}
_MOST_EPOCHS = 1000


def _number(request: dict[str, Any], key: str) -> float | None:
    if (value := request.get(key)) is not None and type(value) not in (int, float):
        raise InputError(f"{key} must be a number.")
    return value


class Trace(InferTask):
    """Traces a scan with the newest model."""

    def __init__(self, studies: Studies) -> None:
        description = "Contours and landmarks of the vocal tract. For research only."
        super().__init__(InferType.SEGMENTATION, LABELS, 3, description, {"format": list(_ENDINGS)})
        self.studies = studies

    def is_valid(self) -> bool:
        return True

    def _source(self, image: Any) -> Any:
        """Return a scan of the studies, or the file in which MONAI Label put an upload."""
        if isinstance(image, str) and Path(image).parent == Path(tempfile.gettempdir()):
            return image
        return self.studies.scan(image)

    def __call__(self, request: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        # The stock plug-ins name the kind of image file that they expect.
        kind = request.get("format", "labelmap" if "result_extension" in request else "tracing")
        if not isinstance(kind, str) or kind not in _ENDINGS:
            raise InputError(f"There is no format {kind!r}. Use {', '.join(_ENDINGS)}.")
        options = {key: _number(request, key) for key in ("spacing_mm", "fps")}
        stored = read_series(self._source(request["image"]))
        tracing = self.studies.tracer.trace(stored, **options)  # type: ignore[arg-type]
        review = frames_to_review(tracing)
        doubtful = np.flatnonzero(tracing.flagged).tolist()
        if (frames := request.get("frames")) is not None:
            tracing = tracing.only(review if frames == "review" else frame_list(frames, tracing))
        path = Path(tempfile.gettempdir(), f"vtbundle-{uuid.uuid4().hex}{_ENDINGS[kind]}")
        export(tracing, path, stored if kind == "tracing" else as_viewed(stored))
        if kind == "labelmap" and request.get("result_extension") == ".nrrd":
            image = SimpleITK.ReadImage(str(path))
            path.unlink()
            path = path.with_name(path.name.replace(".nii.gz", ".nrrd"))
            SimpleITK.WriteImage(image, str(path), bool(request.get("result_compress", True)))
        summary = {"frames": review, "doubtful": doubtful, "label_names": LABELS}
        return str(path), summary | {"weights_sha256": tracing.provenance["weights_sha256"]}


class Finetune(TrainTask):
    """Runs `vtbundle finetune` on the confirmed frames."""

    def __init__(self, studies: Studies) -> None:
        super().__init__("Fine-tune on the frames that people confirmed")
        self.studies = studies

    def stats(self) -> dict[str, Any]:
        return {"model": self.studies.models()[-1].name}

    def __call__(self, request: dict[str, Any], datastore: Any) -> dict[str, Any]:
        # A config's value can be code, so only this one number comes from a request.
        epochs = request.get("max_epochs")
        if epochs is not None and (type(epochs) is not int or not 0 < epochs <= _MOST_EPOCHS):
            raise InputError(f"max_epochs must be a whole number from 1 to {_MOST_EPOCHS}.")
        return self.studies.train([("epochs", str(epochs))] if epochs else [])


class LeastConfident(Strategy):
    """Offers the scans that the model is least sure of."""

    def __init__(self, studies: Studies) -> None:
        super().__init__("The least confident scan, and a few of its frames that differ")
        self.studies = studies

    def __call__(self, request: dict[str, Any], datastore: Any) -> dict[str, Any]:
        return self.studies.next_scan()
