"""Which measures are in doubt: those that are taken from a part that is."""

import numpy as np

from vtbundle.anatomy import CONTOUR_POINTS
from vtbundle.contours.proximity import Approach
from vtbundle.tracing import Tracing

_LIPS, _PLANE = ("upper_lip", "lower_lip"), ("ANS", "PNS", "palate")
_OUTER_WALL = ("palate", "velum", "pharynx")
_INPUTS = {
    "lip_aperture": _LIPS,
    "alveolar_gap": ("tongue", "palate"),
    "palatal_gap": ("tongue", "palate"),
    "velar_gap": ("tongue", "velum"),
    "pharyngeal_gap": ("tongue", "epiglottis", "pharynx", "VT"),
    "velopharyngeal_gap": ("velum", "pharynx"),
    "tongue_tip_degree": ("tongue", "palate"),
    "tongue_body_degree": ("tongue", *_OUTER_WALL),
    "tongue_tip_location": ("tongue", "palate", "UT"),
    "tongue_body_location": ("tongue", *_OUTER_WALL, "UT"),
    "jaw_opening": ("UT", "LT"),
    "lip_protrusion": (*_LIPS, "UT", *_PLANE),
    "larynx_height": ("EG", *_PLANE),
    "velar_length": ("PNS", "velum"),
    "velar_length_straight": ("PNS", "VT"),
    "pharyngeal_depth": ("pharynx", *_PLANE),
    "vp_ratio": ("velum", "pharynx", *_PLANE),
    "tract_length": (*_LIPS, "tongue", "epiglottis", *_OUTER_WALL),
    "head_pitch": _PLANE,
}


def doubts_in(
    tracing: Tracing, values: dict[str, np.ndarray], tip: Approach
) -> dict[str, np.ndarray]:
    """Return whether each measure has a value that is in doubt, given the tongue tip's gap."""
    doubts = {name: tracing.doubt(*_INPUTS[name]) for name in values}
    # The tip seldom comes nearest to the velum, and only then does it depend on it.
    on_velum = tracing.doubt("velum") & (tip.place > CONTOUR_POINTS["palate"] - 1)
    for name in ("tongue_tip_degree", "tongue_tip_location"):
        doubts[name] |= on_velum
    return {name: doubts[name] & np.isfinite(own) for name, own in values.items()}
