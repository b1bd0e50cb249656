"""Flat-net, of Eslami, Neuschaefer-Rube and Serrurier (2020)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class FlatNet(nn.Module):
    """Map images (B, in_channels, S, S) to heat maps (B, out_channels, S, S) from -1 to 1.

    Five branches of dilation 1 to 5 are joined, and nothing is pooled. Defaults are the paper's.

    Args:
        out_channels: Number of landmarks.
        in_channels: Channels of the image.
        branch_channels: Widths of a branch's two 9x9 convolutions.
        head_channels: Widths of the 5x5 convolution and of the two 1x1 convolutions after it.
    """

    def __init__(
        self,
        out_channels: int,
        in_channels: int = 3,
        branch_channels: Sequence[int] = (32, 64),
        head_channels: Sequence[int] = (256, 128, 64),
    ) -> None:
        super().__init__()
        (first, second), (joined, third, fourth) = branch_channels, head_channels
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(in_channels, first, 9, padding=4 * dilation, dilation=dilation),
                nn.ReLU(inplace=True),
                nn.Conv2d(first, second, 9, padding=4 * dilation, dilation=dilation),
                nn.ReLU(inplace=True),
            )
            for dilation in range(1, 6)
        )
        self.head = nn.Sequential(
            nn.Conv2d(5 * second, joined, 5, padding=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(joined, third, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(third, fourth, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(fourth, out_channels, 1),
            nn.Tanh(),
        )

    def forward(self, image: Tensor) -> Tensor:
        return self.head(torch.cat([branch(image) for branch in self.branches], 1))
