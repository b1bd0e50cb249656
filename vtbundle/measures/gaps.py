"""Gaps between articulators, for every frame."""

import numpy as np

from vtbundle.geometry import arc_length, at_levels, crossings, to_segments
from vtbundle.tracing import Tracing


def _nearest_squared(points: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Return the least squared distance from any of points (F, N, 2) to lines (F, M, 2)."""
    return to_segments(points, lines)[0].min((1, 2))


def gap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the least distance between polylines (F, N, 2) and (F, M, 2) in each frame.

    It is 0 where they touch or cross, and NaN where either lacks a point.
    """
    result = np.empty(len(a))
    for start in range(0, len(a), 128):  # Pieces that stay in the processor's cache.
        p, q = a[start : start + 128], b[start : start + 128]
        distance = np.sqrt(np.minimum(_nearest_squared(p, q), _nearest_squared(q, p)))
        result[start : start + 128] = distance * ~crossings(p, q).any((1, 2))
    return result


def _between(lines: np.ndarray, level: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Cut lines (F, N, 2) to where `level` (F, N), which never falls, is within limits (F, 1).

    Points outside collapse onto the cut, so all frames keep the same number.
    """
    return at_levels(lines, level, np.minimum(np.maximum(level, low), high))


def _stretch(lines: np.ndarray, start: float, end: float) -> np.ndarray:
    """Cut lines to the part between two shares of their length."""
    arc = arc_length(lines).astype(lines.dtype)  # Or the gaps are worked out in float64.
    return _between(lines, arc, start * arc[:, -1:], end * arc[:, -1:])


def _below(wall: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Cut the pharynx to the part that lies further down it than a point (F, 2)."""
    down = (wall[:, -1] - wall[:, wall.shape[1] // 4])[..., None]
    level = np.maximum.accumulate((wall @ down)[..., 0], axis=1)
    return _between(wall, level, (point[:, None] @ down)[..., 0], level[:, -1:])


def gap_measures(tracing: Tracing) -> dict[str, np.ndarray]:
    """Return each measure by its column name, ending in `_mm` or, without a pixel size, `_px`."""
    scale, frames = np.array(tracing.spacing_mm or (1, 1), np.float32), tracing.frame_count

    def contour(name: str) -> np.ndarray:
        lines = tracing.contours.get(name)
        missing = lines is None or lines.shape[1] < 2
        return np.full((frames, 2, 2), np.nan) if missing else scale * tracing.contours[name]

    def landmark(name: str) -> np.ndarray:
        return scale * tracing.landmarks.get(name, np.full((frames, 2), np.nan))

    tongue, palate, velum, pharynx = map(contour, ("tongue", "palate", "velum", "pharynx"))
    lower_wall = _below(pharynx, landmark("VT"))
    # The velum cannot reach the lowest quarter of the wall, which many scans cut off.
    upper_wall = pharynx[:, : max(2, pharynx.shape[1] * 3 // 4)]
    measures = {
        "lip_aperture": gap(contour("upper_lip"), contour("lower_lip")),
        "alveolar_gap": gap(tongue, _stretch(palate, 0, 0.31)),
        "palatal_gap": gap(tongue, _stretch(palate, 0.54, 0.89)),
        "velar_gap": gap(tongue, velum),
        "pharyngeal_gap": np.minimum(
            gap(tongue, lower_wall), gap(contour("epiglottis"), lower_wall)
        ),
        "velopharyngeal_gap": gap(velum, upper_wall),
        "jaw_opening": np.linalg.norm(landmark("LT") - landmark("UT"), axis=1),
    }
    unit = "mm" if tracing.spacing_mm else "px"
    return {f"{name}_{unit}": values for name, values in measures.items()}
