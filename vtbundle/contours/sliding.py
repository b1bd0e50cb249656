"""Slide a model's points onto an outline that a person drew, keeping their order."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vtbundle.geometry import along, arc_length


def slide(
    points: np.ndarray,
    outline: np.ndarray,
    step: float,
    *,
    pins: dict[int, float] | None = None,
    stiffness: float = 0.6,
) -> np.ndarray:
    """Return for each of `points` (N, 2) a distance along `outline`, never less than the last.

    Dynamic programming finds the places that move the points least and keep their spacing best.
    Taking each point's nearest place would jump between the two sides of a thin structure.

    Args:
        points: Ordered as the outline runs. They may cover only a part of it.
        outline: A polyline.
        step: Distance between the places that are tried.
        pins: Points, by index, whose distance along the outline is already known.
        stiffness: Cost of a change in spacing, against the cost of moving a point.
    """
    places = np.arange(0, arc_length(outline)[-1] + step / 2, step)
    spots = along(outline, places)
    costs = np.hypot(points[:, :1] - spots[:, 0], points[:, 1:] - spots[:, 1])
    for index, place in (pins or {}).items():
        costs[index] = 100 * np.abs(places - place)
    spacings = np.diff(arc_length(points))
    reach = int((3 * spacings.max() + 8 * np.median(spacings)) / step)
    advances = np.arange(reach, -1, -1) * step
    total, came_from = costs[0], []
    for cost, spacing in zip(costs[1:], spacings, strict=True):
        options = sliding_window_view(np.pad(total, (reach, 0), constant_values=np.inf), reach + 1)
        change = np.abs(advances - spacing)
        options = options + stiffness * np.minimum(change**2 / (spacing + step), change)
        best = options.argmin(1)
        came_from.append(np.arange(len(places)) - reach + best)
        total = cost + options[np.arange(len(places)), best]
    path = [int(total.argmin())]
    for previous in reversed(came_from):
        path.append(previous[path[-1]])
    return places[path[::-1]]
