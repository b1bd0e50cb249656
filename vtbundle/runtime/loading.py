"""Find the engine that was built from a bundle's weights, or build it and keep it."""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any

from torch import nn

from vtbundle.errors import BundleError, OutputError, first_line
from vtbundle.io.atomic import atomic_file
from vtbundle.networks.weights import FIRST_FILE
from vtbundle.runtime.session import Engine
from vtbundle.transforms.heatmaps import HeatmapArgmaxd

_RECIPE = 1  # Raise it when the same weights would give another graph.
_SEAL_BYTES = 66
_KNOWN_CODE = ("torch", "monai", "vtbundle")

_building = Lock()  # The exporter has global state.
_log = logging.getLogger(__name__)


def check_precision(precision: str) -> None:
    """Refuse a precision that no engine has."""
    if precision not in ("int8", "float32"):
        raise BundleError(f"There is no precision {precision}. Give int8 or float32.")


def _stamp(network: nn.Module, *made_of: object) -> str:
    """Return a text that changes with the kind or the settings of any layer, or with `made_of`."""
    layers = [
        (type(layer).__name__, sorted(own for own in vars(layer).items() if _is_setting(*own)))
        for layer in network.modules()
    ]
    return hashlib.sha256(repr((_RECIPE, layers, made_of)).encode()).hexdigest()[:32]


def _is_setting(name: str, value: object) -> bool:
    return not name.startswith("_") and isinstance(value, int | float | str | tuple | list)


def _sealed(graph: bytes, stamp: str) -> bytes:
    """Return the graph with a digest of itself and its stamp, as ONNX's `doc_string` field."""
    return graph + b"\x32\x40" + hashlib.sha256(stamp.encode() + graph).hexdigest().encode()


def _cached(stamp: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(home, "vtbundle", "engines", f"{stamp}.onnx")


def shipped_engine(weights: Path) -> Path:
    """Return where a bundle may keep the engine of a weights file, so that no user builds it."""
    return (
        weights.with_name("engine.onnx")
        if weights.name == FIRST_FILE
        else weights.with_suffix(".onnx")
    )


def _stored(stamp: str, weights: Path) -> Engine | None:
    for path in (shipped_engine(weights), _cached(stamp)):
        with suppress(Exception):  # ONNX Runtime's errors have no common base.
            if (graph := path.read_bytes()) == _sealed(graph[:-_SEAL_BYTES], stamp):
                return Engine(graph)
    return None


def _load(
    network: nn.Module, weights: Path, made_of: tuple, build: Callable[[Any], Engine]
) -> Engine | None:
    if any(type(own).__module__.partition(".")[0] not in _KNOWN_CODE for own in network.modules()):
        return None
    stamp = _stamp(network, *made_of)
    with _building:
        if engine := _stored(stamp, weights):
            return engine
        building = import_module("vtbundle.runtime.building")  # That alone takes most of a second.
        try:
            engine = Engine(_sealed(build(building).graph, stamp))
        except Exception as error:
            _log.warning("%s runs in torch, which is slower: %s.", weights, first_line(error))
            return None
        with suppress(OutputError), atomic_file(_cached(stamp)) as file:
            file.write_bytes(engine.graph)
    return engine


def load_engine(
    network: nn.Module, decoding: object, size: int, precision: str, weights: Path, digest: str
) -> Engine | None:
    """Return the engine of a first stage and its decoding, or None if torch must run them.

    That goes for a user's own code, which may change while the weights stay the same.
    `digest` stands for what the network was given of the file `weights`.
    """
    if type(decoding) is not HeatmapArgmaxd:
        return None
    return _load(
        network,
        weights,
        (digest, decoding.sigma, size, precision),
        lambda building: building.build_engine(network, decoding, size, precision),
    )


def load_refiner_engine(
    network: nn.Module, precision: str, weights: Path, digest: str
) -> Engine | None:
    """Return the same for a second stage."""
    return _load(
        network,
        weights,
        (digest, precision),
        lambda building: building.build_refiner_engine(network, precision),
    )
