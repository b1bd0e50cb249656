"""Turn points into maps of edge classes, and a network's maps into contours."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from monai.transforms import Transform

from vtbundle.anatomy import CONTOUR_INDEX, CONTOUR_POINTS, Layout
from vtbundle.contours.greedy import paper_threshold, trace_edges
from vtbundle.contours.pose import MEAN_SHAPE
from vtbundle.contours.proximity import at_shares
from vtbundle.contours.regions import EDGES, draw_classes
from vtbundle.geometry import arc_length
from vtbundle.transforms.heatmaps import from_cells, to_cells

_COUNTS = [CONTOUR_POINTS[name] for name in EDGES]
# Each contour is traced alone, so neighbours share no point.
_LAYOUT = Layout(
    dict(zip(EDGES, np.split(np.arange(sum(_COUNTS)), np.cumsum(_COUNTS)), strict=False)), {}
)


class EdgeClassesd(Transform):
    """Add `classes` (S, S) to an item whose `image` is a view: 12 edges, tissue and airway."""

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        size = data["image"].shape[-1]
        classes = draw_classes(to_cells(data["points"], size).numpy(), size)
        return {**data, "classes": torch.from_numpy(classes).long()}


def _as_articulator(paths: np.ndarray, name: str) -> np.ndarray:
    """Give paths (B, N, 2) of either direction the direction and points of the mean shape's."""
    typical = MEAN_SHAPE[CONTOUR_INDEX[name]]
    arc = arc_length(typical)
    ways = np.stack([at_shares(way, arc / arc[-1]) for way in (paths, paths[:, ::-1])])
    likeness = (ways * (typical - typical.mean(0))).sum((2, 3))
    return ways[likeness.argmax(0), np.arange(len(paths))]


class TraceEdgesd(Transform):
    """Decode a batch's logits `pred` (B, 14, S, S) into `points` of 12 ordered contours.

    A point's `confidence` is its contour's mean probability. A class without an edge gives NaN.

    Args:
        threshold: Pixels of no greater probability are no part of an edge. None takes the paper's
            rule, the mean of a map's values below 0.01. The authors' code has 0.1.
        jump: Cross gaps of one pixel, as the authors' code does.
    """

    layout = _LAYOUT

    def __init__(self, threshold: float | None = 0.1, jump: bool = True) -> None:
        self.threshold, self.jump = threshold, jump

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        logits = data["pred"]
        size = logits.shape[-1]
        maps = logits.float().contiguous().softmax(1)[:, 1:-1].flatten(0, 1).cpu().numpy()
        threshold = paper_threshold(maps) if self.threshold is None else self.threshold
        paths, strength = trace_edges(maps, threshold, self.jump)
        lines = [_as_articulator(paths[i :: len(EDGES)], name) for i, name in enumerate(EDGES)]
        confidence = strength.reshape(len(logits), -1).repeat(_COUNTS, 1)
        return {
            **data,
            "points": from_cells(torch.from_numpy(np.concatenate(lines, 1)).float(), size),
            "confidence": torch.from_numpy(confidence).float(),
            "layout": _LAYOUT,
        }
