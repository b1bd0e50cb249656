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
    tip_closed: float = 0.0  # Share of the way to the palate. Above 1, it is pressed flat.
    tip_width: float = 0.12  # Share of the tongue that goes with it: more for the blade.
    tip_behind: float = 0.0  # Share of the tongue's length at which it makes that contact.
    tip_pointed: float = 0.0  # From 0, round, to 1, a wedge.
    tip_place: float = 0.2  # Share of the palate's length.
    body_closed: float = 0.0  # Share of the way to the wall.
    body_place: float = 0.4  # Share of the tongue's length.
    mouth_filled: float = 0.0  # Share of the way to the whole palate, as at rest.
    domed: float = 0.0  # The same for the hard palate alone, as for /i/.
    channel: float = 0.0  # What the tongue leaves open, however far it is raised.
    velum_raised: float = 0.0  # From -1, hanging, to 1, against the pharynx.
    velum_curl: float = 0.0
    velum_knee: float = 0.0  # How far the levator draws the middle of a raised velum up.
    velum_pressed: float = 1.5  # How far a raised velum is flattened.
    port_left: float = 0.0  # What even a raised velum leaves open.
    epiglottis_back: float = 0.0
    larynx_down: float = 0.0


def draw_posture(rng: np.random.Generator, rest_chance: float = 0.11) -> Posture:
    """Return a vowel, a consonant or rest."""
    normal, uniform = rng.normal, rng.uniform
    posture = Posture(
        jaw_down=uniform(-3, 3) + (uniform(0, 11) if uniform() < 0.45 else 0),
        jaw_back=normal(0, 1.5),
        lips_apart=normal(0, 2),
        lips_forward=uniform(-3, 3) + (uniform(0, 6) if uniform() < 0.3 else 0),
        lips_closed=max(uniform(-2, 0.65), 0),
        body_back=normal(0, 5),
        body_down=normal(0, 4.5),
        root_back=normal(0, 3.5),
        blade_dip=normal(0, 2.5),
        ripple_sine=normal(0, 1.2),
        ripple_cosine=normal(0, 1.2),
        tip_back=normal(-1, 3.5),
        tip_down=normal(1, 3.5),
        tip_resting=uniform(0.5, 1) if uniform() < 0.3 else 0,
        tip_place=uniform(0.08, 0.27) if uniform() < 0.8 else uniform(0.3, 0.55),
        tip_width=uniform(0.08, 0.2),
        tip_pointed=uniform(),
        body_place=uniform(0.1, 0.8),
        velum_raised=uniform(0.85, 1.4) if uniform() < 0.62 else uniform(-1, 0.8),
        velum_curl=normal(0, 3),
        velum_knee=uniform(-1, 6),
        velum_pressed=uniform(0.5, 5),
        port_left=uniform(1.2, 7.5) if uniform() < 0.33 else 0,
        epiglottis_back=normal(-1, 2.5),
        larynx_down=normal(0, 4),
    )
    if uniform() < rest_chance:
        return posture._replace(
            jaw_down=uniform(-4, 0),
            lips_forward=uniform(-2, 1),
            lips_closed=uniform(0.95, 1.3) if uniform() < 0.75 else uniform(0.3, 0.8),
            body_back=posture.body_back / 2,
            tip_back=-2,
            tip_down=-1,
            mouth_filled=uniform(0.75, 1.4),
            velum_raised=uniform(-1, 0),
            port_left=0,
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
    if tip := uniform() < 0.4:
        posture = posture._replace(
            jaw_down=min(posture.jaw_down, uniform(-2, 5)),
            tip_closed=uniform(1, 1.35) if uniform() < 0.65 else uniform(0.4, 0.85),
            body_down=posture.body_down + uniform(0, 9),
            blade_dip=posture.blade_dip + uniform(0, 3),
        )
    if uniform() < (0.2 if tip else 0.5):
        posture = posture._replace(
            body_closed=uniform(1, 1.3) if uniform() < 0.55 else uniform(0.45, 0.8),
            body_place=uniform(0.15, 0.55) if uniform() < 0.8 else posture.body_place,
        )
    if uniform() < 0.3:
        posture = posture._replace(
            jaw_down=uniform(-3, 9),
            lips_closed=0.95 + 0.45 * uniform() ** 2.5,  # In running speech they mostly just meet.
            lip_tucked=uniform(2, 6) if uniform() < 0.2 else 0,
        )
    return posture


def with_broad_constriction(rng: np.random.Generator, posture: Posture) -> Posture:
    """Return the posture or, one time in six, that of a high vowel or a stop made with the blade.

    Without high vowels, a tongue that follows the palate would always be one that touches it.
    """
    uniform, kind = rng.uniform, rng.uniform()
    if kind > 1 / 6 or posture.mouth_filled:
        return posture
    posture = posture._replace(
        jaw_down=uniform(-2, 4), tip_closed=0, tip_curl=0, tip_resting=uniform(0.3, 1), dorsum_dip=0
    )
    if kind < 0.11:
        return posture._replace(
            domed=uniform(0.85, 1.2),
            channel=uniform(1.7, 5) if uniform() < 0.8 else 0,
            body_closed=0,
            body_back=uniform(-9, 0),
            root_back=uniform(-9, 0),
            lips_closed=0,
        )
    return posture._replace(
        body_closed=0,
        body_down=uniform(2, 10),
        tip_closed=uniform(1.05, 1.3),
        tip_behind=uniform(0.04, 0.11),
        tip_place=uniform(0.18, 0.32),
        tip_pointed=uniform(0.5, 1),
    )


def draw_blur(rng: np.random.Generator, posture: Posture) -> list[Posture]:
    """Return the postures at the start and end of a frame that has `posture` in its middle.

    Jaw, lips and tongue either pass through it or turn back there, as in a brief closure. The
    velum is too slow to blur.
    """
    slow = {n: v for n, v in posture._asdict().items() if n.startswith(("velum", "port"))}
    now, speed = np.array(posture), rng.uniform(0.05, 0.4)
    before, after = (speed * (np.array(draw_posture(rng)) - now) for _ in range(2))
    steps = before, after if rng.uniform() < 0.6 else -before
    return [Posture(*(now + step))._replace(**slow) for step in steps]


def draw_movement(rng: np.random.Generator, time_s: np.ndarray) -> list[Posture]:
    """Return a posture for each time, gliding between targets at the pace of speech."""
    targets = np.cumsum(rng.uniform(0.12, 0.25, int(time_s[-1] / 0.12) + 3))
    glide = PchipInterpolator(targets - targets[0], [draw_posture(rng) for _ in targets])
    return [Posture(*values) for values in glide(time_s)]
