"""Postures of the articulators, singly and as smooth speech-like movement."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator


class Posture(NamedTuple):
    """Departure from a speaker's average posture, in mm unless it says otherwise."""

    jaw_down: float = 0.0
    jaw_back: float = 0.0
    lips_apart: float = 0.0
    lips_forward: float = 0.0
    lips_closed: float = 0.0  # Share of the gap. Above 1, they are pressed together.
    lip_tucked: float = 0.0  # Lower lip drawn back under the teeth, as for /f/.
    body_back: float = 0.0
    body_down: float = 0.0
    root_back: float = 0.0
    blade_dip: float = 0.0
    dorsum_dip: float = 0.0
    ripple_sine: float = 0.0
    ripple_cosine: float = 0.0
    tip_back: float = 0.0
    tip_down: float = 0.0
    tip_curl: float = 0.0  # From 0 to 1, retroflex.
    tip_resting: float = 0.0  # Share of the way to the lower teeth.
    tip_closed: float = 0.0  # Share of the way to the palate.
    tip_place: float = 0.2  # Share of the palate's length.
    body_closed: float = 0.0  # Share of the way to the wall.
    body_place: float = 0.4  # Share of the tongue's length.
    mouth_filled: float = 0.0  # Share of the way to the whole palate, as at rest.
    velum_raised: float = 0.0  # From -1, hanging, to 1, against the pharynx.
    velum_curl: float = 0.0
    epiglottis_back: float = 0.0
    larynx_down: float = 0.0


def draw_posture(rng: np.random.Generator) -> Posture:
    """Return a vowel, a consonant or rest."""
    normal, uniform = rng.normal, rng.uniform
    posture = Posture(
        jaw_down=uniform(-3, 3) + (uniform(0, 11) if uniform() < 0.45 else 0),
        jaw_back=normal(0, 1.5),
        lips_apart=normal(0, 2),
        lips_forward=uniform(-3, 3) + (uniform(0, 6) if uniform() < 0.3 else 0),
        lips_closed=max(uniform(-2, 0.8), 0),
        body_back=normal(0, 5),
        body_down=normal(0, 4.5),
        root_back=normal(0, 3.5),
        blade_dip=normal(0, 2.5),
        ripple_sine=normal(0, 1.2),
        ripple_cosine=normal(0, 1.2),
        tip_back=normal(-1, 3.5),
        tip_down=normal(1, 3.5),
        tip_resting=uniform(0.5, 1) if uniform() < 0.3 else 0,
        tip_place=uniform(0.08, 0.35) if uniform() < 0.8 else uniform(0.35, 0.55),
        body_place=uniform(0.1, 0.8),
        velum_raised=uniform(0.6, 1.3) if uniform() < 0.55 else uniform(-1, 0.6),
        velum_curl=normal(0, 3),
        epiglottis_back=normal(-1, 2.5),
        larynx_down=normal(0, 4),
    )
    if uniform() < 0.16:
        return posture._replace(
            jaw_down=uniform(-4, 0),
            lips_forward=uniform(-2, 1),
            lips_closed=uniform(0.7, 1.3),
            body_back=posture.body_back / 2,
            tip_back=-2,
            tip_down=-1,
            mouth_filled=uniform(0.7, 1.2),
            velum_raised=uniform(-1, -0.2),
        )
    if (manner := uniform()) < 0.06:  # Curled.
        return posture._replace(
            tip_curl=uniform(0.5, 1),
            tip_back=uniform(0, 6),
            tip_resting=0,
            tip_closed=uniform(0, 1.1),
            tip_place=uniform(0.35, 0.6),
            body_down=uniform(2, 9),
            jaw_down=uniform(0, 7),
        )
    if manner < 0.11:  # Bunched.
        return posture._replace(
            tip_back=uniform(8, 15),
            tip_down=uniform(-5, 1),
            tip_resting=0,
            body_closed=uniform(0.6, 0.95),
            body_place=uniform(0.15, 0.3),
            dorsum_dip=uniform(2, 8),
            root_back=uniform(1, 6),
        )
    if uniform() < 0.3:
        posture = posture._replace(
            jaw_down=min(posture.jaw_down, uniform(-2, 3)), tip_closed=uniform(0.75, 1.3)
        )
    if uniform() < 0.45:
        posture = posture._replace(body_closed=uniform(0.6, 1.2))
    if uniform() < 0.3:
        posture = posture._replace(
            jaw_down=uniform(-3, 9),
            lips_closed=uniform(0.8, 1.45),
            lip_tucked=uniform(2, 6) if uniform() < 0.25 else 0,
        )
    return posture


def draw_movement(rng: np.random.Generator, time_s: np.ndarray) -> list[Posture]:
    """Return a posture for each time, gliding between targets at the pace of speech."""
    targets = np.cumsum(rng.uniform(0.12, 0.25, int(time_s[-1] / 0.12) + 3))
    glide = PchipInterpolator(targets - targets[0], [draw_posture(rng) for _ in targets])
    return [Posture(*values) for values in glide(time_s)]
