"""Validation metrics, as ignite handlers."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from ignite.metrics import Metric

from vtbundle.contours.pose import VIEW_MM


class PointDistance(Metric):
    """Mean distance of the decoded points from the labelled ones.

    It is in mm of a head scaled to average size, so that scans without a pixel size count too.
    """

    required_output_keys = None

    def __init__(self, decoding: Callable[[Mapping[str, Any]], Mapping[str, Any]]) -> None:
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
