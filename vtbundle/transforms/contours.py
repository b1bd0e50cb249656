"""Postprocessing of a whole series' `points`, (frames, points, 2) in frame pixels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from monai.transforms import Transform

from vtbundle.anatomy import FULL_LAYOUT, PARTS
from vtbundle.contours.contacts import settle
from vtbundle.contours.pose import pixel_mm
from vtbundle.contours.seam import bridge_lips
from vtbundle.contours.steadying import steady
from vtbundle.contours.tangles import untangle
from vtbundle.cores import by_frames, on_cores
from vtbundle.geometry import cross
from vtbundle.tracing import Tracing
from vtbundle.transforms.view import air_level


class SteadyPointsd(Transform):
    """Average each part over the frames that are near in time and in which it has hardly moved.

    Without frame times nothing changes, since the frames may be unrelated.

    Args:
        skull: For the nose and palate, the sigmas of the weights, in seconds and in mm.
        moving: The same for each articulator that moves.
    """

    def __init__(self, skull: tuple[float, float], moving: tuple[float, float]) -> None:
        self.skull, self.moving = skull, moving

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        if (time_s := data["series"].time_s) is None:
            return dict(data)
        scale = pixel_mm(data["poses"])
        return {**data, "points": steady(data["points"], time_s, scale, self.skull, self.moving)}


class BridgeLipsd(Transform):
    """Bring the lips together where the image between them has `share` of their brightness."""

    def __init__(self, share: float) -> None:
        self.share = share

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        frames, scale = data["series"].frames, pixel_mm(data["poses"])
        air = by_frames(air_level, frames)
        return {**data, "points": bridge_lips(frames, air, data["points"], scale, self.share)}


class SettleContactsd(Transform):
    """Close a narrow gap at the lips, tongue or velum, and keep contours out of each other.

    Args:
        closed_mm: A gap up to this is a contact.
        open_mm: A gap from this on stays as it is. One in between is narrowed.
    """

    def __init__(self, closed_mm: float, open_mm: float) -> None:
        self.closed_mm, self.open_mm = closed_mm, open_mm

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        poses = data["poses"]
        scale = pixel_mm(poses)
        scale[:, 0] *= np.sign(cross(poses[:, 0], poses[:, 1]))
        return {**data, "points": settle(data["points"], scale, self.closed_mm, self.open_mm)}


class DropOutsided(Transform):
    """Mark points beyond the frame as missing.

    Those within `margin`, a share of the frame's side, are moved onto its border.
    """

    def __init__(self, margin: float = 0.02) -> None:
        self.margin = margin

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        points, confidence = data["points"].copy(), data["confidence"].copy()
        outside = np.zeros(confidence.shape, bool)
        for axis, side in enumerate(data["series"].frame_shape[::-1]):
            points[..., axis] = points[..., axis].clip(0, side - 1)
            outside |= np.abs(points[..., axis] - data["points"][..., axis]) > self.margin * side
        points[outside], confidence[outside] = np.nan, np.nan
        return {**data, "points": points, "confidence": confidence}


class PointsToTracingd(Transform):
    """Split the points into named contours and landmarks, as the item's `tracing`."""

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        series, points, layout = data["series"], data["points"], data.get("layout", FULL_LAYOUT)
        tracing = Tracing.from_points(series, points, confidence=data["confidence"], layout=layout)
        return {**data, "tracing": tracing}


class UntangleContoursd(Transform):
    """Undo any loop or zigzag in the contours of the item's `tracing`."""

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        tracing = data["tracing"]
        mended = on_cores(untangle, tracing.contours.values(), frames=tracing.frame_count)
        contours = dict(zip(tracing.contours, mended, strict=True))
        return {**data, "tracing": replace(tracing, contours=contours)}


class FlagDoubtfuld(Transform):
    """Put each contour, and ANS, PNS, UT and LT, in doubt where it is below `min_confidence`."""

    def __init__(self, min_confidence: float) -> None:
        self.min_confidence = min_confidence

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        tracing = data["tracing"]
        rated = tracing.contour_confidence | tracing.confidence
        doubts = {part: rated[part] < self.min_confidence for part in PARTS if part in rated}
        return {**data, "tracing": tracing.with_doubts(doubts)}
