"""Augmentation by a fixed list of changes, as in Eslami et al. (2020)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from vtbundle.geometry import similarity
from vtbundle.transforms.view import SampleViewd


@dataclass(frozen=True)
class Change:
    """Turn anticlockwise, shift by (x, y), zoom, blur, then add noise on a scale of 0 to 255."""

    degrees: float = 0.0
    shift_mm: tuple[float, float] = (0.0, 0.0)
    zoom: float = 1.0
    blur_mm: float = 0.0
    noise_variance: float = 0.0


class FixedAugmentd(SampleViewd):
    """Sample an item's view as `SampleViewd` does, with chance `prob` under one of `changes`.

    Args:
        size: Pixels along a side of the view.
        view_mm: What that side spans.
        changes: The fields of a `Change` for each.
        prob: With ten changes, 10/11 gives the paper's mix of each image and its ten copies.
    """

    def __init__(
        self,
        size: int,
        view_mm: float,
        changes: Sequence[Mapping[str, Any]],
        prob: float,
        warp: float = 0.0,
    ) -> None:
        super().__init__(size, warp)
        self.view_mm, self.prob = view_mm, prob
        self.changes = [Change(**fields) for fields in changes]

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        chosen = self.R.uniform() < self.prob
        change = self.changes[self.R.randint(len(self.changes))] if chosen else Change()
        shift = np.multiply(change.shift_mm, 2 / self.view_mm)
        moved = similarity(change.zoom) @ similarity(1, -change.degrees, shift)
        item = super().__call__({**data, "pose": data["pose"] @ np.linalg.inv(moved)})
        image = item["image"].numpy()
        if change.blur_mm:
            image = gaussian_filter(image, change.blur_mm * self.size / self.view_mm, axes=(1, 2))
        if change.noise_variance:
            spread = change.noise_variance**0.5 / 255 * image.max()
            image = image + self.R.normal(0, spread, image.shape).astype(np.float32)
        return {**item, "image": torch.from_numpy(image)}
