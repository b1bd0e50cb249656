"""The steps of a bundle's inference config, joined. Every way in runs this."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from vtbundle.anatomy import FULL_LAYOUT
from vtbundle.cpu import keep_freed_memory
from vtbundle.errors import user_error
from vtbundle.networks.weights import load_weights, prepare_for_inference
from vtbundle.series import Series
from vtbundle.tracing import Tracing
from vtbundle.version import VERSION

Step = Callable[..., Mapping[str, Any]]


class Pipeline:
    """Preprocessing, inferer and postprocessing around a network with its weights loaded.

    Building one fails without the weights: a network never predicts from its random start.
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
    ) -> None:
        keep_freed_memory()
        load_weights(network, Path(weights))
        self.network, self.device = prepare_for_inference(network, device), device
        self.preprocessing, self.inferer = preprocessing, inferer
        self.postprocessing = postprocessing
        self.layout = getattr(getattr(inferer, "decoding", None), "layout", FULL_LAYOUT)
        self.provenance = {
            "origin": "model",
            "vtbundle": VERSION,
            "bundle": bundle,
            "weights_sha256": hashlib.sha256(Path(weights).read_bytes()).hexdigest(),
        }

    def __call__(self, item: Mapping[str, Any], progress: bool = False) -> tuple[Series, Tracing]:
        """Trace an item's `source`. With `progress`, a terminal shows a bar."""
        try:
            item = self.preprocessing(item)
            series = item["series"]
            quiet = None if progress else True
            name = Path(series.name).name
            with tqdm(
                desc=name, total=len(series), unit="frame", leave=False, disable=quiet
            ) as bar:
                item = self.inferer(item, self.network, bar.update)
            tracing = self.postprocessing(item)["tracing"]
        except RuntimeError as error:
            if cause := user_error(error):
                raise cause from cause.__cause__
            raise
        provenance = self.provenance | item.get("provenance", {}) | {"pixels_sha256": series.digest}
        if series.slice:
            provenance["slice"] = series.slice._asdict()
        if series.to_patient is not None:
            provenance["to_patient"] = series.to_patient.tolist()
        return series, replace(tracing, provenance=provenance)
