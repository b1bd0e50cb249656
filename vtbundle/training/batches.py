"""Prepare a batch on the training device."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from monai.engines import PrepareBatch


class TransformBatch(PrepareBatch):
    """Move a batch to the device and transform it whole. The batch is also the loss's target.

    The network is given its `image`, and then its `more_inputs`.
    """

    def __init__(self, transform: Callable[[Any], Any], more_inputs: Sequence[str] = ()) -> None:
        self.transform, self.more_inputs = transform, more_inputs

    def __call__(
        self,
        batchdata: dict[str, torch.Tensor],
        device: str | torch.device | None = None,
        non_blocking: bool = False,
        **kwargs: Any,
    ) -> tuple[torch.Tensor, dict[str, torch.Tensor], tuple, dict]:
        moved = {
            key: value.to(device, non_blocking=non_blocking) for key, value in batchdata.items()
        }
        batch = self.transform(moved)
        return batch["image"], batch, tuple(batch[key] for key in self.more_inputs), {}
