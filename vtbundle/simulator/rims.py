"""Add to a painted head's points the rims of tissue that a scan does not show.

Thin tissue with air on two sides gives next to no signal. So the lips and the tongue's tip reach
further than they seem to, and where they close the tract a dark neck remains.
"""

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX
from vtbundle.geometry import to_segments
from vtbundle.simulator.canvas import offset

# Shares of a contour with the rim's width there in mm, negative where air is on its right.
_RIMS: dict[str, tuple[list[float], list[float]]] = {
    "upper_lip": ([0, 0.4, 0.8, 1], [0, -0.8, -0.8, 0]),
    "lower_lip": ([0, 0.4, 0.8, 1], [0, 0.8, 0.8, 0]),
    "tongue": ([0.11, 0.18, 0.3, 0.45], [0, 1, 1, 0]),
}
# What stops a rim, and its share of the room that is left before that.
_STOPS = {
    "upper_lip": (["lower_lip"], 0.5),
    "lower_lip": (["upper_lip"], 0.5),
    "tongue": (["palate", "lower_lip", "incisor"], 1.0),
}


def room(line: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Return how far each point of a line is from the nearest of the other lines."""
    return np.sqrt(np.min([to_segments(line, other)[0].min(1) for other in others], 0))


def with_rims(points: np.ndarray, spacing_mm: float) -> np.ndarray:
    """Return points (POINT_COUNT, 2) in pixels of a head that faces left, with the rims added."""
    result = points.copy()
    for name, (shares, widths_mm) in _RIMS.items():
        line, (stops, share) = points[CONTOUR_INDEX[name]], _STOPS[name]
        most = share * room(line, *(points[CONTOUR_INDEX[stop]] for stop in stops))
        width = np.interp(np.linspace(0, 1, len(line)), shares, widths_mm) / spacing_mm
        result[CONTOUR_INDEX[name]] = offset(line, width.clip(-most, most))
    return result
