"""Gaps between articulators, and where the tongue comes closest to the wall."""

import numpy as np

from vtbundle.anatomy import ANCHORS
from vtbundle.contours.proximity import Approach, along_index, approach, feet
from vtbundle.measures.shapes import Shapes, arc_of, between, index_at

TOUCHING_MM = 0.05  # Contours in contact are a hair apart.

_VT, _TT = ANCHORS["velum"]["VT"], ANCHORS["tongue"]["TT"]
_TIP, _BODY = slice(_TT - 2, _TT + 9), slice(_TT + 8, None)


def _stretch(lines: np.ndarray, start: float, end: float) -> np.ndarray:
    """Cut lines to the part between two shares of their length."""
    arc = arc_of(lines)
    limits = index_at(arc, arc[:, -1:] * (start, end))
    return between(lines, limits[:, :1], limits[:, 1:])


def _lower_wall(shapes: Shapes) -> np.ndarray:
    """Return the pharynx from the level of the velum's tip downwards."""
    wall, tip, velum = shapes.drawn("pharynx"), shapes.landmark("VT"), shapes.drawn("velum")
    # Many scans cut off the lowest quarter of the wall.
    last = np.maximum(np.isfinite(wall).sum(1, keepdims=True), wall.shape[1] * 3 // 4) - 1
    wall = np.take_along_axis(wall, np.minimum(np.arange(wall.shape[1]), last), 1)
    reach = np.abs(velum - (velum[:, :1] + velum[:, -1:]) / 2)
    tip = np.where(np.isnan(tip), np.take_along_axis(velum, reach.argmax(1)[:, None], 1)[:, 0], tip)
    up = (wall[:, wall.shape[1] // 4] - wall[:, -1])[:, None].conj()
    depth = np.maximum.accumulate(-(wall * up).real, axis=1)
    return between(wall, index_at(depth, -(tip[:, None] * up).real), np.array(wall.shape[1] - 1))


def outer_wall(shapes: Shapes) -> np.ndarray:
    """Return the wall (F, N) that the tongue faces: palate, velum to VT, and pharynx below it."""
    velum = shapes.ours("velum")[:, 1 : _VT + 1]
    return np.hstack([shapes.ours("palate"), velum, _lower_wall(shapes)])


def _nearer(a: Approach, b: Approach) -> Approach:
    return Approach(*np.where((b.gap < a.gap) | np.isnan(b.gap), b, a))


def approaches(shapes: Shapes) -> dict[str, Approach]:
    """Return where each pair comes closest. Pairs that touch meet in one point."""
    tongue, palate, velum, wall = map(shapes.drawn, ("tongue", "palate", "velum", "pharynx"))
    lower, outer = _lower_wall(shapes), outer_wall(shapes)
    if not shapes.tracing.own_points:
        # The velum cannot reach the lowest quarter of the wall, which many scans cut off.
        wall = wall[:, : max(2, wall.shape[1] * 3 // 4)]
    pairs = {
        "lip_aperture": approach(shapes.drawn("upper_lip"), shapes.drawn("lower_lip")),
        "alveolar_gap": approach(tongue, _stretch(palate, 0, 0.31)),
        "palatal_gap": approach(tongue, _stretch(palate, 0.54, 0.89)),
        "velar_gap": approach(tongue, velum),
        "pharyngeal_gap": _nearer(
            approach(tongue, lower), approach(shapes.drawn("epiglottis"), lower)
        ),
        "velopharyngeal_gap": approach(velum, wall),
        "tongue_tip_degree": approach(shapes.ours("tongue")[:, _TIP], outer[:, :18]),
        "tongue_body_degree": approach(shapes.ours("tongue")[:, _BODY], outer),
    }
    for pair in pairs.values():
        touching = pair.gap < TOUCHING_MM * shapes.mm
        pair.first[touching] = pair.second[touching]
    return pairs


def locations(shapes: Shapes, pairs: dict[str, Approach]) -> dict[str, np.ndarray]:
    """Return how far along the outer wall from UT the tongue's tip and body come closest to it."""
    outer = outer_wall(shapes)
    arc, tooth = arc_of(outer), feet(shapes.landmark("UT")[:, None], outer[:, :13]).place
    return {
        f"tongue_{part}_location": (
            along_index(arc, pairs[f"tongue_{part}_degree"].place[:, None])
            - along_index(arc, tooth)
        )[:, 0]
        for part in ("tip", "body")
    }
