"""Gaps between articulators, and where the tongue comes closest to the wall."""

import numpy as np

from vtbundle.anatomy import ANCHORS
from vtbundle.contours.proximity import Approach, along_index, approach, arc_of, feet, index_at
from vtbundle.measures.shapes import Shapes, between

TOUCHING_MM = 0.05  # Contours in contact are a hair apart.

_TT = ANCHORS["tongue"]["TT"]
_TIP, _BODY = slice(_TT - 2, _TT + 9), slice(_TT + 8, None)


def _stretch(lines: np.ndarray, start: float, end: float) -> np.ndarray:
    """Cut lines to the part between two shares of their length."""
    arc = arc_of(lines)
    limits = index_at(arc, arc[:, -1:] * (start, end))
    return between(lines, limits[:, :1], limits[:, 1:])


def _nearer(a: Approach, b: Approach) -> Approach:
    return Approach(*np.where((b.gap < a.gap) | np.isnan(b.gap), b, a))


def approaches(shapes: Shapes) -> dict[str, Approach]:
    """Return where each pair comes closest. Pairs that touch meet in one point."""
    tongue, palate, velum, wall = map(shapes.drawn, ("tongue", "palate", "velum", "pharynx"))
    lower, outer = shapes.lower_wall, shapes.outer_wall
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
    outer = shapes.outer_wall
    arc, tooth = arc_of(outer), feet(shapes.landmark("UT")[:, None], outer[:, :13]).place
    return {
        f"tongue_{part}_location": (
            along_index(arc, pairs[f"tongue_{part}_degree"].place[:, None])
            - along_index(arc, tooth)
        )[:, 0]
        for part in ("tip", "body")
    }
