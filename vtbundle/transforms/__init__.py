"""Transforms that the bundles' configs name."""

from vtbundle.transforms.contours import (
    BridgeLipsd,
    DropOutsided,
    FlagDoubtfuld,
    PointsToTracingd,
    SettleContactsd,
    SteadyPointsd,
    UntangleContoursd,
)
from vtbundle.transforms.edges import EdgeClassesd, TraceEdgesd
from vtbundle.transforms.fixed import FixedAugmentd
from vtbundle.transforms.framing import (
    RandAbsentd,
    RandBorderd,
    RandMarksd,
    RandRotateViewd,
    RandShiftViewd,
    RandZoomViewd,
    WholeFrameViewd,
)
from vtbundle.transforms.heatmaps import GaussianHeatmapd, HeatmapArgmaxd
from vtbundle.transforms.intensity import RandBlurd, RandContrastd, RandNoised, RandShadingd
from vtbundle.transforms.landmarks import LandmarkArgmaxd, LandmarkHeatmapd
from vtbundle.transforms.loading import LoadSeriesd, MarkBlankFramesd
from vtbundle.transforms.view import SampleViewd, ScaleViewsd

__all__ = [
    "BridgeLipsd",
    "DropOutsided",
    "EdgeClassesd",
    "FixedAugmentd",
    "FlagDoubtfuld",
    "GaussianHeatmapd",
    "HeatmapArgmaxd",
    "LandmarkArgmaxd",
    "LandmarkHeatmapd",
    "LoadSeriesd",
    "MarkBlankFramesd",
    "PointsToTracingd",
    "RandAbsentd",
    "RandBlurd",
    "RandBorderd",
    "RandContrastd",
    "RandMarksd",
    "RandNoised",
    "RandRotateViewd",
    "RandShadingd",
    "RandShiftViewd",
    "RandZoomViewd",
    "SampleViewd",
    "ScaleViewsd",
    "SettleContactsd",
    "SteadyPointsd",
    "TraceEdgesd",
    "UntangleContoursd",
    "WholeFrameViewd",
]
