"""Resample frames into the square view that a network sees."""

from collections.abc import Callable, Mapping, Sequence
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

    It is a low quantile without any flat border. The minimum would be that of a padding value, of
    black bars around a grey background, or of ringing. A row or column counts by how much it
    varies, so that no single grey level turns a border into air.
    """
    step = max(1, min(frames.shape[1:]) // 28)
    sample = frames[:, ::step, ::step].astype(np.float32)
    sample[np.isinf(sample)] = np.nan
    rows, columns = (np.fmax.reduce(sample, a) - np.fmin.reduce(sample, a) for a in (2, 1))
    usual = np.sort(np.nan_to_num(rows), 1)[:, [-1 - rows.shape[1] // 10]] + np.float32(1e-30)
    rows, columns = (np.fmin(np.fmax(18 * own / usual - 0.1, 0), 1) for own in (rows, columns))
    weights = (rows[:, :, None] * columns[:, None] * np.isfinite(sample)).reshape(len(frames), -1)
    order = (sample := sample.reshape(len(frames), -1)).argsort()
    weights, ranked = (np.take_along_axis(own, order, 1) for own in (weights, sample))
    ranked, counted, below = np.nan_to_num(ranked), (weights > 0).cumsum(1), weights.cumsum(1)
    level = ranked[np.arange(len(frames)), (counted > counted[:, -1:] // 50).argmax(1)]
    # A quantile jumps across a hole in the histogram. The mean of a band around it does not.
    band = np.diff((below / (below[:, -1:] + 1e-30)).clip(0.015, 0.025), prepend=np.float32(0.015))
    smooth, leeway = 100 * np.vecdot(band, ranked), 0.005 * usual[:, 0]
    return level.clip(smooth - leeway, smooth + leeway)[:, None, None]


def above_air(frames: np.ndarray, unitless: bool = False) -> torch.Tensor:
    """Return frames (F, rows, columns) as floats, each with its air at 0.

    `unitless` brings each frame to one scale and 11 bits, so that it is the same numbers in
    whatever unit it was saved. An 8-bit network turns a float's last bit into a tenth of a pixel.
    """
    pixels = np.array(frames, np.float32, order="C")
    pixels -= air_level(pixels)
    images = torch.from_numpy(pixels).clamp_(min=0)
    if frames.dtype.kind == "f":
        images.nan_to_num_(0, 0, 0)
    if unitless:
        images.mul_(_BRIGHTEST / images.amax((1, 2), keepdim=True).clamp_(min=1e-30))
        images.copy_(images.half())
    return images


def no_finer(images: torch.Tensor, stride: np.ndarray) -> torch.Tensor:
    """Shrink images (F, rows, columns) that will be sampled only every `stride` (x, y) pixels.

    Point samples of a much finer frame would keep its noise and alias its edges.
    """
    if stride.max() <= 1.5:
        return images
    columns, rows = np.ceil(images.shape[:0:-1] / np.maximum(stride / 1.25, 1)).astype(int).tolist()
    return F.interpolate(images[None], (rows, columns), mode="bilinear", antialias=True)[0]


def to_unit_square(to_pixels: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Turn an affine to the pixels of a frame into one (2, 3) to its sides as -1 and 1."""
    extent = np.array(shape[::-1])[:, None]
    return ((2 * to_pixels[:2] + (0, 0, 1)) / extent - (0, 0, 1)).astype(np.float32)


def sample_view(
    frames: np.ndarray,
    pose: np.ndarray,
    size: int,
    *,
    unitless: bool = False,
    recurring: bool = False,
) -> torch.Tensor:
    """Return frames (F, rows, columns) as views (F, 1, size, size), each with its air at 0.

    Beyond the frame a view is black.
    `unitless` is as for `above_air`. `recurring` says that many more frames will come in this pose.
    """
    return _view(above_air(frames, unitless), pose, size, view_grid(size), recurring)


def _view(
    images: torch.Tensor, pose: np.ndarray, size: int, grid: np.ndarray, recurring: bool = False
) -> torch.Tensor:
    at = apply_affine(to_unit_square(pose, images.shape[1:]), grid)
    images = no_finer(images, np.hypot(*pose[:2, :2].T) * 2 / size)
    return bicubic(images, at, recurring).view(-1, 1, size, size)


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
        return self.sample(above_air(data["image"][None]), data)

    def sample(self, images: torch.Tensor, data: Mapping[str, Any]) -> dict[str, Any]:
        """Return the new item, given its frame from `above_air`."""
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
            "image": _view(images, data["pose"], self.size, grid)[0],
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
