"""The steps of a bundle's inference config, joined. Every way in runs this."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from vtbundle.anatomy import FULL_LAYOUT
from vtbundle.contours.head_size import with_human_size
from vtbundle.cpu import keep_freed_memory
from vtbundle.errors import user_error
from vtbundle.io.repeats import new_frames, of_pixels, without_repeats
from vtbundle.networks.weights import SECOND_FILE, load_weights, prepare_for_inference
from vtbundle.runtime.loading import check_precision, load_engine, load_refiner_engine
from vtbundle.series import Series
from vtbundle.tracing import Tracing
from vtbundle.version import VERSION

type Step = Callable[..., Mapping[str, Any]]


class Pipeline:
    """Preprocessing, inferer and postprocessing around a network with its weights loaded.

    Building one fails without the weights: a network never predicts from its random start.

    Args:
        refiner: A second stage, whose weights are the `refiner.pt` beside `weights`.
        refining: The inferer that runs it on what the first has found.

    Attributes:
        engine: On a CPU, what stands in for a `vocal_tract` network and its decoding.
        refiner_engine: The same for its second stage.
    """

    def __init__(
        self,
        preprocessing: Step,
        network: torch.nn.Module,
        inferer: Step,
        postprocessing: Step,
        weights: str | Path,
        device: torch.device | str = "cpu",
        bundle: str = "",
        precision: str = "int8",
        refiner: torch.nn.Module | None = None,
        refining: Step | None = None,
    ) -> None:
        check_precision(precision)
        keep_freed_memory()
        digest = load_weights(network, weights := Path(weights))
        self.network, self.device = prepare_for_inference(network, device), device
        self.preprocessing, self.inferer = preprocessing, inferer
        self.postprocessing = postprocessing
        decoding, size = getattr(inferer, "decoding", None), getattr(inferer, "view_size", 0)
        self.layout, self.engine = getattr(decoding, "layout", FULL_LAYOUT), None
        if torch.device(device).type == "cpu" and getattr(inferer, "takes_engine", False):
            self.engine = load_engine(self.network, decoding, size, precision, weights, digest)
        self.provenance = {
            "origin": "model",
            "vtbundle": VERSION,
            "bundle": bundle,
            "weights_sha256": digest,
            "precision": self.engine.precision if self.engine else "float32",
        }
        self.refiner, self.refining, self.refiner_engine = refiner, refining, None
        if refiner is not None:
            digest = load_weights(refiner, weights := weights.with_name(SECOND_FILE))
            prepare_for_inference(refiner, device)
            self.provenance["refiner_sha256"] = digest
            if torch.device(device).type == "cpu":
                self.refiner_engine = load_refiner_engine(refiner, precision, weights, digest)

    def infer(
        self, item: Mapping[str, Any], progress: Callable[[int], Any] = lambda frames: None
    ) -> Mapping[str, Any]:
        """Run the inferer on a preprocessed item."""
        return self.inferer(item, self.engine or self.network, progress)

    def __call__(self, item: Mapping[str, Any], progress: bool = False) -> tuple[Series, Tracing]:
        """Trace an item's `source`. With `progress`, a terminal shows a bar."""
        try:
            item = self.preprocessing(item)
            series = stored = item["series"]
            if (new := new_frames(stored.frames)) is not None:
                series, shown = without_repeats(stored, new)
                item = self.preprocessing({"source": series})
            quiet = None if progress else True
            name = Path(series.name).name
            with tqdm(
                desc=name, total=len(series), unit="frame", leave=False, disable=quiet
            ) as bar:
                item = self.infer(item, bar.update)
                if self.refining:
                    bar.reset()
                    item = self.refining(item, self.refiner_engine or self.refiner, bar.update)
            tracing = self.postprocessing(item)["tracing"]
        except RuntimeError as error:
            if cause := user_error(error):
                raise cause from cause.__cause__
            raise
        if new is not None:
            series, tracing = stored, replace(tracing.of_frames(shown), time_s=stored.time_s)
        provenance = self.provenance | item.get("provenance", {}) | {"pixels_sha256": series.digest}
        provenance |= of_pixels(series, new)
        if series.slice:
            provenance["slice"] = series.slice._asdict()
        if series.to_patient is not None:
            provenance["to_patient"] = series.to_patient.tolist()
        tracing = replace(tracing, provenance=provenance).as_the_models()
        return series, with_human_size(tracing, series.name)
