"""Parts of a training run that the bundles' configs name."""

from vtbundle.training.batches import TransformBatch
from vtbundle.training.devices import across_processes, join_processes, rank
from vtbundle.training.optimiser import ConvMuon, WarmupDecay
from vtbundle.training.precision import AutocastInferer, has_bfloat16

__all__ = [
    "AutocastInferer",
    "ConvMuon",
    "TransformBatch",
    "WarmupDecay",
    "across_processes",
    "has_bfloat16",
    "join_processes",
    "rank",
]
