"""Bicubic resampling of many images at the same places."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


@lru_cache(maxsize=2)  # A clip is sampled at the same places from batch to batch.
def _taps(places: bytes, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    """Return the 16 pixels (N, 16) around each place, and torch's bicubic weight of each."""
    extent = torch.tensor([[columns], [rows]])
    at = ((torch.tensor(np.frombuffer(places, np.float32).reshape(-1, 2)).T + 1) * extent - 1) / 2
    wanted = at.contiguous().floor() + torch.arange(-1, 3)[:, None, None]
    inside = wanted.clamp(min=0).minimum(extent - 1)
    far = (wanted - at).abs()
    weight = torch.where(
        far < 1, (1.25 * far - 2.25) * far**2 + 1, 0.75 * (1 - far) * (far - 2) ** 2
    )
    (x, y), (across, down) = inside.int().unbind(1), (weight * (inside == wanted)).unbind(1)
    pixels, weights = y[:, None] * columns + x, down[:, None] * across
    return pixels.flatten(0, 1).T.contiguous(), weights.flatten(0, 1).T.contiguous()


def bicubic(images: Tensor, places: np.ndarray, recurring: bool) -> Tensor:
    """Return images (F, rows, columns) at places (N, 2), as (F, N). Beyond them it is black.

    Places are float32 (x, y), from -1 to 1 across an image. For `recurring` ones a table of
    weights is made, which takes as long as 15 images and then saves two thirds of the time.
    """
    if not recurring:
        grid = torch.from_numpy(places)[None, None]
        return F.grid_sample(images[None], grid, "bicubic", align_corners=False)[0, :, 0]
    pixels, weights = _taps(places.tobytes(), *images.shape[1:])
    by_pixel = images.flatten(1).T.contiguous()
    return F.embedding_bag(pixels, by_pixel, mode="sum", per_sample_weights=weights).T.contiguous()
