"""Export a network with its decoding, and quantise it if that leaves its points in place."""

import inspect
import io
from collections.abc import Callable
from copy import deepcopy
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from vtbundle.contours.pose import FROM_MM, VIEW_MM, fit_pose, frame_pose
from vtbundle.geometry import apply_affine
from vtbundle.networks.strip_net import sample_strips
from vtbundle.quiet import no_warnings
from vtbundle.runtime.rounding import round_network
from vtbundle.runtime.session import Engine, in_parts
from vtbundle.series import Series
from vtbundle.simulator.scans import simulate_points
from vtbundle.transforms.detail import detailed
from vtbundle.transforms.view import above_air, sample_view

MAX_SHIFT_MM = 0.2
_CALIBRATING, _CHECKING = 24, 8
_SEED = 2  # Training has 0, and validation 1.


type Batches = tuple[Tensor, ...]


class _Decoded(nn.Module):
    def __init__(self, network: nn.Module, decoding: Callable) -> None:
        super().__init__()
        self.network, self.decoding = network, decoding

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        decoded = self.decoding({"pred": self.network(views)})
        return decoded["points"], decoded["confidence"]


@cache
def _scans() -> list[tuple[Series, np.ndarray]]:
    return [simulate_points((_SEED, 0, 1 + i)) for i in range(_CHECKING + _CALIBRATING)]


def _exported(network: nn.Module, batches: Batches) -> onnx.ModelProto:
    names = list(inspect.signature(network.forward).parameters)
    with no_warnings():
        # The newer exporter takes ten times as long, for the same graph.
        torch.onnx.export(
            network.eval(),
            tuple(batch[:2] for batch in batches),
            file := io.BytesIO(),  # type: ignore[arg-type]
            input_names=names,
            output_names=["points", "confidence"] if isinstance(network, _Decoded) else None,
            dynamic_axes={name: {0: "batch"} for name in names},
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _quantised(model: onnx.ModelProto, batches: Batches) -> onnx.ModelProto:
    """Return the model with 8-bit numbers from its first convolution to its last.

    The head stays as it is: rounding it alone would move the points more than all the rest.
    """
    nodes = model.graph.node
    layers = [i for i, node in enumerate(nodes) if node.op_type == "Conv"]
    feeds = in_parts([own.name for own in model.graph.input], batches)
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        quantization.quant_pre_process(model, source, skip_symbolic_shape=True)
        quantization.quantize_static(
            source,
            target,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            nodes_to_quantize=[node.name for node in nodes[layers[0] : layers[-1] + 2]],
            per_channel=True,
            reduce_range=True,  # To the `LEVELS` of the rounding.
            activation_type=quantization.QuantType.QUInt8,
        )
        return onnx.load(target)


def _engine(model: onnx.ModelProto, precision: str) -> Engine:
    onnx.helper.set_model_props(model, {"precision": precision})
    return Engine(model.SerializeToString())


def _build(network: nn.Module, batches: Batches, unit_mm: float, precision: str) -> Engine:
    """Return the engine, in float32 if int8 moves points by over `MAX_SHIFT_MM` on average."""
    exact = _engine(_exported(network, batches), "float32")
    if precision == "float32":
        return exact
    checking, calibrating = zip(*(own.tensor_split([_CHECKING]) for own in batches), strict=True)
    round_network(network := deepcopy(network), *calibrating)
    fast = _engine(_quantised(_exported(network, batches), calibrating), "int8")
    shift = np.linalg.norm(fast(*checking)[0] - exact(*checking)[0], axis=-1) * unit_mm
    return fast if shift.mean() <= MAX_SHIFT_MM else exact


def build_engine(network: nn.Module, decoding: Callable, size: int, precision: str) -> Engine:
    """Return the first stage's engine, which gives points and their confidence for views."""
    views = [sample_view(scan.frames, fit_pose(points[0]), size) for scan, points in _scans()]
    views += [
        sample_view(own.frames, frame_pose(own.frame_shape), size) for own, _ in _scans()[-8:]
    ]
    return _build(_Decoded(network, decoding), (torch.cat(views),), VIEW_MM / 2, precision)


def build_refiner_engine(network: nn.Module, precision: str) -> Engine:
    """Return the second stage's engine, which gives the parts of `Refined`."""
    examples, rng = [], np.random.default_rng(_SEED)
    for number, (scan, points) in enumerate(_scans()):
        images, to_image = detailed(above_air(scan.frames), pose := fit_pose(points[0]))
        if number % 8 == 7:  # Logits of what is out of view must fit the range too.
            images[:, images.shape[1] * 3 // 5 :] = 0
        start = apply_affine(np.linalg.inv(pose @ FROM_MM), points) + rng.normal(0, 1, 2)
        at = torch.from_numpy(start).float()
        examples.append((sample_strips(images, at, torch.from_numpy(to_image)[None]), at))
    return _build(network, tuple(map(torch.cat, zip(*examples, strict=True))), 1.0, precision)
