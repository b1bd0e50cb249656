"""Parts of a training run that the bundles' configs name."""

from vtbundle.training.batches import TransformBatch
from vtbundle.training.devices import across_processes, join_processes, rank
from vtbundle.training.optimiser import ConvMuon, WarmupDecay
from vtbundle.training.precision import AutocastInferer, has_bfloat16
from vtbundle.training.stage_loss import TwoStageLoss

__all__ = [
    "AutocastInferer",
    "ConvMuon",
    "TransformBatch",
    "TwoStageLoss",
    "WarmupDecay",
    "across_processes",
    "has_bfloat16",
    "join_processes",
    "rank",
]
