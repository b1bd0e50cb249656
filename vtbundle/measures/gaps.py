"""Gaps between articulators, and where the tongue comes closest to the wall.

Part of a contour may be out of view. Each gap names the points between which it occurs, as in
`seen(tongue, 4, 16)`. It is known if those are there, and it is not narrowest where a line is cut
off, for then it may narrow further.
"""

import numpy as np

from vtbundle.anatomy import ANCHORS
from vtbundle.contours.proximity import (
    Approach,
    along_index,
    approach,
    arc_of,
    feet,
    index_at,
    unit,
)
from vtbundle.geometry import mean_of_known
from vtbundle.measures.shapes import Seen, Shapes, at_cut, between, seen

TOUCHING_MM = 0.05  # Contours in contact are a hair apart.

_TT = ANCHORS["tongue"]["TT"]
_TIP, _BODY = slice(_TT - 2, _TT + 9), slice(_TT + 8, None)
_BEHIND_ROOT = 13  # The pharynx as far as this point faces the tongue's root and ET.
_WALL_BENDS_MM = 3.0  # How much nearer than its straight continuation an unseen wall may be.


def _stretch(lines: np.ndarray, start: float, end: float, first: int, last: int) -> Seen:
    """Cut lines to the part between two shares of their length, around `first` to `last`."""
    steps = np.abs(np.diff(lines, prepend=lines[:, :1]))
    steps = np.where(np.isnan(steps), mean_of_known(steps[:, 1:], 1), steps)  # Steps are even.
    arc, (lines, cuts) = steps.cumsum(1) - steps[:, :1], seen(lines, first, last)
    limits = index_at(arc, arc[:, -1:] * (start, end))
    return Seen(between(lines, limits[:, :1], limits[:, 1:]), cuts)


def _without(pair: Approach, frames: np.ndarray) -> Approach:
    for part in pair:
        part[frames] = np.nan
    return pair


def _gap(wall: Seen, *facing: Seen) -> Approach:
    """Return where the nearest of some lines comes closest to a wall."""
    pair, *others = (approach(own.lines, wall.lines) for own in facing)
    for other in others:
        nearer = (other.gap < pair.gap) | np.isnan(other.gap)
        pair = Approach(*(np.where(nearer, a, b) for a, b in zip(other, pair, strict=True)))
    cut = at_cut(pair.first, *facing) | at_cut(pair.second, wall)
    return _without(pair, cut & (pair.gap > 0))


def _tip_wall(shapes: Shapes) -> Seen:
    return seen(shapes.roof[:, :18], 2, 11)


def _body_wall(shapes: Shapes) -> Seen:
    roof = seen(shapes.roof, 3, shapes.roof.shape[1] - 1)
    return Seen(*map(np.hstack, zip(roof, shapes.lower_wall, strict=True)))


def _short_wall(shapes: Shapes) -> np.ndarray:
    """Return whether the pharynx goes out of view above the tongue's root."""
    return np.isnan(shapes.drawn("pharynx")[:, 8 : _BEHIND_ROOT + 1]).any(1)


def _body_degree(shapes: Shapes) -> Approach:
    """Without the wall behind the root, the gap is known if the root is well clear of its place."""
    body = seen(shapes.ours("tongue")[:, _BODY], 0, 18)
    pair = _gap(_body_wall(shapes), body)
    if len(frames := np.flatnonzero(_short_wall(shapes) & np.isfinite(pair.gap))):
        wall = seen(shapes.drawn("pharynx")[frames], 6, 8).lines
        onward = unit(wall[:, -1:] - wall[:, 5:6]) * (0, 100 * shapes.mm)
        clear = approach(body.lines[frames], wall[:, -1:] + onward).gap
        _without(pair, frames[clear < pair.gap[frames] + _WALL_BENDS_MM * shapes.mm])
    return pair


def approaches(shapes: Shapes) -> dict[str, Approach]:
    """Return where each pair comes closest. Pairs that touch meet in one point."""
    tongue, palate, velum, wall = map(shapes.drawn, ("tongue", "palate", "velum", "pharynx"))
    upper_lip, lower_lip, epiglottis = map(shapes.drawn, ("upper_lip", "lower_lip", "epiglottis"))
    if not shapes.tracing.own_points:
        wall = wall[:, : max(2, wall.shape[1] * 3 // 4)]  # The velum can reach no lower.
    pairs = {
        "lip_aperture": _gap(seen(lower_lip, 6, 10), seen(upper_lip, 7, 10)),
        "alveolar_gap": _gap(_stretch(palate, 0, 0.31, 2, 4), seen(tongue, 5, 15)),
        "palatal_gap": _gap(_stretch(palate, 0.54, 0.89, 6, 11), seen(tongue, 8, 22)),
        "velar_gap": _gap(seen(velum, 0, 11), seen(tongue, 17, 32)),
        "pharyngeal_gap": _without(
            _gap(shapes.lower_wall, seen(tongue, 26, 32), seen(epiglottis, 4, 5)),
            _short_wall(shapes),
        ),
        "velopharyngeal_gap": _gap(seen(wall, 3, 8), seen(velum, 12, 18)),
        "tongue_tip_degree": _gap(_tip_wall(shapes), seen(shapes.ours("tongue")[:, _TIP], 1, 10)),
        "tongue_body_degree": _body_degree(shapes),
    }
    for pair in pairs.values():
        touching = pair.gap < TOUCHING_MM * shapes.mm
        pair.first[touching] = pair.second[touching]
    return pairs


def _middle_of_contact(pair: Approach, tongue: np.ndarray, wall: Seen, mm: float) -> np.ndarray:
    """Return a gap's place on the wall or, for a contact, that of its middle point."""
    place = pair.place.copy()
    if len(closed := np.flatnonzero(pair.gap == 0)):
        near = feet(tongue[closed], wall.lines[closed])
        touching = (np.abs(near.point - tongue[closed]) < TOUCHING_MM * mm).cumsum(1)
        middle = near.place[np.arange(len(closed)), (2 * touching >= touching[:, -1:]).argmax(1)]
        place[closed] = np.where(touching[:, -1] > 2, middle, place[closed])
    return place


def locations(shapes: Shapes, pairs: dict[str, Approach]) -> dict[str, np.ndarray]:
    """Return how far along the outer wall from UT the tongue's tip and body come closest to it."""
    front = _tip_wall(shapes)
    tooth = feet(shapes.landmark("UT")[:, None], front.lines[:, :13])
    start = np.where(at_cut(tooth.point[:, 0], front)[:, None], np.nan, tooth.place)
    found = {}
    for part, points, wall in (("tip", _TIP, front), ("body", _BODY, _body_wall(shapes))):
        pair, tongue = pairs[f"tongue_{part}_degree"], shapes.ours("tongue")[:, points]
        arc, place = arc_of(wall.lines), _middle_of_contact(pair, tongue, wall, shapes.mm)[:, None]
        found[f"tongue_{part}_location"] = (along_index(arc, place) - along_index(arc, start))[:, 0]
    return found
