"""A small residual U-Net that gives one heat map per point."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class LevelContrast(nn.Module):
    """Describe a magnitude image by two channels that do not depend on its gain.

    The first keeps the brightness across the head. The second divides by the local mean, which
    lifts the pharynx out of the shadow that a coil in front of the face leaves it in.
    """

    def forward(self, image: Tensor) -> Tensor:
        image = image.clamp(min=0)
        image = image / (image.mean((2, 3), keepdim=True) + 1e-12)
        local = F.avg_pool2d(F.avg_pool2d(image, 4), 5, 1, 2, count_include_pad=False)
        local = F.interpolate(local, scale_factor=4.0, mode="bilinear")
        return torch.cat([image.sqrt() - 0.8, image / (local + 0.15) - 0.7], 1)


class HeatmapHead(nn.Conv2d):
    """A 1x1 convolution that reads each point's heat map from the features.

    As a product of matrices, it gives the maps in the order in which decoding reads them.
    """

    def __init__(self, features: int, points: int) -> None:
        super().__init__(features, points, 1)

    def forward(self, features: Tensor) -> Tensor:
        # A softmax over the map ignores the bias, but processes that train together wait for it.
        bias = self.bias if self.training else None
        maps = F.linear(features.permute(0, 2, 3, 1), self.weight.flatten(1), bias)
        return maps.permute(0, 3, 1, 2)


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    # An even kernel at stride 2 keeps the coarser grid centred on the finer one.
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Stage(nn.Module):
    """Halve the grid, then refine with one residual block."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.down = _convolution(inputs, outputs, stride=2)
        self.first = _convolution(outputs, outputs)
        self.second = _convolution(outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        features = self.down(features).relu_()
        return self.second(self.first(features).relu_()).add_(features).relu_()


class _Merge(nn.Module):
    """Bring coarse features up to the grid of finer ones and mix the two."""

    def __init__(self, coarse: int, fine: int, outputs: int) -> None:
        super().__init__()
        self.project = _convolution(coarse, fine, kernel=1)
        self.mix = _convolution(fine, outputs)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        coarse = F.interpolate(self.project(coarse), scale_factor=2.0, mode="bilinear")
        return self.mix((coarse + fine).relu_()).relu_()


class PointNet(nn.Module):
    """Map images (B, 1, S, S) to heat-map logits (B, out_channels, S/4, S/4).

    Args:
        out_channels: Number of points.
        channels: Width at 1/2, 1/4, 1/8, ... of the input. S is a multiple of 2 ** len(channels).
        head_channels: Width of the features from which all heat maps are read.
    """

    def __init__(
        self,
        out_channels: int,
        channels: Sequence[int] = (16, 32, 64, 96, 96),
        head_channels: int = 64,
    ) -> None:
        super().__init__()
        self.level = LevelContrast()
        self.stem = _convolution(2, channels[0], kernel=4, stride=2)
        self.stages = nn.ModuleList(_Stage(a, b) for a, b in pairwise(channels))
        widths = list(channels[:0:-1])
        self.merges = nn.ModuleList(
            _Merge(coarse, fine, head_channels if i == len(widths) - 2 else fine)
            for i, (coarse, fine) in enumerate(pairwise(widths))
        )
        self.head = HeatmapHead(head_channels, out_channels)

    def forward(self, image: Tensor) -> Tensor:
        features = self.level(image).contiguous(memory_format=torch.channels_last)
        features = self.stem(features).relu_()
        skips = []
        for stage in self.stages:
            features = stage(features)
            skips.append(features)
        skips.pop()
        for merge in self.merges:
            features = merge(features, skips.pop())
        return self.head(features)
