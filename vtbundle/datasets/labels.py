"""Turn one tracing file and the scan beside it into training items, having checked them."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX
from vtbundle.contours.conform import conform
from vtbundle.contours.pose import MEAN_SHAPE, VIEW_MM, fit_pose, frame_pose, misfit
from vtbundle.errors import InputError
from vtbundle.geometry import apply_affine
from vtbundle.io.reading import read_series
from vtbundle.io.tracing_file import load_tracing
from vtbundle.io.tracing_folder import scan_beside
from vtbundle.series import Series
from vtbundle.tracing import Tracing

Item = dict[str, Any]
Witness = Callable[[Series], Tracing]

_MAX_DISAGREEMENT_MM = 20


def _own_pose(points: np.ndarray, aspect: float) -> np.ndarray | None:
    """Return the pose of one frame's points, or None if they cover too little of the head."""
    shape = MEAN_SHAPE[np.isfinite(points).all(1)]
    if len(shape) < 3 or np.linalg.eigvalsh(np.cov(shape.T))[0] < 0.2**2:
        return None
    poses = [fit_pose(points, aspect, mirrored) for mirrored in (False, True)]
    return min(poses, key=lambda pose: np.nanmean(misfit(points, pose)))


def _seen_pose(
    label: Path, still: Series, points: np.ndarray, witness: Witness | None
) -> np.ndarray:
    """Return where the head is by the image alone, having checked that the labels lie on it."""
    seen = np.full_like(points, np.nan)
    if witness:
        with suppress(InputError):  # A scan that the witness cannot trace is worth training on.
            seen = conform(witness(still))[0]
    if (pose := _own_pose(seen, still.pixel_aspect)) is None:
        return frame_pose(still.frame_shape, still.pixel_aspect)
    apart = np.linalg.norm((points - seen) @ np.linalg.inv(pose)[:2, :2].T, axis=1) * VIEW_MM / 2
    apart = apart[np.isfinite(apart)]
    if len(apart) > 3 and np.median(apart) > _MAX_DISAGREEMENT_MM:
        raise InputError(
            f"{label} lies {np.median(apart):.0f} mm from the anatomy that vtbundle sees. Check "
            "that points are (column, row) in pixels, with contours in our direction. "
            "If they are, add --witness None."
        )
    return pose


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
    tracing, scan = load_tracing(label), scan_beside(label)
    series = read_series(scan, spacing_mm=tracing.spacing_mm, sequence=True)
    if (shape := (tracing.frame_count, *tracing.frame_shape)) != series.frames.shape:
        raise InputError(
            f"{label} is for frames of shape {shape}, but {scan.name} has {series.frames.shape}. "
            "Pair it with the scan that was traced."
        )
    points, extent = conform(tracing), np.array(series.frame_shape[::-1])
    if (np.abs(points / extent - 0.5) > 0.85).any():
        raise InputError(f"{label} has points far outside the frame. Give (column, row) in pixels.")
    if ((np.abs(points) <= 1).all(2).sum(1) > 1).any():
        raise InputError(f"{label} has points at (0, 0). Give pixels, and NaN for what is missing.")
    frames = np.flatnonzero(np.isfinite(points).any((1, 2)) & ~series.blank)
    if not len(frames):
        raise InputError(f"{label} labels no frame that shows anything. Label one, or remove it.")
    fullest = frames[np.isfinite(points[frames]).sum((1, 2)).argmax()]
    still = replace(series, frames=series.frames[fullest], time_s=None)
    seen = _seen_pose(label, still, points[fullest], witness)
    items, shared = [], {"label": label, "tracing": tracing}
    shared |= {"aspect": series.pixel_aspect, "spacing_mm": series.spacing_mm}
    for i in frames:
        own = _own_pose(points[i], series.pixel_aspect)
        pose = seen if own is None else own
        _check_directions(label, points[i], pose)
        image = series.frames[i].copy()
        origin = {"frame": i, "digest": hashlib.sha256(image.tobytes()).digest()}
        items.append({"image": image, "points": points[i], "pose": pose} | origin | shared)
    return items
