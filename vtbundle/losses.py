"""Losses that the bundles' configs name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vtbundle.anatomy import CONTOUR_INDEX, POINT_COUNT
from vtbundle.contours.layout import AFTER, BEFORE, SPINES
from vtbundle.contours.regions import AIRWAY, TISSUE, UNKNOWN
from vtbundle.errors import BundleError
from vtbundle.transforms.heatmaps import Window, by_cell, to_cells


class _EntropyAndGather(torch.autograd.Function):
    """Summed cross-entropy of logits (B, cells, K) against maps, and the logits at `index`.

    Left to autograd, the two fill six buffers of the maps' size, which on a CPU takes half as long
    as the network itself. This needs one.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, maps: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
        buffer, mass = logits - logits.amax(1, keepdim=True), maps.sum(1, keepdim=True)
        entropy = -torch.dot(buffer.flatten(), maps.flatten())
        total = buffer.clamp_(min=-40).exp_().sum(1, keepdim=True)
        entropy += (mass * total.log()).sum()
        buffer.mul_(mass / total).sub_(maps)
        ctx.save_for_backward(buffer, index)
        return entropy, logits.gather(1, index)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        buffer, index = ctx.saved_tensors
        return buffer.mul_(gradients[0]).scatter_add_(1, index, gradients[1]), None, None


_STEADY = np.zeros(POINT_COUNT)
_STEADY[CONTOUR_INDEX["palate"][3:]], _STEADY[SPINES] = 0.15, 1


def unsteadiness(miss: Tensor, known: Tensor, person: Tensor) -> Tensor:
    """Return how far the bone's errors (B, K, 2) differ between neighbours of the same `person`.

    A cue that changes with the posture then counts for less, so that bone keeps its length.
    """
    pairs = len(miss) // 2
    miss, known, person = (
        own[: 2 * pairs].unflatten(0, (pairs, 2)) for own in (miss, known, person)
    )
    weights = (person[:, :1] == person[:, 1:]) * known.all(1) * miss.new_tensor(_STEADY)
    apart = torch.linalg.vector_norm(miss[:, 0] - miss[:, 1], dim=-1)
    return (weights * apart).sum() / weights.sum().clamp(min=1)


class PointLoss(nn.Module):
    """Cross-entropy of each heat map against its target, plus the distance of its decoded point.

    Args:
        distance: Weight of the distance, in cells.
        across: Weight of the part of that distance that runs across the contour. An image shows
            where an edge is far better than where along it a point belongs.
        steady: Weight of the `unsteadiness` of the bone.
    """

    def __init__(self, distance: float = 1.0, across: float = 2.0, steady: float = 0.0) -> None:
        super().__init__()
        self.distance, self.across, self.steady = distance, across, steady

    def forward(self, logits: Tensor, target: Mapping[str, Tensor]) -> Tensor:
        """Return the mean loss of logits (B, K, S, S) against a batch's `heatmaps` and `points`."""
        cells = to_cells(target["points"], logits.shape[-1])
        known = cells.isfinite().all(-1)
        tangent = (cells[:, AFTER] - cells[:, BEFORE]).nan_to_num()
        tangent = F.normalize(tangent, dim=-1)
        cells = cells.nan_to_num()
        x, y = cells.round().long().unbind(-1)
        window = Window(x, y, logits.shape[-1])
        flat, maps = by_cell(logits).float(), by_cell(target["heatmaps"])
        with torch.autocast(logits.device.type, enabled=False):
            entropy, nearby = _EntropyAndGather.apply(flat, maps, window.index)
        miss = window.mean(window.spread(nearby.softmax(1))).transpose(1, 2) - cells
        across = miss[..., 0] * tangent[..., 1] - miss[..., 1] * tangent[..., 0]
        distance = (
            self.distance * torch.linalg.vector_norm(miss, dim=-1) + self.across * across.abs()
        )
        taught = (known | target["absent"][:, None]).sum().clamp(min=1)
        loss = (entropy + (distance * known).sum()) / taught
        if self.steady:
            loss = loss + self.steady * unsteadiness(miss, known, target["person"])
        return loss


def _check_shape(output: Tensor, wanted: tuple[int, ...]) -> None:
    if output.shape[1:] != wanted:
        raise BundleError(
            f"The network gives maps of shape {tuple(output.shape[1:])}, and the loss needs "
            f"{wanted}. Make network_def and view_size fit each other."
        )


class AirwayPenalisedLoss(nn.Module):
    """Equation 3 of Somandepalli et al. (2017), as a mean over the pixels of known class.

    It is the cross-entropy, weighted by 1 + `alpha` where an articulator's edge is taken for
    airway. The opposite mistake costs nothing extra.
    """

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.alpha = float(alpha)

    def forward(self, logits: Tensor, target: Mapping[str, Tensor]) -> Tensor:
        """Return the loss of logits (B, 14, S, S) against a batch's `classes` (B, S, S)."""
        _check_shape(logits, (AIRWAY + 1, *target["classes"].shape[1:]))
        logits, classes = by_cell(logits).flatten(0, 1).float(), target["classes"].flatten()
        entropy = F.cross_entropy(logits, classes, ignore_index=UNKNOWN, reduction="none")
        missed = (classes > TISSUE) & (classes < AIRWAY) & (logits.argmax(1) == AIRWAY)
        return (entropy * (1 + self.alpha * missed)).sum() / (classes != UNKNOWN).sum().clamp(min=1)


class HeatmapL1Loss(nn.Module):
    """The mean absolute error of the heat maps of those landmarks that are labelled.

    Args:
        peak_weight: A pixel counts 1 + this times its target. At 0, the paper's loss, an all-zero
            map is the best answer until the network knows where a landmark is.
    """

    def __init__(self, peak_weight: float = 0.0) -> None:
        super().__init__()
        self.peak_weight = float(peak_weight)

    def forward(self, maps: Tensor, target: Mapping[str, Tensor]) -> Tensor:
        """Return the loss of maps (B, K, S, S) against a batch's `heatmaps` and `labelled`."""
        wanted, labelled = target["heatmaps"], target["labelled"]
        _check_shape(maps, tuple(wanted.shape[1:]))
        errors = ((maps.float() - wanted).abs() * (1 + self.peak_weight * wanted)).mean((2, 3))
        return (errors * labelled).sum() / labelled.sum().clamp(min=1)
