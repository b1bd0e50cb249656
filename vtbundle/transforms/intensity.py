"""Augment the brightness of a whole batch `image` (B, 1, S, S), differently for each image.

MONAI's intensity transforms draw one strength for each call, and would have to run per image.
"""

from collections.abc import Mapping
from typing import Any

import torch
from monai.transforms import RandomizableTrait, Transform
from torch import Tensor
from torch.nn import functional as F


def _uniform(image: Tensor, low: float, high: float) -> Tensor:
    return image.new_empty(len(image), 1, 1, 1).uniform_(low, high)


def _field(image: Tensor, cells: int) -> Tensor:
    coarse = image.new_empty(len(image), 1, cells, cells).normal_()
    return F.interpolate(coarse, image.shape[2:], mode="bilinear")


class _RandIntensityd(Transform, RandomizableTrait):
    def __init__(self, strength: float, prob: float) -> None:
        self.strength, self.prob = strength, prob

    def change(self, image: Tensor) -> Tensor:
        """Return the changed images, given images with a mean of 1."""
        raise NotImplementedError

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        image = data["image"].clamp(min=0)
        image /= image.mean((2, 3), keepdim=True) + 1e-12
        chosen = torch.rand(len(image), device=image.device) < self.prob
        if chosen.any():
            image[chosen] = self.change(image[chosen])
        return {**data, "image": image}


class RandShadingd(_RandIntensityd):
    """Multiply by a smooth field whose logarithm spreads by up to `strength`."""

    def change(self, image: Tensor) -> Tensor:
        field = _field(image, 3) + 0.5 * _field(image, 10)
        return image * (field * _uniform(image, 0, self.strength)).exp()


class RandContrastd(_RandIntensityd):
    """Apply a gamma whose logarithm is within `strength`. At times, clip highlights or add haze."""

    def change(self, image: Tensor) -> Tensor:
        image = torch.minimum(image, _uniform(image, 0.4, 2) * image.amax((2, 3), keepdim=True))
        image += _uniform(image, -1.5, 0.5).clamp(min=0) * (8 * image).clamp(max=1)
        return image ** _uniform(image, -self.strength, self.strength).exp()


class RandBlurd(_RandIntensityd):
    """Blend by up to `strength` with a blurred copy, or sharpen by half as much."""

    def change(self, image: Tensor) -> Tensor:
        blurred = F.avg_pool2d(F.avg_pool2d(image, 2, 1, 1), 2, 1)
        return torch.lerp(image, blurred, _uniform(image, -self.strength / 2, self.strength))


class RandNoised(_RandIntensityd):
    """Add Rician noise of up to `strength` times the mean brightness, inside the frame."""

    def change(self, image: Tensor) -> Tensor:
        cells = int(image.shape[2] * (0.5 + 0.5 * torch.rand(())))
        sigma = self.strength * _uniform(image, 0, 1) ** 2 * (image > 0)
        return torch.hypot(image + sigma * _field(image, cells), sigma * _field(image, cells))
