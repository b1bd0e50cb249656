"""Transforms that the bundles' configs name."""

from vtbundle.transforms.contours import (
    CloseContactsd,
    DropHiddend,
    DropOutsided,
    FlagDoubtfuld,
    PointsToTracingd,
    SteadyPointsd,
    TouchNearbyd,
    UntangleContoursd,
)
from vtbundle.transforms.detail import SampleStagesd
from vtbundle.transforms.edges import EdgeClassesd, TraceEdgesd
from vtbundle.transforms.fixed import FixedAugmentd
from vtbundle.transforms.framing import (
    RandAbsentd,
    RandBorderd,
    RandMarksd,
    RandOutOfViewd,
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
    "CloseContactsd",
    "DropHiddend",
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
    "RandOutOfViewd",
    "RandRotateViewd",
    "RandShadingd",
    "RandShiftViewd",
    "RandZoomViewd",
    "SampleStagesd",
    "SampleViewd",
    "ScaleViewsd",
    "SteadyPointsd",
    "TouchNearbyd",
    "TraceEdgesd",
    "UntangleContoursd",
    "WholeFrameViewd",
]
