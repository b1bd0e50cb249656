"""How the model's points lie to each other: who is next to whom, and who may touch whom."""

from typing import NamedTuple

import numpy as np

from vtbundle.anatomy import ANCHORS, CHAINS, CONTOUR_INDEX, LANDMARK_INDEX, POINT_COUNT


class Edge(NamedTuple):
    """Some points along a border, and whether air lies on their right (1) or left (-1)."""

    at: np.ndarray
    air: int


def edge(*names: str, part: slice = slice(None)) -> Edge:
    """Return a part of the border that these articulators of one chain make up."""
    index = np.concatenate([CONTOUR_INDEX[name][bool(i) :] for i, name in enumerate(names)])
    return Edge(index[part], -1 if names[0] in CHAINS["lower"] else 1)


def _neighbours() -> tuple[np.ndarray, np.ndarray]:
    before, after = np.arange(POINT_COUNT), np.arange(POINT_COUNT)
    for index in CONTOUR_INDEX.values():
        after[index[:-1]], before[index[1:]] = index[1:], index[:-1]
    return before, after


# The point before and after each one. At the end of a chain, and off it, that is the point itself.
BEFORE, AFTER = _neighbours()
SPINES = np.array([LANDMARK_INDEX["ANS"], LANDMARK_INDEX["PNS"]])


class Constriction(NamedTuple):
    """A place where the tract closes: the edge that moves, and the walls that it meets."""

    soft: Edge
    walls: tuple[Edge, ...]


_TT, _ROOF = ANCHORS["tongue"]["TT"], ("palate", "velum")
# A trained second stage has one output for each, in this order.
CONSTRICTIONS = {
    "lips": Constriction(edge("lower_lip"), (edge("upper_lip"),)),
    "tongue_tip": Constriction(
        edge("tongue", part=slice(_TT - 2, _TT + 9)), (edge(*_ROOF, part=slice(18)),)
    ),
    "tongue_body": Constriction(
        edge("tongue", part=slice(_TT + 8, None)),
        (edge(*_ROOF, part=slice(24)), edge("pharynx", part=slice(4, None))),
    ),
    "port": Constriction(edge("velum", part=slice(7, -1)), (edge("pharynx", part=slice(15)),)),
}
# What the labels count as touching. Chords between points leave less than this in a true contact.
CONTACT_MM = 0.5
