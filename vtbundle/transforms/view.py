"""Resample frames into the square view that a network sees."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import torch
from monai.transforms import RandomizableTransform, Transform
from torch.nn import functional as F

from vtbundle.geometry import apply_affine
from vtbundle.transforms.resampling import bicubic

_BRIGHTEST = 1024


def cell_centres(size: int) -> np.ndarray:
    """Return the view coordinate, from -1 to 1, of each of `size` cells along one side."""
    return (2 * np.arange(size) + 1) / size - 1


@cache
def view_grid(size: int) -> np.ndarray:
    """Return the view coordinates (size * size, 2) of a view's pixels, row by row."""
    centres = cell_centres(size).astype(np.float32)
    grid = np.stack(np.meshgrid(centres, centres), -1).reshape(-1, 2)
    grid.flags.writeable = False
    return grid


def air_level(frames: np.ndarray) -> np.ndarray:
    """Return the brightness of air in each of frames (F, rows, columns), as (F, 1, 1).

    It is a low quantile without any constant border. The minimum would be that of a padding value,
    of black bars around a grey background, or of ringing.
    """
    step = max(1, min(frames.shape[1:]) // 28)
    sample = frames[:, ::step, ::step].astype(np.float32)
    rows, columns = (sample.max(a, keepdims=True) != sample.min(a, keepdims=True) for a in (2, 1))
    inside = rows & columns & np.isfinite(sample)
    ranked = np.sort(np.where(inside, sample, np.inf).reshape(len(frames), -1))
    level = ranked[np.arange(len(frames)), inside.sum((1, 2)) // 50]
    return np.where(np.isfinite(level), level, 0)[:, None, None]


def sample_view(
    frames: np.ndarray,
    pose: np.ndarray,
    size: int,
    grid: np.ndarray | None = None,
    *,
    unitless: bool = False,
    recurring: bool = False,
) -> torch.Tensor:
    """Return frames (F, rows, columns) as views (F, 1, size, size), each with its air at 0.

    Beyond the frame a view is black. `grid` replaces the regular `view_grid`, to warp it.
    `unitless` brings each frame to one scale and 11 bits, so that it is the same numbers in
    whatever unit it was saved. An 8-bit network turns a float's last bit into a tenth of a pixel.
    `recurring` says that many more frames will come in this pose.
    """
    pixels = np.array(frames, np.float32, order="C")
    pixels -= air_level(pixels)
    images = torch.from_numpy(pixels)[None].clamp_(min=0)
    if frames.dtype.kind == "f":
        images.nan_to_num_(0, 0, 0)
    if unitless:
        images.mul_(_BRIGHTEST / images.amax((2, 3), keepdim=True).clamp_(min=1e-30))
        images.copy_(images.half())
    extent = np.array(frames.shape[:0:-1])
    stride = np.hypot(*pose[:2, :2].T) * 2 / size  # Frame pixels to a view pixel, along x and y.
    if stride.max() > 1.5:
        # Point samples of a much finer frame would keep its noise and alias its edges.
        columns, rows = np.ceil(extent / np.maximum(stride / 1.25, 1)).astype(int).tolist()
        images = F.interpolate(images, (rows, columns), mode="bilinear", antialias=True)
    to_image = ((2 * pose[:2] + (0, 0, 1)) / extent[:, None] - (0, 0, 1)).astype(np.float32)
    at = apply_affine(to_image, view_grid(size) if grid is None else grid)
    return bicubic(images[0], at, recurring).view(-1, 1, size, size)


class SampleViewd(RandomizableTransform):
    """Replace an item's `image` by its view at `pose`, and move its `points` into that view.

    Args:
        size: Pixels along a side of the view.
        warp: Spread of a smooth random distortion, as a share of the view. It makes new
            anatomies out of few speakers.
    """

    def __init__(self, size: int, warp: float = 0.0) -> None:
        super().__init__()
        self.size, self.warp, self._grid = size, warp, view_grid(size)

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        grid: np.ndarray = self._grid
        target = apply_affine(np.linalg.inv(data["pose"]), data["points"]).astype(np.float32)
        points: np.ndarray = target
        if self.warp:
            waves = self.R.normal(0, 2.5, (2, 5)).astype(np.float32)
            phases = self.R.uniform(0, 2 * np.pi, 5).astype(np.float32)
            heights = self.R.normal(0, 2 * self.warp / np.sqrt(2.5), (5, 2)).astype(np.float32)
            # A wave is one along the rows times one down the columns, which spares most sines.
            across, down = np.exp(1j * grid[: self.size, :1] * waves[:, None])
            rows = (across * np.exp(1j * phases)).T[..., None] * heights[:, None]
            # NumPy's product would leave its threads spinning on the cores that torch needs.
            shift = torch.from_numpy(down) @ torch.from_numpy(rows).flatten(1)
            grid = grid + shift.imag.numpy().reshape(-1, 2)
            for _ in range(6):  # Points move by the inverse of what the sampling grid does.
                points = target - np.sin(points @ waves + phases) @ heights
        return {
            "image": sample_view(data["image"][None], data["pose"], self.size, grid)[0],
            "points": torch.from_numpy(points),
            "absent": torch.tensor(data.get("absent", False)),
        }


class ScaleViewsd(Transform):
    """Scale each view of a batch `image` (B, 1, S, S), and repeat it to `channels` channels.

    Args:
        by: The brightness that is set, "max" or "mean".
        to: What it is set to.
    """

    def __init__(self, by: str, to: float = 1.0, channels: int = 1) -> None:
        levels: dict[str, Callable[..., torch.Tensor]] = {"max": torch.amax, "mean": torch.mean}
        self.level = levels[by]
        self.to, self.channels = to, channels

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        image = data["image"].clamp(min=0)
        image *= self.to / (self.level(image, (2, 3), True) + 1e-12)
        return {**data, "image": image.repeat(1, self.channels, 1, 1)}
