"""A network and its decoding as one ONNX Runtime graph, which is how a CPU traces."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It reports usage unless this precedes its import.
