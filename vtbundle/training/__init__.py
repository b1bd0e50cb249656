"""Parts of a training run that the bundles' configs name."""

from vtbundle.training.batches import TransformBatch
from vtbundle.training.optimiser import ConvMuon, WarmupDecay

__all__ = ["ConvMuon", "TransformBatch", "WarmupDecay"]
