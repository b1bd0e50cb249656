"""Fit any image-to-image network into the `vocal_tract` bundle."""

from torch import Tensor, nn
from torch.nn import functional as F

from vtbundle.anatomy import POINT_COUNT
from vtbundle.networks.point_net import HeatmapHead, LevelContrast


class PointAdapter(nn.Module):
    """Map images (B, 1, S, S) to heat-map logits (B, POINT_COUNT, S/4, S/4) through `backbone`.

    The image is levelled as for `PointNet`, and each 4x4 block becomes 32 channels of one cell.

    Args:
        backbone: Maps (B, 32, S/4, S/4) to (B, features, S/4, S/4).
        features: The backbone's output channels.
    """

    def __init__(self, backbone: nn.Module, features: int) -> None:
        super().__init__()
        self.level, self.backbone = LevelContrast(), backbone
        self.head = HeatmapHead(features, POINT_COUNT)

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self.backbone(F.pixel_unshuffle(self.level(image), 4)))
