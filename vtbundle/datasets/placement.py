"""Refuse labels that lie too far from the anatomy in their scan to belong to it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX, LANDMARK_INDEX, POINT_COUNT
from vtbundle.contours.conform import conform
from vtbundle.contours.pose import MEAN_SHAPE, VIEW_MM, fit_pose, misfit
from vtbundle.errors import InputError
from vtbundle.series import Series
from vtbundle.tracing import Tracing

type Witness = Callable[[Series], Tracing]

# Median distances from the witness's points. A correction or a lab's own way of drawing moves
# some parts by several mm, and never the whole head.
_ANY_MM, _HEAD_MM, _PART_MM = 20, 10, 32
_PARTS = CONTOUR_INDEX | {name: np.array([index]) for name, index in LANDMARK_INDEX.items()}


class Sight(NamedTuple):
    """A witness's points (frames, POINT_COUNT, 2), and whether it is sure of each frame."""

    points: np.ndarray
    sure: np.ndarray


def own_pose(points: np.ndarray, aspect: float) -> np.ndarray | None:
    """Return the pose of one frame's points, or None if they cover too little of the head."""
    shape = MEAN_SHAPE[np.isfinite(points).all(1)]
    if len(shape) < 3 or np.linalg.eigvalsh(np.cov(shape.T))[0] < 0.2**2:
        return None
    poses = [fit_pose(points, aspect, mirrored) for mirrored in (False, True)]
    return min(poses, key=lambda pose: np.nanmean(misfit(points, pose)))


def look(series: Series, frames: np.ndarray | list[int], witness: Witness | None) -> Sight:
    """Return what these frames show, with NaN for those that the witness cannot trace."""
    if witness:
        with suppress(InputError):  # A scan that the witness cannot trace is worth training on.
            found = witness(replace(series, frames=series.frames[frames], time_s=None))
            return Sight(conform(found), found.traced & ~found.flagged)
    return Sight(np.full((len(frames), POINT_COUNT, 2), np.nan), np.zeros(len(frames), bool))


def _fault(points: np.ndarray, seen: np.ndarray, sure: bool, pose: np.ndarray) -> str:
    """Return what is out of place in one frame, as the start of a sentence, or ""."""
    apart = np.linalg.norm((points - seen) @ np.linalg.inv(pose)[:2, :2].T, axis=1) * VIEW_MM / 2
    if not (known := np.isfinite(apart)).any():
        return ""
    shows_head = sum(known[index].mean() > 0.5 for index in CONTOUR_INDEX.values()) >= 4
    if (whole := np.median(apart[known])) > (_HEAD_MM if sure and shows_head else _ANY_MM):
        return f"the points lie {whole:.0f} mm"
    for name, index in _PARTS.items() if sure else ():
        if len(own := apart[index][known[index]]) and (part := np.median(own)) > _PART_MM:
            return f"{name} lies {part:.0f} mm"
    return ""


def check_placement(
    label: Path,
    series: Series,
    points: np.ndarray,
    frames: np.ndarray,
    witness: Witness,
    pose: np.ndarray | None,
) -> None:
    """Compare the labels `points` with the witness's own in each of `frames`.

    `pose` is that of the head in any frame, if it is known. Only its size is used.
    """
    sight = look(series, frames, witness)
    if not (traced := np.isfinite(sight.points).any((1, 2))).any():
        return
    # The head hardly moves, so the nearest traced frame stands in for one that shows too little.
    nearest = np.interp(frames, frames[traced], np.arange(traced.sum())).round().astype(int)
    seen = sight.points[traced][nearest]
    pose = own_pose(seen[0], series.pixel_aspect) if pose is None else pose
    if pose is None:
        return
    for frame, expected, sure in zip(frames, seen, sight.sure, strict=True):
        if not (fault := _fault(points[frame], expected, sure, pose)):
            continue
        alone = look(series, [frame], witness)  # Frames may be stills of different people.
        if np.isfinite(alone.points).any():
            fault = _fault(points[frame], alone.points[0], alone.sure[0], pose)
        if fault:
            raise InputError(
                f"{label} cannot belong to its scan: in frame {frame}, {fault} from the anatomy "
                "that vtbundle sees. Check that it is this scan's label, with points as (column, "
                "row) in pixels and contours in our direction. If it is, set witness to None."
            )
