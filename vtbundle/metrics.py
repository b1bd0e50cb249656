"""Validation metrics, as ignite handlers."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from ignite.metrics import Metric

from vtbundle.anatomy import CONTOUR_INDEX, FULL_LAYOUT, LANDMARK_INDEX, Layout
from vtbundle.contours.pose import VIEW_MM
from vtbundle.errors import InputError
from vtbundle.evaluation.distances import (
    CONTOUR_MEASURES,
    LANDMARK_MEASURES,
    contour_errors,
    landmark_errors,
    summarise,
)
from vtbundle.transforms.heatmaps import to_cells

Decoding = Callable[[Mapping[str, Any]], Mapping[str, Any]]


class PointDistance(Metric):
    """Mean distance of the decoded points from the labelled ones.

    It is in mm of a head scaled to average size, so that scans without a pixel size count too.
    """

    required_output_keys = None

    def __init__(self, decoding: Decoding) -> None:
        super().__init__(output_transform=lambda out: (decoding(out), out["label"]))

    def reset(self) -> None:
        self._total, self._count = 0.0, 0

    def update(self, output: Any) -> None:
        found, label = output
        known = label["points"].isfinite().all(-1)
        self._total += float(
            torch.linalg.vector_norm(found["points"] - label["points"], dim=-1)[known].sum()
        )
        self._count += int(known.sum())

    def compute(self) -> float:
        return self._total / self._count * VIEW_MM / 2


class _ViewMetric(Metric):
    """A measure of `vtbundle evaluate`, on the decoded output of a validation batch.

    Args:
        decoding: Turns a batch's `pred` into `points`.
        measure: Which measure to give.
        names: The structures to score. By default, all that `decoding` gives.
        view_mm: What a side of the view spans. The default is for a head of average size.
    """

    required_output_keys = None
    measures: tuple[str, ...]

    def __init__(
        self,
        decoding: Decoding,
        measure: str,
        names: Sequence[str] | None = None,
        view_mm: float = VIEW_MM,
    ) -> None:
        if measure not in self.measures:
            raise InputError(f"There is no measure {measure}. Use {', '.join(self.measures)}.")
        self.measure, self.names, self.view_mm = measure, names, view_mm
        super().__init__(output_transform=lambda out: (decoding(out), out["label"]))

    def reset(self) -> None:
        self._errors: dict[str, list[float]] = defaultdict(list)

    def update(self, output: Any) -> None:
        found, label = output
        size = label["image"].shape[-1]
        points, truth = (to_cells(part["points"], size).cpu().numpy() for part in (found, label))
        spacing = np.full(2, self.view_mm / size)
        self.collect(points, truth, found.get("layout", FULL_LAYOUT), spacing)

    def collect(
        self, points: np.ndarray, truth: np.ndarray, layout: Layout, spacing: np.ndarray
    ) -> None:
        """Add the errors of one batch, given in pixels of the view."""
        raise NotImplementedError

    def compute(self) -> float:
        if not any(self._errors.values()):
            raise InputError(
                "The validation speakers have no labels for what this bundle predicts. "
                "Label them, or choose others with --validation_speakers."
            )
        return summarise({key: np.array(v) for key, v in self._errors.items()})[self.measure]


class ContourError(_ViewMetric):
    """`cityblock_px`, `mean_mm` or `hd95_mm`, averaged over contours. A miss counts."""

    measures = CONTOUR_MEASURES

    def collect(
        self, points: np.ndarray, truth: np.ndarray, layout: Layout, spacing: np.ndarray
    ) -> None:
        for name in self.names or layout.contours:
            pairs = points[:, layout.contours[name]], truth[:, CONTOUR_INDEX[name]]
            for line, reference in zip(*pairs, strict=True):
                if scored := contour_errors(line, reference, spacing):
                    self._errors[self.measure].append(getattr(scored[0], self.measure))


class LandmarkError(_ViewMetric):
    """`distance_mm`, `rmse_mm` or `beyond_5mm`, over landmarks. A miss counts."""

    measures = LANDMARK_MEASURES

    def collect(
        self, points: np.ndarray, truth: np.ndarray, layout: Layout, spacing: np.ndarray
    ) -> None:
        for name in self.names or layout.landmarks:
            pair = points[:, layout.landmarks[name]], truth[:, LANDMARK_INDEX[name]]
            distance, _ = landmark_errors(*pair, spacing)
            self._errors["distance_mm"] += distance[np.isfinite(distance)].tolist()
