"""Losses that the bundles' configs name."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from vtbundle.anatomy import CONTOUR_INDEX, POINT_COUNT
from vtbundle.transforms.heatmaps import Window, by_cell, to_cells


class _EntropyAndGather(torch.autograd.Function):
    """Summed cross-entropy of logits (B, cells, K) against maps, and the logits at `index`.

    Left to autograd, the two fill six buffers of the maps' size, which on a CPU takes half as long
    as the network itself. This needs one.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, maps: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
        buffer = logits.log_softmax(1)
        entropy = -torch.dot(buffer.flatten(), maps.flatten())
        buffer.clamp_(min=-40).exp_().mul_(maps.sum(1, keepdim=True)).sub_(maps)
        ctx.save_for_backward(buffer, index)
        return entropy, logits.gather(1, index)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        buffer, index = ctx.saved_tensors
        return buffer.mul_(gradients[0]).scatter_add_(1, index, gradients[1]), None, None


class PointLoss(nn.Module):
    """Cross-entropy of each heat map against its target, plus the distance of its decoded point.

    Args:
        distance: Weight of the distance, in cells.
        across: Weight of the part of that distance that runs across the contour. An image shows
            where an edge is far better than where along it a point belongs.
    """

    def __init__(self, distance: float = 1.0, across: float = 2.0) -> None:
        super().__init__()
        self.distance, self.across = distance, across
        self._before, self._after = list(range(POINT_COUNT)), list(range(POINT_COUNT))
        for index in CONTOUR_INDEX.values():
            for first, second in zip(index.tolist(), index[1:].tolist(), strict=False):
                self._after[first], self._before[second] = second, first

    def forward(self, logits: Tensor, target: Mapping[str, Tensor]) -> Tensor:
        """Return the mean loss of logits (B, K, S, S) against a batch's `heatmaps` and `points`."""
        cells = to_cells(target["points"], logits.shape[-1])
        known = cells.isfinite().all(-1)
        tangent = (cells[:, self._after] - cells[:, self._before]).nan_to_num()
        tangent = nn.functional.normalize(tangent, dim=-1)
        cells = cells.nan_to_num()
        window = Window(cells.round().long(), logits.shape[-1])
        flat, maps = by_cell(logits).float(), by_cell(target["heatmaps"])
        with torch.autocast(logits.device.type, enabled=False):
            entropy, nearby = _EntropyAndGather.apply(flat, maps, window.index)
        miss = window.mean(window.weights(nearby)) - cells
        across = miss[..., 0] * tangent[..., 1] - miss[..., 1] * tangent[..., 0]
        distance = (
            self.distance * torch.linalg.vector_norm(miss, dim=-1) + self.across * across.abs()
        )
        taught = (known | target["absent"][:, None]).sum().clamp(min=1)
        return (entropy + (distance * known).sum()) / taught
