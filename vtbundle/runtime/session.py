"""Run a built graph."""

import numpy as np
import onnxruntime
import torch

INPUT, OUTPUTS = "views", ["points", "confidence"]
_AT_ONCE = 8  # The heat maps of more views would leave the cache.


class Engine:
    """Turns views (B, 1, S, S) into points (B, K, 2) and their confidence (B, K).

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
        self.graph, self.precision = graph, facts["precision"]

    def __call__(self, views: torch.Tensor) -> list[np.ndarray]:
        feeds = ({INPUT: part.numpy()} for part in views.split(_AT_ONCE))
        parts = [self._session.run(OUTPUTS, feed) for feed in feeds]
        return [np.concatenate(output) for output in zip(*parts, strict=True)]
