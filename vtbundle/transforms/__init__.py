"""Transforms that the bundles' configs name."""

from vtbundle.transforms.contours import DropOutsided, PointsToTracingd, UntangleContoursd
from vtbundle.transforms.framing import (
    RandAbsentd,
    RandBorderd,
    RandRotateViewd,
    RandShiftViewd,
    RandZoomViewd,
)
from vtbundle.transforms.heatmaps import GaussianHeatmapd, HeatmapArgmaxd
from vtbundle.transforms.intensity import RandBlurd, RandContrastd, RandNoised, RandShadingd
from vtbundle.transforms.loading import LoadSeriesd, MarkBlankFramesd
from vtbundle.transforms.view import SampleViewd

__all__ = [
    "DropOutsided",
    "GaussianHeatmapd",
    "HeatmapArgmaxd",
    "LoadSeriesd",
    "MarkBlankFramesd",
    "PointsToTracingd",
    "RandAbsentd",
    "RandBlurd",
    "RandBorderd",
    "RandContrastd",
    "RandNoised",
    "RandRotateViewd",
    "RandShadingd",
    "RandShiftViewd",
    "RandZoomViewd",
    "SampleViewd",
    "UntangleContoursd",
]
