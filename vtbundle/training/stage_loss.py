"""The loss of `vocal_tract`'s two stages."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vtbundle.anatomy import CONTOUR_INDEX, POINT_COUNT
from vtbundle.contours.layout import AFTER, BEFORE, CONSTRICTIONS, CONTACT_MM, Constriction, Edge
from vtbundle.losses import unsteadiness
from vtbundle.networks.strip_net import NEAR_MM, Refined

_STRETCH = np.stack([BEFORE[BEFORE], BEFORE, np.arange(POINT_COUNT), AFTER, AFTER[AFTER]], 1)
_WEIGHTS = np.ones(POINT_COUNT)
for _name, _weight in {"nose": 0.5, "nasal_cavity": 0.3, "trachea": 0.5, "velum": 1.5}.items():
    _WEIGHTS[CONTOUR_INDEX[_name]] = _weight
_OVERLAP_MM, _NARROW_MM = 2.0, 10.0
_SIMULATED_SAY = 0.05


def _to_line(points: Tensor, line: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distance of points (..., 2) from lines (..., M, 2), and their side of them.

    The side is positive to the right, and 0 where a corner or an end is nearest.
    """
    points, step = points[..., None, :], line.diff(dim=-2)
    (x, y), (dx, dy) = (points - line[..., :-1, :]).unbind(-1), step.unbind(-1)
    share = ((x * dx + y * dy) / (dx * dx + dy * dy + 1e-9)).clamp(0, 1)
    squared, nearest = ((x - share * dx) ** 2 + (y - share * dy) ** 2).min(-1, keepdim=True)
    side = ((dx * y - dy * x) * (share > 0) * (share < 1)).gather(-1, nearest)
    return (squared[..., 0] + 1e-6).sqrt(), side[..., 0]


def _clearance(points: Tensor, own: Edge, other: Edge) -> Tensor:
    """Return how far each point of an edge is from another edge: 0 if it lies just inside."""
    distance, side = _to_line(points[:, own.at], points[:, None, other.at])
    return distance * ((side * other.air >= 0) | (distance > _OVERLAP_MM))


def _gap(points: Tensor, place: Constriction) -> tuple[Tensor, Tensor]:
    """Return a constriction's gap (B,), and the clearance of each point of its soft edge."""
    each = torch.stack([_clearance(points, place.soft, wall) for wall in place.walls]).amin(0)
    back = [_clearance(points, wall, place.soft) for wall in place.walls]
    return torch.cat([each, *back], 1).amin(1), each


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def _entropy(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    return _mean(
        F.binary_cross_entropy_with_logits(logits, truth.float(), reduction="none"), weights
    )


class TwoStageLoss(nn.Module):
    """The first stage's loss, plus that of the second's points, gaps, contacts and doubts.

    Contacts and gaps are read off the labels, so a lab's own way of drawing them is learnt too.

    Args:
        first: The loss of the heat maps, or None if the first stage does not learn.
        along: Weight of a point's distance from its label, beside that from its contour. Without
            it, points would bunch up or zigzag.
        gaps: Weight of the error of a narrow gap.
        contacts: Weight of the cross-entropies of contact.
        steady: Weight of the `unsteadiness` of the bone.
    """

    def __init__(
        self,
        first: nn.Module | None,
        along: float = 0.3,
        gaps: float = 1.2,
        contacts: float = 0.8,
        steady: float = 0.3,
    ) -> None:
        super().__init__()
        self.first, self.along, self.gaps, self.contacts = first, along, gaps, contacts
        self.steady = steady

    def forward(self, output: Mapping[str, Any], target: Mapping[str, Tensor]) -> Tensor:
        """Return the loss of `TwoStages` against a batch from `SampleStagesd`."""
        with torch.autocast(target["points"].device.type, enabled=False):
            loss = self._second(output["refined"], target)
        return loss + self.first(output["heatmaps"], target) if self.first else loss

    def _second(self, found: Refined, target: Mapping[str, Tensor]) -> Tensor:
        labels, hidden = target["head_points"], target["hidden"]
        known = labels.isfinite().all(-1)
        seen = known & (hidden != 1)
        # What a person left out is taken to be where the network puts it.
        labels = torch.where(known[..., None], labels, found.points.detach())
        stretch = torch.where(known[:, _STRETCH, None], labels[:, _STRETCH], labels[:, :, None])
        across = _to_line(found.points, stretch)[0]
        miss = torch.linalg.vector_norm(found.points - labels, dim=-1)
        # Where a lab draws a part, the simulator's edge would pull against theirs.
        traced = target["person"].isnan()[:, None]
        say = torch.where((known & traced).any(0) & ~traced, _SIMULATED_SAY, 1)
        loss = _mean(across + self.along * miss, say * seen * labels.new_tensor(_WEIGHTS))
        loss += self.steady * unsteadiness(found.points - labels, seen, target["person"])
        loss += 0.3 * _entropy(found.near, across < NEAR_MM, say * seen)
        loss += _entropy(found.hidden, hidden.nan_to_num(), hidden.isfinite())
        for place, closed in zip(CONSTRICTIONS.values(), found.closed.T, strict=True):
            at = np.concatenate([edge.at for edge in (place.soft, *place.walls)])
            taught = seen[:, at].any(1) & (hidden[:, place.soft.at] != 1).any(1)
            gap, each = _gap(labels, place)
            touches = found.touches[:, place.soft.at]
            contact = _entropy(closed, gap < CONTACT_MM, taught) + _entropy(
                touches, each < CONTACT_MM, taught[:, None].expand_as(each)
            )
            error = (_gap(found.points, place)[0] - gap).abs()
            narrow = say[:, at].amin(1) * taught * (gap >= CONTACT_MM) * (gap < _NARROW_MM)
            loss += (self.contacts * contact + self.gaps * _mean(error, narrow)) / len(
                CONSTRICTIONS
            )
        return loss
