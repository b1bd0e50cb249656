"""How far one predicted contour or landmark is from its reference."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from vtbundle.geometry import arc_length, resample, to_segments
from vtbundle.measures.events import runs

MISS_MM = 20.0  # What a missing prediction costs.
OUTLIER_MM = 5.0

_STEP_MM = 0.25
_MAX_SAMPLES = 2000  # Half a metre of contour. Anything longer is sampled more coarsely.


class ContourErrors(NamedTuple):
    """The distances between two contours.

    Attributes:
        cityblock_px: The measure of Somandepalli et al.: the mean of both directed mean city-block
            distances between the pixels that the contours run through.
        mean_mm: The mean of both directed mean distances between the curves.
        hd95_mm: The greater of the two directed 95th percentiles.
    """

    cityblock_px: float
    mean_mm: float
    hd95_mm: float


CONTOUR_MEASURES = ContourErrors._fields
LANDMARK_MEASURES = ("distance_mm", "rmse_mm", "beyond_5mm")


def samples_along(line: np.ndarray) -> np.ndarray:
    """Return points all along those stretches of a line in mm that have no NaN."""
    known = np.isfinite(line).all(1)
    points = [np.empty((0, 2))]
    for start, stop in runs(known):
        if stop - start > 1:
            count = min(2 + int(arc_length(line[start:stop])[-1] / _STEP_MM), _MAX_SAMPLES)
            points.append(resample(line[start:stop], count))
    return np.concatenate(points)


def _distances(points: np.ndarray, line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's distance to a line, and whether it lies past an end that NaN makes."""
    squared, share = to_segments(points, line)
    segment = np.where(np.isnan(squared), np.inf, squared).argmin(1)
    squared, share = (part[np.arange(len(points)), segment] for part in (squared, share))
    missing = np.r_[False, np.isnan(line).any(1), False]
    return np.sqrt(squared), (share == 0) & missing[segment] | (share == 1) & missing[segment + 3]


def _pixels(points: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    pixels = np.unique((points / spacing_mm).round() @ [1, 1j])
    return np.stack([pixels.real, pixels.imag], 1)


def contour_errors(
    found: np.ndarray, reference: np.ndarray, spacing_mm: np.ndarray, has_gaps: bool = True
) -> tuple[ContourErrors, bool] | None:
    """Compare two polylines (N, 2) in pixels. Return the errors, and whether `found` is missing.

    Without two neighbouring reference points there is nothing to score, and the result is None.
    With `has_gaps`, NaN marks a part of the reference that is not labelled, and whatever of `found`
    runs on into that part is not judged. Otherwise NaN is only padding.
    """
    found, reference = found * spacing_mm, reference * spacing_mm
    if not has_gaps:
        reference = reference[np.isfinite(reference).all(1)]
    if not len(truth := samples_along(reference)):
        return None
    if not len(points := samples_along(found)):
        return ContourErrors(MISS_MM / spacing_mm.mean(), MISS_MM, MISS_MM), True
    own, beyond = _distances(points, reference)
    judged = ~beyond | (own == own.min())
    directed = own[judged], _distances(truth, found)[0]
    blocks, blocks_back = (
        cdist(_pixels(a, spacing_mm), _pixels(b, spacing_mm), "cityblock").min(1).mean()
        for a, b in ((points[judged], truth), (truth, points))
    )
    errors = ContourErrors(
        float(blocks + blocks_back) / 2,
        float(sum(part.mean() for part in directed)) / 2,
        float(max(np.percentile(part, 95) for part in directed)),
    )
    return errors, False


def landmark_errors(
    found: np.ndarray, reference: np.ndarray, spacing_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return distances in mm between points (..., 2) in pixels, and where `found` is missing.

    A distance is NaN where there is no reference.
    """
    missed = np.isfinite(reference).all(-1) & ~np.isfinite(found).all(-1)
    distance = np.linalg.norm((found - reference) * spacing_mm, axis=-1)
    return np.where(missed, MISS_MM, distance), missed


def summarise(errors: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Return the mean of each kind of error and, for landmarks, the RMSE and share of outliers."""
    summary = {measure: float(values.mean()) for measure, values in errors.items()}
    if (distance := errors.get("distance_mm")) is not None:
        summary["rmse_mm"] = float(np.sqrt(np.mean(distance**2)))
        summary["beyond_5mm"] = float(np.mean(distance > OUTLIER_MM))
    return summary
