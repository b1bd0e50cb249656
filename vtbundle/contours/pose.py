"""Where a head lies in a frame.

A view is the square that a network sees, with coordinates from -1 to 1. A pose is the affine from
a view to the frame's pixels. In the standard view the head faces left and `MEAN_SHAPE` fits it.
"""

from pathlib import Path

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX, POINT_COUNT
from vtbundle.geometry import apply_affine, fit_similarity, similarity

# Every trained bundle expects this framing, so the file must never change.
MEAN_SHAPE: np.ndarray = np.load(Path(__file__).with_name("mean_shape.npy"))
VIEW_MM = 184.0  # What the standard view spans on an average adult.
FROM_MM = similarity(2 / VIEW_MM)  # From mm of such a head to that view.

MIRROR = np.diag([-1.0, 1, 1])
ORIENTATIONS = np.array(
    [similarity(1, 90 * turns).round() @ flip for turns in range(4) for flip in (np.eye(3), MIRROR)]
)

# Parts that move or have no clear border count for less, which keeps the view still in speech.
_WEIGHTS = np.ones(POINT_COUNT)
for _name in ("tongue", "epiglottis", "trachea", "nasal_cavity", "incisor"):
    _WEIGHTS[CONTOUR_INDEX[_name]] = 0.3


def fit_pose(
    points: np.ndarray, aspect: float = 1.0, mirrored: bool = False, shape: np.ndarray = MEAN_SHAPE
) -> np.ndarray:
    """Return the pose of the standard view, given points (..., POINT_COUNT, 2) in a frame.

    `aspect` is the height of a pixel over its width. A head that faces right is `mirrored`.
    `shape` says where the points lie in the standard view.
    """
    flip = MIRROR if mirrored else np.eye(3)
    fit = fit_similarity(apply_affine(flip, shape), points * (1, aspect), _WEIGHTS)
    return np.diag([1, 1 / aspect, 1]) @ fit @ flip


def is_mirrored(pose: np.ndarray) -> bool:
    """Whether the pose shows the frame in a mirror."""
    return bool(np.linalg.det(pose) < 0)


def by_pose(frames: np.ndarray, poses: np.ndarray) -> list[np.ndarray]:
    """Split frame numbers into runs that share a pose, given the pose of every frame."""
    return np.split(frames, 1 + np.flatnonzero(np.diff(poses[frames], axis=0).any((1, 2))))


def frame_pose(shape: tuple[int, int], aspect: float = 1.0) -> np.ndarray:
    """Return the pose whose view just holds a whole frame of (rows, columns)."""
    rows, columns = shape
    half = max(columns, rows * aspect) / 2
    return np.array([[half, 0, (columns - 1) / 2], [0, half / aspect, (rows - 1) / 2], [0, 0, 1]])


def misfit(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Return each point's distance from its place in the mean shape, in mm of an average head."""
    miss = apply_affine(np.linalg.inv(pose), points) - MEAN_SHAPE
    return np.hypot(miss[..., 0], miss[..., 1]) * VIEW_MM / 2


def pixel_mm(pose: np.ndarray) -> np.ndarray:
    """Return the pixel size (..., 2) as (x, y) at which the head in a pose is of average size."""
    return VIEW_MM / 2 / np.linalg.norm(pose[..., :2, :2], axis=-1)
