"""Turn one tracing file and the scan beside it into training items, having checked them."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX
from vtbundle.contours.conform import as_ours, conform
from vtbundle.contours.pose import MEAN_SHAPE, frame_pose
from vtbundle.datasets.placement import Witness, check_placement, look, own_pose
from vtbundle.errors import InputError
from vtbundle.geometry import apply_affine
from vtbundle.io.tracing_folder import read_label
from vtbundle.series import Series
from vtbundle.tracing import Tracing

type Item = dict[str, Any]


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
    seen_pose = own_pose(look(series, [int(fullest)], witness).points[0], series.pixel_aspect)
    tracing = as_ours(tracing, seen_pose)
    points, extent = conform(tracing), np.array(series.frame_shape[::-1])
    if (np.abs(points / extent - 0.5) > 0.85).any():
        raise InputError(f"{label} has points far outside the frame. Give (column, row) in pixels.")
    if ((np.abs(points) <= 1).all(2).sum(1) > 1).any():
        raise InputError(f"{label} has points at (0, 0). Give pixels, and NaN for what is missing.")
    frames = np.flatnonzero(np.isfinite(points).any((1, 2)) & ~series.blank)
    if not len(frames):
        raise InputError(f"{label} labels no frame that shows anything. Label one, or remove it.")
    if witness:
        check_placement(label, series, points, frames, witness, seen_pose)
    if seen_pose is None:
        seen_pose = frame_pose(series.frame_shape, series.pixel_aspect)
    items, shared = [], {"label": label, "tracing": tracing}
    shared |= {"aspect": series.pixel_aspect, "spacing_mm": series.spacing_mm}
    for i in frames:
        own = own_pose(points[i], series.pixel_aspect)
        pose = seen_pose if own is None else own
        _check_directions(label, points[i], pose)
        image = series.frames[i].copy()
        origin = {"frame": i, "digest": hashlib.sha256(image.tobytes()).digest()}
        items.append({"image": image, "points": points[i], "pose": pose} | origin | shared)
    return items
