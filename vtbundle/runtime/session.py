"""Run a built graph."""

from collections.abc import Iterator, Sequence

import numpy as np
import onnxruntime
import torch

_AT_ONCE = 8  # The heat maps of more views would leave the cache.


def in_parts(names: Sequence[str], batches: Sequence[torch.Tensor]) -> Iterator[dict]:
    """Yield the batches under their names, a few items at a time."""
    for parts in zip(*(batch.split(_AT_ONCE) for batch in batches), strict=True):
        yield {name: part.contiguous().numpy() for name, part in zip(names, parts, strict=True)}


class Engine:
    """Stands in for a network: takes the same batches, and gives each output as an array.

    A call uses the caller's thread alone, and any number of threads may call at once.

    Attributes:
        graph: The ONNX model.
        precision: "int8" or "float32".
    """

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        facts = self._session.get_modelmeta().custom_metadata_map
        self._inputs = [own.name for own in self._session.get_inputs()]
        self.graph, self.precision = graph, facts["precision"]

    def __call__(self, *batches: torch.Tensor) -> list[np.ndarray]:
        feeds = in_parts(self._inputs, batches)
        parts = [self._session.run(None, feed) for feed in feeds]
        return [np.concatenate(output) for output in zip(*parts, strict=True)]
