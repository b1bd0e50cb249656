"""Bring any tracing onto the model's points, for training and scoring."""

from dataclasses import replace

import numpy as np

from vtbundle.anatomy import ANCHORS, CONTOUR_INDEX, LANDMARK_INDEX, POINT_COUNT
from vtbundle.contours.foreign import Span, spans
from vtbundle.contours.pose import MEAN_SHAPE
from vtbundle.contours.proximity import at_shares
from vtbundle.geometry import arc_length, project, resample
from vtbundle.tracing import Tracing


def _resampled(name: str, line: np.ndarray, landmarks: dict[str, np.ndarray]) -> np.ndarray:
    """Return our points on a whole contour, trimmed and spaced by the landmarks that are known."""
    typical = arc_length(MEAN_SHAPE[CONTOUR_INDEX[name]])
    last = len(typical) - 1
    known = {at: project(line, landmarks[n]) for n, at in ANCHORS[name].items() if n in landmarks}
    pins = dict(sorted(({0: 0.0, last: arc_length(line)[-1]} | known).items()))
    # An unknown landmark takes the share of the length that it has in the mean shape.
    distances = np.maximum.accumulate(list(pins.values()))
    guessed = np.interp(typical, typical[list(pins)], distances)
    return resample(line, last + 1, {at: guessed[at] for at in (*pins, *ANCHORS[name].values())})


def _on_our_points(name: str, span: Span, scale: np.ndarray) -> np.ndarray:
    """Spread the points that a span covers along it, as they are spread in the mean shape."""
    typical = arc_length(MEAN_SHAPE[CONTOUR_INDEX[name]])
    first, last = typical[span.covers.T[..., None]]
    shares = (typical - first) / (last - first)
    points = at_shares(span.lines * scale, shares) / scale
    return np.where((np.abs(shares - 0.5) <= 0.5)[..., None], points, np.nan)


def as_ours(tracing: Tracing, pose: np.ndarray | None = None) -> Tracing:
    """Orient, trim and resample another lab's contours to ours. Any other tracing is returned.

    What the lab leaves out of an articulator is NaN. `pose` is as for `spans`.
    """
    if not tracing.own_points:
        return tracing
    scale = np.array(tracing.spacing_mm or (1, tracing.pixel_aspect))
    found = spans(tracing, pose)
    contours = {name: _on_our_points(name, span, scale) for name, span in found.items()}
    for name, span in found.items():
        marks = {n: tracing.landmarks[n] * scale for n in ANCHORS[name] if n in tracing.landmarks}
        whole = np.isfinite(contours[name]).all((1, 2))
        for frame in np.flatnonzero(whole) if marks else ():
            known = {n: xy[frame] for n, xy in marks.items() if np.isfinite(xy[frame]).all()}
            contours[name][frame] = _resampled(name, span.lines[frame] * scale, known) / scale
    return replace(
        tracing, contours=contours, provenance={**tracing.provenance, "own_points": False}
    )


def conform(tracing: Tracing, pose: np.ndarray | None = None) -> np.ndarray:
    """Return a tracing's labels as points (frames, POINT_COUNT, 2), NaN where it has none.

    An imported tracing goes through `as_ours` first. A contour with our number of points is taken
    point for point, gaps and all. Any other is taken as a whole articulator, drawn in our
    direction, and resampled. A landmark overrides the contour point that it stands for.
    """
    tracing = as_ours(tracing, pose)
    points = np.full((tracing.frame_count, POINT_COUNT, 2), np.nan, np.float32)
    scale = np.array(tracing.spacing_mm or (1, tracing.pixel_aspect))
    for name, lines in tracing.contours.items():
        index, present = CONTOUR_INDEX[name], np.isfinite(lines[..., 0] + lines[..., 1])
        if lines.shape[1] == len(index):
            if not present.all():
                lines = np.where(present[..., None], lines, points[:, index])
            points[:, index] = lines
            continue
        for frame in np.flatnonzero(present.sum(1) > 1):
            marks = {n: xy[frame] * scale for n, xy in tracing.landmarks.items()}
            marks = {n: xy for n, xy in marks.items() if np.isfinite(xy).all()}
            line = lines[frame, present[frame]] * scale
            points[frame, index] = _resampled(name, line, marks) / scale
    for name, xy in tracing.landmarks.items():
        known = np.isfinite(xy).all(1)
        points[known, LANDMARK_INDEX[name]] = xy[known]
    return points
