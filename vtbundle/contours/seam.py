"""Close the lips where the image shows no air between them.

A network's points shrink towards the usual shape, so lips that only just meet, as over an open
jaw, are left a few mm apart.
"""

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX
from vtbundle.contours.proximity import approach, as_complex, as_xy, unit

_UPPER, _LOWER = CONTOUR_INDEX["upper_lip"], CONTOUR_INDEX["lower_lip"]
_WIDEST_MM = 4.5
# Three paths from inside one lip to inside the other, side by side, in mm.
_PATHS = np.linspace(-6, 6, 17) + 1j * np.array([[-2], [0], [2]])
_SEAM, _ABOVE, _BELOW = slice(5, 12), slice(8), slice(9, None)
_SPREAD_MM, _EASE = 7.0, 0.06


def _brightness(frames: np.ndarray, index: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Interpolate frames at places, with 0 beyond them. SciPy would need a call for each frame."""
    rows, columns = frames.shape[1:]
    left, top = x.clip(0, columns - 2).astype(int), y.clip(0, rows - 2).astype(int)
    right, low = x - left, y - top
    above, below = (
        (1 - right) * frames[index, row, left] + right * frames[index, row, left + 1]
        for row in (top, top + 1)
    )
    inside = (np.abs(right - 0.5) <= 0.5) & (np.abs(low - 0.5) <= 0.5)
    return np.where(inside, (1 - low) * above + low * below, 0)


def bridge_lips(
    frames: np.ndarray, air: np.ndarray, points: np.ndarray, scale: np.ndarray, share: float
) -> np.ndarray:
    """Return points (F, POINT_COUNT, 2) with the lips together wherever tissue joins them.

    Args:
        air: Each frame's brightness of air.
        scale: Each frame's mm to a pixel, (F, 2).
        share: The lips are joined if some path between them stays this bright, as a share of the
            lips' usual brightness. From a little below that, they begin to close.
    """
    upper, lower = (as_complex(points[:, index] * scale[:, None]) for index in (_UPPER, _LOWER))
    met = approach(upper, lower)
    near = np.flatnonzero(met.gap < _WIDEST_MM)
    if not len(near):
        return points
    upper, lower, above, below = upper[near], lower[near], met.first[near], met.second[near]
    down = unit(lower[:, 3:].mean(1) - upper[:, 5:].mean(1))
    paths = (above + below)[:, None, None] / 2 + down[:, None, None] * _PATHS
    x, y = np.moveaxis(as_xy(paths) / scale[near, None, None], -1, 0)
    seen = (_brightness(frames, near[:, None, None], x, y) - air[near].reshape(-1, 1, 1)).clip(0)
    # Lips brighten as they move and dim as they round, so the whole clip sets the standard.
    tissue = np.sqrt(seen[..., _ABOVE].max((1, 2)) * seen[..., _BELOW].max((1, 2)))
    usual = np.median(tissue[tissue > 0]) if (tissue > 0).any() else np.inf
    brightest = np.nan_to_num(seen[..., _SEAM].min(2).max(1) / usual)
    step = ((below - above) / 2 * np.interp(brightest, [share - _EASE, share], [0, 1]))[:, None]
    result = points.copy()
    for index, lip, foot, way in ((_UPPER, upper, above, 1), (_LOWER, lower, below, -1)):
        pull = np.exp(-((np.abs(lip - foot[:, None]) / _SPREAD_MM) ** 2))
        result[np.ix_(near, index)] += as_xy(way * step * pull) / scale[near, None]
    return result
