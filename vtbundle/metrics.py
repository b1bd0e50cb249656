"""Validation metrics, as ignite handlers."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from ignite.metrics import Metric

from vtbundle.anatomy import FULL_LAYOUT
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

type Decoding = Callable[[Mapping[str, Any]], Mapping[str, Any]]


def _found_and_label(decoding: Decoding, output: Mapping[str, Any]) -> tuple[Mapping, Mapping]:
    """Two stages have decoded their points already."""
    found = output["pred"] if isinstance(output["pred"], Mapping) else decoding(output)
    return found, output["label"]


class PointDistance(Metric):
    """Mean distance of the decoded points from the labelled ones.

    It is in mm of a head scaled to average size, so that scans without a pixel size count too.
    """

    required_output_keys = None

    def __init__(self, decoding: Decoding) -> None:
        super().__init__(output_transform=partial(_found_and_label, decoding))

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
    part: str

    def __init__(
        self,
        decoding: Decoding,
        measure: str,
        names: Sequence[str] | None = None,
        view_mm: float = VIEW_MM,
    ) -> None:
        if measure not in self.measures:
            raise InputError(f"There is no measure {measure}. Use {', '.join(self.measures)}.")
        self.measure, self.view_mm = measure, view_mm
        offered = getattr(getattr(decoding, "layout", FULL_LAYOUT), self.part)
        if not offered or not set(names or ()) <= set(offered):
            raise InputError(
                f"{type(self).__name__} asks for {', '.join(names or [self.part])}, but this "
                f"bundle's {self.part} are: {', '.join(offered) or 'none'}. Change the metric."
            )
        truth = getattr(FULL_LAYOUT, self.part)
        self.places = [(offered[name], truth[name]) for name in names or offered]
        super().__init__(output_transform=partial(_found_and_label, decoding))

    def reset(self) -> None:
        self._errors: dict[str, list[float]] = defaultdict(list)

    def update(self, output: Any) -> None:
        found, label = output
        size = label["image"].shape[-1]
        points, truth = (to_cells(part["points"], size).cpu().numpy() for part in (found, label))
        spacing = np.full(2, self.view_mm / size)
        for own, true in self.places:
            self.collect(points[:, own], truth[:, true], spacing)

    def collect(self, found: np.ndarray, truth: np.ndarray, spacing: np.ndarray) -> None:
        """Add one structure's errors in one batch, given in pixels of the view."""
        raise NotImplementedError

    def check(self, items: Sequence[Mapping[str, Any]]) -> None:
        """Refuse, before any training is spent, validation items that label nothing to score."""
        points = np.stack([item["points"] for item in items])
        for _, true in self.places:
            if not any(self._errors.values()):
                self.collect(points[:, true], points[:, true], np.ones(2))
        self.compute()
        self.reset()

    def compute(self) -> float:
        if not any(self._errors.values()):
            raise InputError(
                f"The validation speakers have no labels for the {self.part} that are scored. "
                "Label them, or choose others with --validation_speakers."
            )
        return summarise({key: np.array(v) for key, v in self._errors.items()})[self.measure]


class ContourError(_ViewMetric):
    """`cityblock_px`, `mean_mm` or `hd95_mm`, averaged over contours. A miss counts."""

    measures, part = CONTOUR_MEASURES, "contours"

    def collect(self, found: np.ndarray, truth: np.ndarray, spacing: np.ndarray) -> None:
        for line, reference in zip(found, truth, strict=True):
            if scored := contour_errors(line, reference, spacing):
                self._errors[self.measure].append(getattr(scored[0], self.measure))


class LandmarkError(_ViewMetric):
    """`distance_mm`, `rmse_mm` or `beyond_5mm`, over landmarks. A miss counts."""

    measures, part = LANDMARK_MEASURES, "landmarks"

    def collect(self, found: np.ndarray, truth: np.ndarray, spacing: np.ndarray) -> None:
        distance, _ = landmark_errors(found, truth, spacing)
        self._errors["distance_mm"] += distance[np.isfinite(distance)].tolist()
