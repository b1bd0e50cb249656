"""Steady a clip's points over time, without blurring a fast movement or a jump of the head."""

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX, LANDMARK_INDEX, POINT_COUNT
from vtbundle.cores import on_cores

_MAX_LAGS = 12  # Neighbours on each side. A longer window takes every second one, and so on.


def _parts() -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the points that are fixed to the skull, and those of each part that moves."""
    lips_reach = 3  # The palate's first points lead from the lip to the gum, and move with it.
    marks = [LANDMARK_INDEX[name] for name in ("ANS", "PNS", "UT", "NPX")]
    contour = CONTOUR_INDEX
    skull = np.r_[contour["nose"], contour["nasal_cavity"], contour["palate"][lips_reach:], marks]
    wholes = [
        np.r_[contour["upper_lip"], contour["palate"][:lips_reach]],
        np.r_[contour["incisor"], LANDMARK_INDEX["LT"]],
        *(contour[name] for name in ("lower_lip", "tongue", "velum", "epiglottis", "pharynx")),
        np.arange(POINT_COUNT),
    ]
    taken, parts = skull, []
    for whole in wholes:
        parts.append(np.setdiff1d(whole, taken))
        taken = np.r_[taken, whole]
    return np.unique(skull), parts


SKULL, MOVING_PARTS = _parts()


def _alike_mean(
    points: np.ndarray,
    time_s: np.ndarray,
    period: float,
    scale: np.ndarray,
    sigma_s: float,
    sigma_mm: float,
) -> np.ndarray:
    """Average each frame's points (F, N, 2) with the frames that are near in time and in shape."""
    reach = min(int(2.5 * sigma_s / period), len(points) - 1) if period > 0 else 0
    flat = points.reshape(len(points), -1)
    squares = np.tile(scale**2, points.shape[1]) / (points.shape[1] * sigma_mm**2)
    pull, total = np.zeros_like(flat), np.ones((len(flat), 1), flat.dtype)
    for lag in np.unique(np.linspace(1, reach, min(reach, _MAX_LAGS)).round().astype(int)):
        step = flat[lag:] - flat[:-lag]
        apart = np.einsum("fn,fn,fn->f", step, step, squares[lag:])
        apart += ((time_s[lag:] - time_s[:-lag]) / sigma_s) ** 2
        weight = np.exp(-0.5 * apart.clip(max=40)).astype(flat.dtype)[:, None]
        step *= weight
        pull[:-lag] += step
        pull[lag:] -= step
        total[:-lag] += weight
        total[lag:] += weight
    return (flat + pull / total).reshape(points.shape)


def steady(
    points: np.ndarray,
    time_s: np.ndarray,
    scale: np.ndarray,
    skull: tuple[float, float],
    moving: tuple[float, float],
) -> np.ndarray:
    """Return points (F, POINT_COUNT, 2) with less jitter. Frames with NaN stay as they are.

    Each part is averaged over nearby frames, which count less the further the part has moved.

    Args:
        scale: Each frame's mm to a pixel, (F, 2).
        skull, moving: How fast the weights fall, as sigmas in seconds and in mm.
    """
    points, whole = points.copy(), np.flatnonzero(np.isfinite(points).all((1, 2)))
    if len(whole) > 1:
        time_s, scale = time_s[whole], scale[whole].astype(points.dtype)
        period = float(np.median(np.abs(np.diff(time_s))))

        def steady_part(index: np.ndarray, sigmas: tuple[float, float]) -> None:
            at = whole[:, None], index
            points[at] = _alike_mean(points[at], time_s, period, scale, *sigmas)

        sigmas = [skull] + [moving] * len(MOVING_PARTS)
        on_cores(steady_part, [SKULL, *MOVING_PARTS], sigmas, frames=len(whole))
    return points
