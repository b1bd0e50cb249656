"""Find the engine that was built from a bundle's weights, or build it and keep it."""

import hashlib
import logging
import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Lock

from torch import nn

from vtbundle.errors import OutputError, first_line
from vtbundle.io.atomic import atomic_file
from vtbundle.runtime.session import Engine
from vtbundle.transforms.heatmaps import HeatmapArgmaxd

PRECISIONS = ("int8", "float32")
SHIPPED_NAME = "engine.onnx"
_RECIPE = 1  # Raise it when the same weights would give another graph.
_KNOWN_CODE = ("torch", "monai", "vtbundle")

_building = Lock()  # The exporter has global state.
_log = logging.getLogger(__name__)


def _cached(stamp: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(home, "vtbundle", "engines", f"{stamp}.onnx")


def _stored(stamp: str, weights: Path) -> Engine | None:
    for path in (weights.with_name(SHIPPED_NAME), _cached(stamp)):
        with suppress(Exception):  # ONNX Runtime's errors have no common base.
            if (engine := Engine(path.read_bytes())).stamp == stamp:
                return engine
    return None


def load_engine(
    network: nn.Module, decoding: object, size: int, precision: str, weights: Path
) -> Engine | None:
    """Return the engine, or None if torch must run this network.

    That goes for a user's own code, which may change while the weights stay the same.
    """
    layers = [type(layer) for layer in network.modules()]
    if type(decoding) is not HeatmapArgmaxd or any(
        layer.__module__.partition(".")[0] not in _KNOWN_CODE for layer in layers
    ):
        return None
    made_of = _RECIPE, [layer.__name__ for layer in layers], decoding.sigma, size, precision
    stamp = hashlib.sha256(repr(made_of).encode() + weights.read_bytes()).hexdigest()[:32]
    with _building:
        if engine := _stored(stamp, weights):
            return engine
        building = import_module("vtbundle.runtime.building")  # That alone takes most of a second.
        try:
            engine = building.build_engine(network, decoding, size, precision, stamp)
        except Exception as error:
            _log.warning("%s runs in torch, which is slower: %s.", weights, first_line(error))
            return None
        with suppress(OutputError), atomic_file(_cached(stamp)) as file:
            file.write_bytes(engine.graph)
    return engine
