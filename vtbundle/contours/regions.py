"""Draw one frame's contours as a map of 14 classes: 12 edges, tissue and airway."""

import numpy as np
from PIL import Image, ImageDraw

from vtbundle.anatomy import CHAINS, CONTOUR_INDEX
from vtbundle.contours.pose import MEAN_SHAPE, fit_pose
from vtbundle.geometry import apply_affine

# Classes 1 to 12, in the order of the channels that Somandepalli et al. published.
EDGES = (
    "epiglottis", "tongue", "incisor", "lower_lip", "jaw", "trachea",
    "pharynx", "palate", "velum", "nasal_cavity", "nose", "upper_lip",
)  # fmt: skip
TISSUE, AIRWAY, UNKNOWN = 0, 13, 255

_CHAINS = {
    chain: np.concatenate([CONTOUR_INDEX[name] for name in names])
    for chain, names in CHAINS.items()
}
_STARTS, _ENDS = (
    np.concatenate([CONTOUR_INDEX[name][part] for name in EDGES])
    for part in (slice(-1), slice(1, None))
)
_CLASSES = np.concatenate([[1 + i] * (len(CONTOUR_INDEX[n]) - 1) for i, n in enumerate(EDGES)])

# As shares of the standard view: how far a guessed segment may be off, and how far beside a
# labelled one the class is plain all the same.
_DOUBT, _PLAIN = 0.06, 0.02


def _completed(points: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Return the points with each gap in a chain filled by the typical shape, bent to meet it."""
    points = points.copy()
    for index in _CHAINS.values():
        known = np.flatnonzero(np.isfinite(points[index, 0]))
        offsets = (points - typical)[index[known]]
        points[index] = typical[index]
        for axis in (0, 1) if len(known) else ():
            points[index, axis] += np.interp(np.arange(len(index)), known, offsets[:, axis])
    return points


def _bodies(points: np.ndarray, pose: np.ndarray) -> list[np.ndarray]:
    """Return the three outlines of tissue, closed far below and behind the head."""
    upper, lower, back = (points[index] for index in _CHAINS.values())
    rear, down = 4 * pose[:2, :2].T
    return [
        upper,
        np.vstack([lower, lower[-1] + down, lower[0] + down]),
        np.vstack([back, back[-1] + down, back[-1] + down + rear, back[0] + rear]),
    ]


def draw_classes(points: np.ndarray, size: int) -> np.ndarray:
    """Return the class of each pixel (size, size), given points (POINT_COUNT, 2) in those pixels.

    Where labels are missing, the pixels that their contour might cross are `UNKNOWN`. If less than
    half is labelled, so is everything that does not lie beside a labelled contour.
    """
    labelled = np.isfinite(points[_STARTS, 0] + points[_ENDS, 0])
    if not labelled.any():
        return np.full((size, size), UNKNOWN, np.uint8)
    pose = fit_pose(points)
    points = _completed(points, apply_affine(pose, MEAN_SHAPE))
    canvas = Image.new("L", (size, size), AIRWAY)
    for body in _bodies(points, pose):
        ImageDraw.Draw(canvas).polygon(body.round().ravel().tolist(), TISSUE)
    classes = np.array(canvas)

    starts, ends = points[_STARTS], points[_ENDS]
    if not labelled.all():
        doubt = Image.new("1", (size, size), int(labelled.mean() < 0.5))
        pen, side = ImageDraw.Draw(doubt), 2 * np.hypot(*pose[:2, 0])
        for chosen, ink, reach in ((~labelled, 1, _DOUBT), (labelled, 0, _PLAIN)):
            for segment in np.hstack([starts, ends])[chosen].round().tolist():
                pen.line(segment, ink, 1 + 2 * round(reach * side))
        classes[np.array(doubt)] = UNKNOWN

    steps = np.linspace(0, 1, 2 + int(min(np.abs(ends - starts).max(), 4 * size)))[:, None, None]
    x, y = (starts + steps * (ends - starts))[:, labelled].round().astype(int).T
    inside = (x >= 0) & (x < size) & (y >= 0) & (y < size)
    classes[y[inside], x[inside]] = np.broadcast_to(_CLASSES[labelled, None], x.shape)[inside]
    return classes
