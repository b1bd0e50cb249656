"""Flat-net's heat maps: one for each landmark, with a peak of 1, on the grid of the image."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from monai.transforms import Transform
from torch import Tensor

from vtbundle.anatomy import LANDMARK_INDEX, LANDMARKS, Layout
from vtbundle.errors import BundleError
from vtbundle.transforms.heatmaps import from_cells, to_cells


def landmark_names(landmarks: str | Sequence[str] | None) -> list[str]:
    """Return the landmarks that a config names, or all 21 for None."""
    if landmarks is None:
        return list(LANDMARKS)
    names = [landmarks] if isinstance(landmarks, str) else list(landmarks)
    if not names or len(set(names) & set(LANDMARKS)) != len(names):
        raise BundleError(
            f"landmarks is {landmarks}. List some of {', '.join(LANDMARKS)}, each once."
        )
    return sorted(names)  # So that the order in a config cannot put weights on other channels.


class LandmarkHeatmapd(Transform):
    """Add a batch's `heatmaps` (B, K, S, S), and whether each landmark is `labelled` (B, K).

    Args:
        landmarks: Their names, or None for all.
        sigma: Spread of the Gaussian, in pixels of the view.
    """

    def __init__(self, landmarks: Sequence[str] | None, sigma: float) -> None:
        self.index, self.sigma = [LANDMARK_INDEX[n] for n in landmark_names(landmarks)], sigma

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        size = data["image"].shape[-1]
        centres = to_cells(data["points"][:, self.index], size)
        offsets = torch.arange(size, device=centres.device)[:, None, None] - centres[:, None]
        # The floor keeps products of two tails clear of denormal numbers, which are slow.
        profiles = (-0.5 * (offsets / self.sigma) ** 2).clamp(min=-20).exp().nan_to_num()
        maps = (profiles[:, :, None, :, 1] * profiles[:, None, :, :, 0]).permute(0, 3, 1, 2)
        return {**data, "heatmaps": maps, "labelled": centres.isfinite().all(-1)}


def _vertex(maps: Tensor, index: Tensor, place: Tensor, stride: int, size: int) -> Tensor:
    """Return how far along one axis the parabola through three cells peaks from the middle one."""
    step = stride * ((place > 0) & (place < size - 1))
    before, middle, after = (maps.gather(2, index + side * step) for side in (-1, 0, 1))
    return (after - before) / (2 * (2 * middle - before - after)).clamp(min=1e-12)


class LandmarkArgmaxd(Transform):
    """Decode a batch's heat maps `pred` into `points`, with each map's peak as `confidence`.

    Args:
        landmarks: Their names, or None for all.
        subpixel: Refine the argmax by a parabola along each axis, for grids coarser than 1 mm.
        min_peak: A map that stays at or below this has no landmark.
    """

    def __init__(
        self, landmarks: Sequence[str] | None, subpixel: bool = False, min_peak: float = 0.0
    ) -> None:
        self.layout = Layout({}, {name: i for i, name in enumerate(landmark_names(landmarks))})
        self.subpixel, self.min_peak = subpixel, min_peak

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        size, maps = data["pred"].shape[-1], data["pred"].float().flatten(2)
        peak, index = maps.max(2, keepdim=True)
        x, y = index % size, index // size
        if self.subpixel:
            x, y = x + _vertex(maps, index, x, 1, size), y + _vertex(maps, index, y, size, size)
        absent = peak <= self.min_peak
        points = from_cells(torch.cat([x, y], 2), size).masked_fill(absent, torch.nan)
        confidence = peak.clamp(0, 1).masked_fill(absent, torch.nan)[..., 0]
        return {**data, "points": points, "confidence": confidence, "layout": self.layout}
