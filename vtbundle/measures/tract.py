"""The airway's centreline from larynx to lips, and its width at equal steps."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vtbundle.contours.proximity import Approach, along_shares, arc_of, feet, unit
from vtbundle.cores import by_frames
from vtbundle.measures.shapes import Shapes

STATIONS = 40
_EVENLY = np.linspace(0, 1, STATIONS, dtype=np.float32)
_UPPER_FRONT, _LOWER_FRONT = 7, 6  # The middle of each lip's vermilion.


class Tract(NamedTuple):
    """For each frame and station: the centre, its distance from the larynx, and the width."""

    centre: np.ndarray
    distance: np.ndarray
    width: np.ndarray


def walls(shapes: Shapes) -> tuple[np.ndarray, np.ndarray]:
    """Return the airway's inner and outer wall (F, N), both from the larynx to the lips."""
    lower_lip = shapes.ours("lower_lip")[:, _LOWER_FRONT:]
    inner = np.hstack([lower_lip, shapes.ours("tongue"), shapes.drawn("epiglottis")])
    wall, cuts = shapes.lower_wall
    outer = np.hstack([shapes.ours("upper_lip")[:, _UPPER_FRONT:-1], shapes.roof, wall])
    inner[np.isfinite(cuts[:, 1])] = np.nan  # The line starts beside the wall's end.
    return inner[:, ::-1], outer[:, ::-1]


def _smoothed(lines: np.ndarray) -> np.ndarray:
    lines[:, 1:-1] = (lines[:, :-2] + 2 * lines[:, 1:-1] + lines[:, 2:]) / 4
    return lines


def trace_tract(inner: np.ndarray, outer: np.ndarray, contacts: Iterable[Approach] = ()) -> Tract:
    """Return the line midway between two walls. A frame in which either lacks a point is NaN.

    Each centre lies halfway between the nearest point of either wall, and the width is their
    distance across the line. That needs no ray to hit a wall, so it passes through closures and
    passes by side cavities. A contact that falls between two stations closes the nearer one.
    """
    centre, distance, width = by_frames(_between_walls, inner, outer)
    for contact in contacts:
        closed = np.flatnonzero(contact.gap == 0)
        width[closed, np.abs(centre[closed] - contact.first[closed, None]).argmin(1)] *= 0
    return Tract(centre, distance, width)


def _between_walls(inner: np.ndarray, outer: np.ndarray) -> Tract:
    ends = (inner[:, [0, -1]] + outer[:, [0, -1]]) / 2
    start = along_shares(outer, _EVENLY)
    centre = (start + feet(start, inner).point) / 2
    centre[:, [0, -1]] = ends
    centre = along_shares(_smoothed(centre), _EVENLY)
    centre = (feet(centre, inner).point + feet(centre, outer).point) / 2
    centre[:, [0, -1]] = ends
    centre = along_shares(_smoothed(centre), _EVENLY)
    across = feet(centre, outer).point - feet(centre, inner).point
    side = (across * unit(np.gradient(centre, axis=1)).conj()).imag
    width = np.maximum(side * np.sign(side.sum(1, keepdims=True)), 0)  # 0 where the walls cross.
    whole = 0 * width.sum(1, keepdims=True)
    return Tract(centre + whole, arc_of(centre) + whole, width + whole)


def area(width: np.ndarray, alpha: float, beta: float) -> np.ndarray:
    """Estimate the area of the airway's cross-section from its midsagittal width."""
    return alpha * (width / 2) ** beta
