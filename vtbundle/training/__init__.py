"""Parts of a training run that the bundles' configs name."""

from vtbundle.training.batches import TransformBatch
from vtbundle.training.devices import across_processes, join_processes, rank
from vtbundle.training.optimiser import ConvMuon, WarmupDecay

__all__ = [
    "ConvMuon",
    "TransformBatch",
    "WarmupDecay",
    "across_processes",
    "join_processes",
    "rank",
]
