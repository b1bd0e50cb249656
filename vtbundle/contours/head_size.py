"""Withhold millimetres where the pixel size would make a head that no person has."""

import logging
from dataclasses import replace

import numpy as np

from vtbundle.contours.conform import conform
from vtbundle.contours.pose import MEAN_SHAPE, VIEW_MM, fit_pose, misfit, pixel_mm
from vtbundle.tracing import Tracing

# Beside an average adult's. An infant's vocal tract is about half as long.
_SMALLEST, _LARGEST = 0.48, 1.5
_FEWEST_CONTOURS, _FEWEST_LANDMARKS, _LEAST_SPREAD_MM = 4, 10, 25
_log = logging.getLogger(__name__)


def _implied_size(tracing: Tracing) -> np.ndarray | None:
    """Return the pixel size (x, y) of an average head, if enough of one is traced to tell."""
    traced, sizes = np.flatnonzero(tracing.traced), []
    for frame in traced[len(traced) // 6 :: len(traced) // 3 + 1].tolist():
        own = tracing.of_frame(frame)
        contours, landmarks = (
            sum(np.isfinite(xy).any() for xy in kind.values())
            for kind in (own.contours, own.landmarks)
        )
        if contours < _FEWEST_CONTOURS and landmarks < _FEWEST_LANDMARKS:
            continue
        points = conform(own)[0]
        known = np.isfinite(points).all(1)
        if known.any() and np.hypot(*MEAN_SHAPE[known].std(0)) * VIEW_MM / 2 >= _LEAST_SPREAD_MM:
            poses = [fit_pose(points, tracing.pixel_aspect, mirror) for mirror in (False, True)]
            sizes.append(pixel_mm(min(poses, key=lambda pose: misfit(points, pose)[known].mean())))
    return np.median(sizes, 0) if sizes else None


def size_refusal(tracing: Tracing) -> str:
    """Return why a tracing has no millimetres although a pixel size was given, if so."""
    if tracing.spacing_mm or not (refused := tracing.provenance.get("refused_spacing")):
        return ""
    given, implied = refused["given_mm"][0], refused["implied_mm"][0]
    return (
        f"{given:.3g} mm pixels would make the head {given / implied:.2g} times the average size, "
        f"and an average head implies {implied:.2g} mm"
    )


def with_human_size(tracing: Tracing, name: str) -> Tracing:
    """Return the tracing, without its pixel size if that cannot be right."""
    if not tracing.spacing_mm or (implied := _implied_size(tracing)) is None:
        return tracing
    if _SMALLEST <= tracing.spacing_mm[0] / implied[0] <= _LARGEST:
        return tracing
    refused = {"given_mm": list(tracing.spacing_mm), "implied_mm": implied.round(3).tolist()}
    provenance = tracing.provenance | {"refused_spacing": refused}
    if tracing.pixel_aspect != 1:
        provenance["pixel_aspect"] = tracing.pixel_aspect
    tracing = replace(tracing, spacing_mm=None, provenance=provenance)
    _log.warning(
        "%s is measured in pixels: %s. Give the true size with --spacing-mm.",
        *(name, size_refusal(tracing)),
    )
    return tracing
