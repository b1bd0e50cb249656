"""The second stage: a network that reads the scan across each contour, at its own resolution.

Points are (B, POINT_COUNT, 2) in the standard view, in mm of an average head.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vtbundle.anatomy import FREE_LANDMARKS, LANDMARK_INDEX, POINT_COUNT
from vtbundle.contours.layout import AFTER, BEFORE, CONSTRICTIONS, SPINES
from vtbundle.contours.pose import MEAN_SHAPE, VIEW_MM

# Where a strip is sampled, in mm along the contour and across it: a fine line between two coarse.
STRIP = np.array(
    [
        (along, across)
        for along, count in ((-2.2, 11), (0, 21), (2.2, 11))
        for across in np.linspace(-8, 8, count)
    ]
)

# A landmark off the contours lies along the palatal plane.
_FROM, _TO = BEFORE.copy(), AFTER.copy()
_FREE = [LANDMARK_INDEX[name] for name in FREE_LANDMARKS]
_FROM[_FREE], _TO[_FREE] = SPINES
_ENDS_OF_BONE = np.isin(np.arange(POINT_COUNT), SPINES)[:, None]
_AROUND = np.stack([BEFORE[BEFORE], BEFORE, AFTER, AFTER[AFTER]], 1)
_SHARED = 16  # Channels that points far apart tell each other.


class Refined(NamedTuple):
    """The moved points, and logits of what holds for each of them or, in `closed`, for the frame.

    Attributes:
        near: The point is within `NEAR_MM` of its true contour.
        touches: It lies against the opposite wall.
        hidden: The scan does not show it.
        closed: Each of `CONSTRICTIONS` is closed, (B, 4).
    """

    points: Tensor
    near: Tensor
    touches: Tensor
    hidden: Tensor
    closed: Tensor


NEAR_MM = 2.0


def _turned(vectors: Tensor) -> Tensor:
    return torch.stack([-vectors[..., 1], vectors[..., 0]], -1)


def directions(points: Tensor) -> tuple[Tensor, Tensor]:
    """Return the unit vectors along each point's contour and across it."""
    along = F.normalize(points[:, _TO] - points[:, _FROM], dim=-1)
    # What is unsure about the bone's ends is how far they reach, so their strips run along it.
    along = torch.where(torch.tensor(_ENDS_OF_BONE, device=points.device), _turned(along), along)
    return along, _turned(along)


def sample_strips(images: Tensor, points: Tensor, to_image: Tensor) -> Tensor:
    """Return the strips (B, POINT_COUNT, samples) of images (B, rows, columns).

    `to_image` (B, 2, 3) maps a point to its image, which runs from -1 to 1. Beyond, it is black.
    """
    frames = torch.stack([points, *directions(points)], 2).flatten(1, 2) @ to_image[..., :2].mT
    frames = frames.unflatten(1, (POINT_COUNT, 3))
    frames[:, :, 0] += to_image[:, None, :, 2]
    steps = points.new_tensor(np.kron(np.c_[np.ones(len(STRIP)), STRIP].T, np.eye(2)))
    grid = (frames.flatten(2) @ steps).unflatten(2, (-1, 2))
    return F.grid_sample(images[:, None], grid, "bicubic", align_corners=False)[:, 0]


def _layer(inputs: int, outputs: int, kernel: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = (0, kernel // 2 * dilation)
    convolution = nn.Conv2d(inputs, outputs, (1, kernel), 1, padding, (1, dilation), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Opposite(nn.Module):
    """Find the nearest point of the wall that each point faces, or else the point itself."""

    def __init__(self) -> None:
        super().__init__()
        faces = np.zeros((POINT_COUNT, POINT_COUNT), bool)
        for soft, walls in CONSTRICTIONS.values():
            faces[np.ix_(soft.at, np.concatenate([wall.at for wall in walls]))] = True
        self._soft: Any = np.flatnonzero(faces.any(1))
        self._walls: Any = np.flatnonzero(faces.any(0))
        self._barred = np.where(faces[np.ix_(self._soft, self._walls)], 0, 1e9)
        self._place: Any = np.maximum(faces.any(1).cumsum() - 1, 0)
        self._has_one = faces.any(1)

    def forward(self, points: Tensor) -> Tensor:
        soft, walls = points[:, self._soft], points[:, self._walls]
        far = (walls * walls).sum(2)[:, None] - 2 * soft @ walls.transpose(1, 2)
        nearest = (far + points.new_tensor(self._barred)).argmin(2)
        nearest = nearest.new_tensor(self._walls)[nearest][:, self._place]
        itself = torch.arange(POINT_COUNT, device=points.device)
        return torch.where(torch.tensor(self._has_one, device=points.device), nearest, itself)


class StripNet(nn.Module):
    """Map the strips at some points, and those points, to `Refined`.

    Convolutions run along the contours. Halfway, each point hears from the whole tract and from
    the wall that it faces.

    Args:
        channels: Width of every layer.
        dilations: One for each residual layer.
    """

    def __init__(self, channels: int = 96, dilations: Sequence[int] = (1, 1, 2, 1, 3, 1)) -> None:
        super().__init__()
        self.opposite = _Opposite()
        self.stem = _layer(2 * len(STRIP) + 15, channels)
        self.identity = nn.Parameter(0.3 * torch.randn(channels, 1, POINT_COUNT))
        self.layers = nn.ModuleList(_layer(channels, channels, 3, step) for step in dilations)
        self.tell, self.hear = _layer(channels, _SHARED), _layer(2 * _SHARED, channels)
        self.spread = nn.Linear(POINT_COUNT, POINT_COUNT, bias=False)
        self.head = nn.Conv2d(channels, 6, 1)
        nn.init.zeros_(self.head.weight)
        self.head.bias = nn.Parameter(torch.tensor([0.0, 0, 2, -2, -5, -4]))

    def _features(
        self, strips: Tensor, points: Tensor, facing: Tensor, along: Tensor, across: Tensor
    ) -> Tensor:
        """Describe each point in a way that depends neither on the gain nor on the coil."""
        peak = strips.amax(2, keepdim=True)
        level = torch.maximum(peak, peak[:, _AROUND].amax(2)).clamp(min=0)
        usual = level.mean(1, keepdim=True) + 1e-12
        strips = (strips / (level + 0.05 * usual)).clamp(min=0)
        facing = points.gather(1, facing[..., None].expand(-1, -1, 2))
        others = torch.cat([points[:, _AROUND], facing[:, :, None]], 2).flatten(2)
        x, y = others[..., ::2] - points[..., :1], others[..., 1::2] - points[..., 1:]
        local = torch.cat([x * own[..., :1] + y * own[..., 1:] for own in (along, across)], 2)
        unusual = points - points.new_tensor(MEAN_SHAPE * VIEW_MM / 2)
        place = torch.cat([local / 8, unusual / 15, across, level / usual - 1], 2)
        return torch.cat([2 * strips - 1, 2.5 * (strips + 0.01).sqrt() - 1.5, place.tanh()], 2)

    def forward(self, strips: Tensor, points: Tensor) -> Refined:
        with torch.autocast(points.device.type, enabled=False):
            facing, (along, across) = self.opposite(points), directions(points)
            features = self._features(strips, points, facing, along, across)
        features = self.stem(features[:, None].permute(0, 3, 1, 2))
        features = (features + self.identity.to(features.dtype)).relu()
        for number, layer in enumerate(self.layers):
            if number == len(self.layers) // 2:
                told = self.tell(features)
                faced = told.gather(3, facing[:, None, None].expand(-1, _SHARED, 1, -1))
                heard = torch.cat([self.spread(told), faced], 1)
                features = features + self.hear(heard.contiguous(memory_format=torch.channels_last))
            features = features + layer(features).relu()
        with torch.autocast(points.device.type, enabled=False):
            features = features.float().permute(0, 2, 3, 1)[:, 0]
            found = F.linear(features, self.head.weight.flatten(1), self.head.bias)
        moved = points + found[..., :1] * along + found[..., 1:2] * across
        closed = [found[:, soft.at, 4].logsumexp(1) for soft, _ in CONSTRICTIONS.values()]
        return Refined(moved, found[..., 2], found[..., 3], found[..., 5], torch.stack(closed, 1))
