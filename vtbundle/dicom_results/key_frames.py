"""Choose the frames that a clinician would look at first."""

import numpy as np

from vtbundle.measures.measuring import Measures
from vtbundle.report.overlay import middle_frame

_EXTREMES = {"velopharyngeal_gap": "velopharyngeal gap", "lip_aperture": "lip aperture"}


def sound_values(measures: Measures, name: str) -> np.ndarray:
    """Return a measure in each frame, with NaN where it is in doubt."""
    return np.where(measures.doubts[name], np.nan, measures.values[name])


def key_frames(measures: Measures) -> dict[int, str]:
    """Return up to four frames in order, each with why it was chosen."""
    chosen: dict[int, str] = {}
    for name, words in _EXTREMES.items():
        values = sound_values(measures, name)
        if np.isfinite(values).sum() > 1:
            for extreme, kind in ((np.nanmin(values), "least"), (np.nanmax(values), "greatest")):
                equal = np.flatnonzero(values == extreme)
                chosen.setdefault(int(equal[len(equal) // 2]), f"{kind} {words}")
    return dict(sorted(chosen.items())) or {middle_frame(measures.shapes.tracing): "key frame"}
