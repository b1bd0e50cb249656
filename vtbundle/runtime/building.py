"""Export a network with its decoding, and quantise it if that leaves its points in place."""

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

from vtbundle.contours.pose import VIEW_MM, fit_pose, frame_pose
from vtbundle.quiet import no_warnings
from vtbundle.runtime.rounding import round_network
from vtbundle.runtime.session import INPUT, OUTPUTS, Engine
from vtbundle.simulator.scans import simulate_points
from vtbundle.transforms.view import sample_view

MAX_SHIFT_MM = 0.2
_CALIBRATING, _CHECKING = 24, 8
_SEED = 2  # Training has 0, and validation 1.


class _Decoded(nn.Module):
    def __init__(self, network: nn.Module, decoding: Callable) -> None:
        super().__init__()
        self.network, self.decoding = network, decoding

    def forward(self, views: Tensor) -> tuple[Tensor, ...]:
        decoded = self.decoding({"pred": self.network(views)})
        return tuple(decoded[name] for name in OUTPUTS)


@cache
def _simulated_views(size: int) -> tuple[Tensor, Tensor]:
    """Return views to calibrate on, some of them of whole frames, and others to check on."""
    scans = [simulate_points((_SEED, 0, 1 + i)) for i in range(_CHECKING + _CALIBRATING)]
    views = [sample_view(series.frames, fit_pose(points[0]), size) for series, points in scans]
    views += [sample_view(own.frames, frame_pose(own.frame_shape), size) for own, _ in scans[-8:]]
    return torch.cat(views[_CHECKING:]), torch.cat(views[:_CHECKING])


def _exported(network: nn.Module, decoding: Callable, size: int) -> onnx.ModelProto:
    with no_warnings():
        # The newer exporter takes ten times as long, for the same graph.
        torch.onnx.export(
            _Decoded(network, decoding).eval(),
            (torch.zeros(2, 1, size, size),),
            file := io.BytesIO(),  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=OUTPUTS,
            dynamic_axes={name: {0: "batch"} for name in (INPUT, *OUTPUTS)},
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _quantised(model: onnx.ModelProto, views: Tensor) -> onnx.ModelProto:
    """Return the model with 8-bit numbers from its first convolution to its last.

    The head stays as it is: rounding it alone would move the points more than all the rest.
    """
    nodes = model.graph.node
    layers = [i for i, node in enumerate(nodes) if node.op_type == "Conv"]
    batches = ({INPUT: part.numpy()} for part in views.split(8))
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        quantization.quant_pre_process(model, source, skip_symbolic_shape=True)
        quantization.quantize_static(
            source,
            target,
            SimpleNamespace(get_next=lambda: next(batches, None)),
            nodes_to_quantize=[node.name for node in nodes[layers[0] : layers[-1] + 2]],
            per_channel=True,
            reduce_range=True,  # To the `LEVELS` of the rounding.
            activation_type=quantization.QuantType.QUInt8,
        )
        return onnx.load(target)


def _engine(model: onnx.ModelProto, precision: str) -> Engine:
    onnx.helper.set_model_props(model, {"precision": precision})
    return Engine(model.SerializeToString())


def build_engine(network: nn.Module, decoding: Callable, size: int, precision: str) -> Engine:
    """Return the engine, in float32 if int8 moves points by over `MAX_SHIFT_MM` on average."""
    exact = _engine(_exported(network, decoding, size), "float32")
    if precision == "float32":
        return exact
    calibrating, checking = _simulated_views(size)
    round_network(network := deepcopy(network), calibrating)
    fast = _engine(_quantised(_exported(network, decoding, size), calibrating), "int8")
    shift = np.linalg.norm(fast(checking)[0] - exact(checking)[0], axis=-1) * VIEW_MM / 2
    return fast if shift.mean() <= MAX_SHIFT_MM else exact
