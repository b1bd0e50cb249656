"""The encoder-decoder of Somandepalli, Toutios and Narayanan (2017)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class ResponseNorm(nn.Module):
    """Local response normalisation: x / (2 + 1e-4 * the sum of squares over 5 channels) ** 0.75.

    It equals `nn.LocalResponseNorm(5, 5e-4, 0.75, 2)`, which on a CPU takes longer than the
    convolutions around it.
    """

    band: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        band = torch.full((channels, channels), 1e-4).triu(-2).tril(2)
        self.register_buffer("band", band, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        cells = features.permute(0, 2, 3, 1)
        root = (cells.square() @ self.band).add_(2).rsqrt()
        return (cells * root * root.sqrt()).permute(0, 3, 1, 2)


class EdgeNet(nn.Module):
    """Map images (B, 1, 84, 84) to logits (B, out_channels, 84, 84). The loss takes the softmax.

    Args:
        out_channels: Number of classes.
        lrn: Whether local response normalisation follows each convolution but the last.
    """

    def __init__(self, out_channels: int = 14, lrn: bool = True) -> None:
        super().__init__()
        widths = (1, 16, 32, 64, 128, 128, 64, 32, 16)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(a, b, 3, padding=1), ResponseNorm(b) if lrn else nn.Identity())
            for a, b in zip(widths, widths[1:], strict=False)
        )
        self.head = nn.Conv2d(widths[-1], out_channels, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:  # As Keras starts.
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, image: Tensor) -> Tensor:
        # ReLU and a maximum commute, and after pooling there is a quarter as much to do.
        x = F.pad(F.max_pool2d(self.blocks[0](image), 3, 2).relu(), (1, 1, 1, 1))
        x = F.max_pool2d(self.blocks[1](x), 3, 2).relu()
        x = F.max_pool2d(self.blocks[2](x), 3, 2).relu()
        x = F.interpolate(self.blocks[4](self.blocks[3](x).relu()), scale_factor=2.0)
        x = F.pad(F.interpolate(self.blocks[5](x), scale_factor=2.0), (1, 1, 1, 1))
        return self.head(self.blocks[7](F.interpolate(self.blocks[6](x), scale_factor=2.0)))
