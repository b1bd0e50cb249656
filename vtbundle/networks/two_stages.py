"""Both stages of `vocal_tract` as one network, for training."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vtbundle.anatomy import FREE_LANDMARKS, POINT_COUNT
from vtbundle.contours.pose import VIEW_MM
from vtbundle.networks.strip_net import sample_strips


def _wobble(points: Tensor, most_mm: float) -> Tensor:
    """Return random moves that are smooth along the contours, over long and short stretches."""
    moves = torch.zeros_like(points)
    for knots, share in ((14, 0.8), (45, 0.6), (POINT_COUNT, 0.15)):
        coarse = points.new_empty(len(points), 2, knots).normal_()
        moves += share * F.interpolate(coarse, POINT_COUNT, mode="linear").mT
    moves[:, -len(FREE_LANDMARKS) :] = 0  # No edge would lead these back.
    return moves * points.new_empty(len(points), 1, 1).uniform_(0.15 * most_mm, most_mm)


class TwoStages(nn.Module):
    """Run the first stage on a batch's views, and the second from the points that it finds.

    The result has the first's `heatmaps`, the second's `refined`, and its `points` in the view.

    Args:
        decoding: Turns a batch's `pred` into `points`.
        wobble_mm: In training the points are disturbed by up to about this, since the first stage
            does better on its training scans than it will on new ones.
        first_learns: False keeps the first stage as it is.
    """

    def __init__(
        self,
        first: nn.Module,
        second: nn.Module,
        decoding: Callable[[Mapping[str, Any]], Mapping[str, Any]],
        wobble_mm: float = 1.8,
        first_learns: bool = True,
    ) -> None:
        super().__init__()
        self.first, self.second = first.requires_grad_(first_learns), second
        self.decoding, self.wobble_mm, self.first_learns = decoding, wobble_mm, first_learns

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.first.train(mode and self.first_learns)
        return self

    def forward(
        self, image: Tensor, detail: Tensor, to_detail: Tensor, to_head: Tensor, unwarp: Tensor
    ) -> dict[str, Any]:
        """The arguments are those that `SampleStagesd` gives."""
        heatmaps = self.first(image)
        with torch.no_grad(), torch.autocast(image.device.type, enabled=False):
            start = self.decoding({"pred": heatmaps})["points"] + unwarp
            start = start @ to_head[..., :2].mT + to_head[:, None, :, 2]
            if self.training:
                start += _wobble(start, self.wobble_mm)
            strips = sample_strips(detail, start, to_detail)
        refined = self.second(strips, start)
        return {"heatmaps": heatmaps, "refined": refined, "points": refined.points * 2 / VIEW_MM}
