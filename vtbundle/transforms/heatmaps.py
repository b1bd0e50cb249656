"""Turn points into heat maps and back, to a fraction of a cell.

Points are (B, K, 2) in view coordinates, and maps are (B, K, S, S). MONAI's `GenerateHeatmap`
rounds to whole cells, which here are almost 8 mm wide.
"""

from collections.abc import Mapping
from typing import Any

import torch
from monai.transforms import Transform
from torch import Tensor
from torch.nn import functional as F

_RADIUS = 2


def to_cells(points: Tensor, size: int) -> Tensor:
    """Map view coordinates to cells, with 0 at the first cell's centre."""
    return ((points + 1) * size - 1) / 2


def from_cells(cells: Tensor, size: int) -> Tensor:
    """Map cells back to view coordinates."""
    return (2 * cells + 1) / size - 1


def by_cell(maps: Tensor) -> Tensor:
    """Return maps as (B, S * S, K), which is no copy for channels-last maps."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2)


class Window:
    """The 5x5 cells around whole-cell `centres` (B, K, 2) on maps of `size` cells a side.

    Attributes:
        index: Where each cell is in `by_cell` maps, (B, 25, K).
        x, y: Its position, (B, 25, K).
    """

    def __init__(self, centres: Tensor, size: int) -> None:
        steps = torch.arange(-_RADIUS, _RADIUS + 1, device=centres.device)
        x = centres[:, None, :, 0] + steps.repeat(len(steps))[:, None]
        y = centres[:, None, :, 1] + steps.repeat_interleave(len(steps))[:, None]
        inside_x, inside_y = x.clamp(0, size - 1), y.clamp(0, size - 1)
        self.index, self.x, self.y = inside_y * size + inside_x, x.float(), y.float()
        self._beyond = (x != inside_x) | (y != inside_y)

    def weights(self, logits: Tensor) -> Tensor:
        """Return the softmax of the window's logits, over its cells that lie on the map."""
        return logits.masked_fill(self._beyond, -torch.inf).softmax(1)

    def mean(self, weights: Tensor) -> Tensor:
        """Return the weighted mean position (B, K, 2), in cells."""
        return torch.stack([(weights * self.x).sum(1), (weights * self.y).sum(1)], -1)


class GaussianHeatmapd(Transform):
    """Add a batch's `heatmaps`: for each of its `points`, a Gaussian that sums to 1.

    A missing point gives an empty map, which teaches nothing, and an `absent` vocal tract flat
    ones. A point beyond the view is moved onto its edge.

    Args:
        size: Cells along a side of a map.
        sigma: Spread of the Gaussian, in cells.
    """

    def __init__(self, size: int, sigma: float) -> None:
        self.size, self.sigma = size, sigma

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        points = data["points"].clamp(1 / self.size - 1, 1 - 1 / self.size)
        cells = torch.arange(self.size, device=points.device)[:, None, None]
        offsets = cells - to_cells(points, self.size)[:, None]
        # The floor keeps products of two tails clear of denormal numbers, which are slow.
        profiles = (-0.5 * (offsets / self.sigma) ** 2).clamp(min=-20).softmax(1).nan_to_num()
        profiles[data["absent"]] = 1 / self.size
        across, down = (profile.contiguous() for profile in profiles.unbind(-1))
        maps = down[:, :, None] * across[:, None]
        return {**data, "points": points, "heatmaps": maps.permute(0, 3, 1, 2)}


class HeatmapArgmaxd(Transform):
    """Decode a batch's logits `pred` into `points` and their `confidence` (B, K).

    A point is the weighted mean around its map's argmax. Its confidence, from 0 to 1, is the
    overlap of the map with the Gaussian of spread `sigma` that training asks for at that place.
    """

    def __init__(self, sigma: float) -> None:
        self.sigma = sigma

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        logits = data["pred"].float()
        size = logits.shape[-1]
        # On channels-last maps, pooling finds the argmax ten times faster than `argmax` does.
        peak, index = F.max_pool2d(logits, size, return_indices=True)
        index = index.flatten(1)
        window = Window(torch.stack([index % size, index // size], -1), size)
        weights = window.weights(by_cell(logits).gather(1, window.index))
        cells = window.mean(weights)
        peak_share = 1 / by_cell(logits - peak).clamp_(min=-20).exp_().sum(1, keepdim=True)
        found = weights * (peak_share / weights.amax(1, keepdim=True))
        squared = (window.x - cells[:, None, :, 0]) ** 2 + (window.y - cells[:, None, :, 1]) ** 2
        ideal = window.weights(-0.5 * squared / self.sigma**2)
        confidence = torch.minimum(found, ideal).sum(1)
        return {**data, "points": from_cells(cells, size), "confidence": confidence}
