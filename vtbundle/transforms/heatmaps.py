"""Turn points into heat maps and back, to a fraction of a cell.

Points are (B, K, 2) in view coordinates, and maps are (B, K, S, S). MONAI's `GenerateHeatmap`
rounds to whole cells, which here are almost 8 mm wide.
"""

from collections.abc import Mapping
from typing import Any

import torch
from monai.transforms import Transform
from torch import Tensor

_RADIUS = 2
_SIDE = 2 * _RADIUS + 1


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
    """The 5x5 cells around whole cells `x` and `y` (B, K), on maps of `size` cells a side.

    Attributes:
        index: Where each cell is in `by_cell` maps, (B, 25, K).
    """

    def __init__(self, x: Tensor, y: Tensor, size: int) -> None:
        steps = torch.arange(-_RADIUS, _RADIUS + 1, device=x.device)[:, None]
        wanted = torch.stack([x, y], 1)[:, :, None] + steps
        inside = wanted.clamp(0, size - 1)
        self._cells, self._inside = wanted.float(), (wanted == inside).float()
        self.index = ((inside[:, 1] * size)[:, :, None] + inside[:, :1]).flatten(1, 2)

    def spread(self, values: Tensor) -> Tensor:
        """Return the values at `index` as (B, 5, 5, K), with 0 for cells beyond the map."""
        square = values.reshape(-1, _SIDE, _SIDE, values.shape[-1])
        return square * self._inside[:, :1] * self._inside[:, 1, :, None]

    def mean(self, weights: Tensor) -> Tensor:
        """Return the mean position (B, 2, K), in cells, under weights from `spread`."""
        profiles = torch.stack([weights.sum(1), weights.sum(2)], 1)
        return (profiles * self._cells).sum(2) / profiles.sum(2)

    def gaussian(self, centres: Tensor, sigma: float) -> Tensor:
        """Return Gaussians (B, 5, 5, K) at `centres` (B, 2, K) that sum to 1 on the map."""
        offsets = self._cells - centres[:, :, None]
        profiles = (offsets * offsets * (-0.5 / sigma**2)).exp() * self._inside
        profiles = profiles / profiles.sum(2, keepdim=True)
        return profiles[:, :1] * profiles[:, 1, :, None]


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
        # Each step runs along the points, which lie side by side in memory.
        logits = data["pred"].float().permute(0, 2, 3, 1)
        _, size, _, count = map(int, logits.shape)
        peak, y = logits.amax(2).max(1)
        row = logits.gather(1, y[:, None, None].expand(-1, 1, size, -1))
        window = Window(row.argmax(2)[:, 0], y, size)
        odds = (logits.reshape(-1, size * size, count) - peak[:, None]).exp()
        weights = window.spread(odds.gather(1, window.index))
        cells = window.mean(weights)
        found = weights / odds.sum(1)[:, None, None]
        confidence = torch.minimum(found, window.gaussian(cells, self.sigma)).sum((1, 2))
        return {**data, "points": from_cells(cells, size).transpose(1, 2), "confidence": confidence}
