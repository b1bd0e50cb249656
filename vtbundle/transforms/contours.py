"""Postprocessing of a whole series' `points`, (frames, points, 2) in frame pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from monai.transforms import Transform
from scipy.ndimage import uniform_filter1d

from vtbundle.anatomy import FULL_LAYOUT, PARTS
from vtbundle.contours.contacts import close, narrow_contacts
from vtbundle.contours.pose import pixel_mm
from vtbundle.contours.steadying import steady
from vtbundle.contours.tangles import untangle
from vtbundle.cores import on_cores
from vtbundle.geometry import cross
from vtbundle.tracing import Tracing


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


def _signed_scale(poses: np.ndarray) -> np.ndarray:
    """Return each frame's mm to a pixel, with x negative for a mirrored head."""
    scale = pixel_mm(poses)
    scale[:, 0] *= np.sign(cross(poses[:, 0], poses[:, 1]))
    return scale


class TouchNearbyd(Transform):
    """For a bundle without a second stage: take a gap under `within_mm` for a contact."""

    def __init__(self, within_mm: float) -> None:
        self.within_mm = within_mm

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        scale = _signed_scale(data["poses"])
        closed, touches = narrow_contacts(data["points"], scale, self.within_mm)
        return {**data, "closed": closed, "touches": touches}


class CloseContactsd(Transform):
    """Make contours touch where the item is `closed`, and keep them apart and uncrossed elsewhere.

    Args:
        min_chance: A constriction is closed from this chance on. Give one for all, or one for each
            of the lips, the tongue's tip and body, and the port.
    """

    def __init__(self, min_chance: float | Sequence[float] = 0.5) -> None:
        self.min_chance = np.array(min_chance)

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        scale, closed = _signed_scale(data["poses"]), data["closed"] >= self.min_chance
        return {**data, "points": close(data["points"], scale, closed, data["touches"])}


class DropHiddend(Transform):
    """Mark the points that are `hidden` as missing: those that are cut off, or have faded out.

    What a scan shows does not flicker, so a clip's frames within `window_s` share the decision. A
    frame that shows nothing at all is left out of that.
    """

    def __init__(self, window_s: float = 0.0) -> None:
        self.window_s = window_s

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        chance, time_s = data["hidden"].copy(), data["series"].time_s
        shown = np.flatnonzero((chance < 0.5).any(1))
        if time_s is not None and np.ptp(time_s):
            width = self.window_s * (len(time_s) - 1) / np.ptp(time_s)
            chance[shown] = uniform_filter1d(chance[shown], 2 * int(width / 2) + 1, 0)
        points, confidence = data["points"].copy(), data["confidence"].copy()
        points[chance >= 0.5], confidence[chance >= 0.5] = np.nan, np.nan
        return {**data, "points": points, "confidence": confidence}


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
    """Put each contour, and ANS, PNS, UT and LT, in doubt where it is below `min_confidence`.

    A part that is named in `apart` has the limit given there.
    """

    def __init__(self, min_confidence: float, apart: Mapping[str, float] | None = None) -> None:
        self.limits = dict.fromkeys(PARTS, min_confidence) | dict(apart or {})

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        tracing = data["tracing"]
        rated = tracing.contour_confidence | tracing.confidence
        doubts = {part: rated[part] < least for part, least in self.limits.items() if part in rated}
        return {**data, "tracing": tracing.with_doubts(doubts)}
