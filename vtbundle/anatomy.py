"""The 12 articulators and 21 landmarks, and their places in the model's list of points.

The model predicts `POINT_COUNT` points. Neighbours in a chain share their joint, and a landmark
that lies on a contour is one of that contour's points, so neither can drift apart.
"""

from typing import NamedTuple

import numpy as np

CHAINS = {
    "upper": ("nose", "upper_lip", "palate", "velum", "nasal_cavity"),
    "lower": ("trachea", "jaw", "lower_lip", "incisor", "tongue", "epiglottis"),
    "back": ("pharynx",),
}
ARTICULATORS = tuple(name for chain in CHAINS.values() for name in chain)

COLOURS = {
    "nose": "#8ecae6", "upper_lip": "#ff6b8b", "palate": "#ffd166", "velum": "#4cc9f0",
    "nasal_cavity": "#9d8df1", "trachea": "#b5c99a", "jaw": "#f4a261", "lower_lip": "#ff8fe0",
    "incisor": "#5e9bff", "tongue": "#ff4d4d", "epiglottis": "#f7f052", "pharynx": "#3ddc84",
}  # fmt: skip

LANDMARKS = (
    "ANS", "EG", "ET", "LC", "LLSV", "LLV", "LT", "N", "NM", "NP", "NPX",
    "PL", "PNS", "TE", "TJ", "TS", "TT", "ULPV", "ULV", "UT", "VT",
)  # fmt: skip

CONTOUR_POINTS = {
    "nose": 14, "upper_lip": 13, "palate": 13, "velum": 23, "nasal_cavity": 11,
    "trachea": 5, "jaw": 16, "lower_lip": 13, "incisor": 15, "tongue": 40, "epiglottis": 15,
    "pharynx": 20,
}  # fmt: skip

# The point of each contour that is a landmark. Between two of them, points are evenly spaced.
ANCHORS: dict[str, dict[str, int]] = {
    "nose": {"N": 8, "NP": 13},
    "upper_lip": {"NP": 0, "ULPV": 4, "ULV": 10},
    "palate": {},
    "velum": {"VT": 11},
    "nasal_cavity": {},
    "trachea": {"NM": 4},
    "jaw": {"NM": 0, "LC": 15},
    "lower_lip": {"LC": 0, "LLSV": 3, "LLV": 10},
    "incisor": {"TJ": 14},
    "tongue": {"TJ": 0, "TS": 2, "TT": 7, "TE": 39},
    "epiglottis": {"TE": 0, "ET": 4, "EG": 14},
    "pharynx": {"NPX": 0, "PL": 19},
}
FREE_LANDMARKS = ("ANS", "PNS", "UT", "LT")

# A part is what can be in doubt by itself. A landmark on a contour is of that, and a joint of two.
PARTS = (*ARTICULATORS, *FREE_LANDMARKS)
PARTS_OF = {
    name: tuple(part for part in ARTICULATORS if name in ANCHORS[part]) or (name,)
    for name in (*ARTICULATORS, *LANDMARKS)
}


def _number_points() -> tuple[dict[str, np.ndarray], dict[str, int], int]:
    contours, count = {}, 0
    for chain, names in CHAINS.items():
        for name in names:
            contours[name] = np.arange(count, count + CONTOUR_POINTS[name])
            count += CONTOUR_POINTS[name] - 1
        if chain == "upper":  # It closes on itself at the bridge of the nose.
            contours[names[-1]][-1] = contours[names[0]][0]
        else:
            count += 1
    landmarks = {
        landmark: int(contours[name][place])
        for name, anchors in ANCHORS.items()
        for landmark, place in anchors.items()
    }
    landmarks |= {name: count + i for i, name in enumerate(FREE_LANDMARKS)}
    return contours, {name: landmarks[name] for name in LANDMARKS}, count + len(FREE_LANDMARKS)


CONTOUR_INDEX, LANDMARK_INDEX, POINT_COUNT = _number_points()


class Layout(NamedTuple):
    """Which of a model's points make up each contour, and which is each landmark."""

    contours: dict[str, np.ndarray]
    landmarks: dict[str, int]


FULL_LAYOUT = Layout(CONTOUR_INDEX, LANDMARK_INDEX)
