"""Turn one tracing file and the scan beside it into training items, having checked them."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX
from vtbundle.contours.conform import as_ours, conform
from vtbundle.contours.pose import MEAN_SHAPE, VIEW_MM, fit_pose, frame_pose, misfit
from vtbundle.errors import InputError
from vtbundle.geometry import apply_affine
from vtbundle.io.tracing_folder import read_label
from vtbundle.series import Series
from vtbundle.tracing import Tracing

type Item = dict[str, Any]
type Witness = Callable[[Series], Tracing]

_MAX_DISAGREEMENT_MM = 20


def _own_pose(points: np.ndarray, aspect: float) -> np.ndarray | None:
    """Return the pose of one frame's points, or None if they cover too little of the head."""
    shape = MEAN_SHAPE[np.isfinite(points).all(1)]
    if len(shape) < 3 or np.linalg.eigvalsh(np.cov(shape.T))[0] < 0.2**2:
        return None
    poses = [fit_pose(points, aspect, mirrored) for mirrored in (False, True)]
    return min(poses, key=lambda pose: np.nanmean(misfit(points, pose)))


def _seen(still: Series, witness: Witness | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the points and the pose that the image alone shows, as far as it does."""
    points = np.full_like(MEAN_SHAPE, np.nan)
    if witness:
        with suppress(InputError):  # A scan that the witness cannot trace is worth training on.
            points = conform(witness(still))[0]
    return points, _own_pose(points, still.pixel_aspect)


def _check_place(label: Path, points: np.ndarray, seen: np.ndarray, pose: np.ndarray) -> None:
    apart = np.linalg.norm((points - seen) @ np.linalg.inv(pose)[:2, :2].T, axis=1) * VIEW_MM / 2
    apart = apart[np.isfinite(apart)]
    if len(apart) > 3 and np.median(apart) > _MAX_DISAGREEMENT_MM:
        raise InputError(
            f"{label} lies {np.median(apart):.0f} mm from the anatomy that vtbundle sees. Check "
            "that points are (column, row) in pixels, with contours in our direction. "
            "If they are, add --witness None."
        )


def _check_directions(label: Path, points: np.ndarray, pose: np.ndarray) -> None:
    in_view = apply_affine(np.linalg.inv(pose), points)
    for name, index in CONTOUR_INDEX.items():
        inner = index[1:-1][np.isfinite(points[index[1:-1], 0])]  # Ends may be a neighbour's.
        if len(inner) > 3:
            drawn, typical = (xy[inner] - xy[inner].mean(0) for xy in (in_view, MEAN_SHAPE))
            if ((drawn[::-1] - typical) ** 2).sum() < 0.3 * ((drawn - typical) ** 2).sum():
                raise InputError(f"{label} draws {name} backwards. Reverse its points.")


def read_items(label: Path, witness: Witness | None) -> list[Item]:
    """Return an item for each labelled frame that is not blank."""
    return items_of(label, *read_label(label), witness)


def items_of(label: Path, series: Series, tracing: Tracing, witness: Witness | None) -> list[Item]:
    """Return those items for a tracing that is read already."""
    if tracing.confirmed is not None and not tracing.confirmed.any():
        raise InputError(f"{label} confirms no frame. Confirm some in the editor, or remove it.")
    tracing = tracing.labels
    drawn = tracing.lines.values()
    fullest = np.argmax(sum(np.isfinite(xy).sum((1, 2)) for xy in drawn) * ~series.blank)
    seen, seen_pose = _seen(replace(series, frames=series.frames[fullest], time_s=None), witness)
    tracing = as_ours(tracing, seen_pose)
    points, extent = conform(tracing), np.array(series.frame_shape[::-1])
    if (np.abs(points / extent - 0.5) > 0.85).any():
        raise InputError(f"{label} has points far outside the frame. Give (column, row) in pixels.")
    if ((np.abs(points) <= 1).all(2).sum(1) > 1).any():
        raise InputError(f"{label} has points at (0, 0). Give pixels, and NaN for what is missing.")
    frames = np.flatnonzero(np.isfinite(points).any((1, 2)) & ~series.blank)
    if not len(frames):
        raise InputError(f"{label} labels no frame that shows anything. Label one, or remove it.")
    if seen_pose is None:
        seen_pose = frame_pose(series.frame_shape, series.pixel_aspect)
    else:
        _check_place(label, points[fullest], seen, seen_pose)
    items, shared = [], {"label": label, "tracing": tracing}
    shared |= {"aspect": series.pixel_aspect, "spacing_mm": series.spacing_mm}
    for i in frames:
        own = _own_pose(points[i], series.pixel_aspect)
        pose = seen_pose if own is None else own
        _check_directions(label, points[i], pose)
        image = series.frames[i].copy()
        origin = {"frame": i, "digest": hashlib.sha256(image.tobytes()).digest()}
        items.append({"image": image, "points": points[i], "pose": pose} | origin | shared)
    return items
