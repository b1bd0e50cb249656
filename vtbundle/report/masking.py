"""Keep text that is burnt into a scan out of its pictures."""

import logging
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull

from vtbundle.series import Series
from vtbundle.tracing import Tracing

# The nose and the neck reach into the corners, where such text stands.
_OUTLYING = ("nose", "nasal_cavity", "trachea", "N", "NM")
_MARGIN = 0.05  # Of the vocal tract's extent.
_log = logging.getLogger(__name__)


def has_burnt_in_text(series: Series) -> bool:
    """Whether a header says that the images hold text that identifies the patient."""
    datasets = {id(header.dataset): header.dataset for header in series.headers}.values()
    return any(str(own.get("BurnedInAnnotation")).strip().upper() == "YES" for own in datasets)


def _surroundings(tracing: Tracing) -> np.ndarray:
    """Return the pixels in and near the vocal tract. One stray frame does not widen them."""
    lines = [xy[:: len(xy) // 64 + 1] for n, xy in tracing.lines.items() if n not in _OUTLYING]
    mask = Image.new("1", tracing.frame_shape[::-1])
    points = np.concatenate(lines, 1) if lines else np.empty((1, 0, 2))
    if (points := points[:, np.isfinite(points).all(2).any(0)]).size:
        usual = np.nanmedian(points, 0)
        square = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
        corners = (usual[:, None] + square * (_MARGIN * np.ptp(usual, axis=0).max() + 1)).reshape(
            -1, 2
        )
        ImageDraw.Draw(mask).polygon(corners[ConvexHull(corners).vertices].ravel().tolist(), 1)
    return np.array(mask)


def as_shown(series: Series | None, tracing: Tracing) -> Series | None:
    """Return a scan as pages and pictures may show it."""
    if not series or not has_burnt_in_text(series):
        return series
    _log.warning(
        "%s has text burnt in that may name the patient, so its pictures show only the "
        "surroundings of the vocal tract.",
        series.name,
    )
    black = np.fmin.reduce(series.frames[len(series) // 2], None)
    return replace(
        series, frames=np.where(_surroundings(tracing), series.frames, black), headers=()
    )
