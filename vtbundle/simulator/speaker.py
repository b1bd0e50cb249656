"""Draw a speaker's anatomy from the shape model.

Head coordinates are mm from the upper incisor's edge, with x to the back and y down.
"""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from vtbundle.anatomy import ANCHORS, CONTOUR_INDEX, FREE_LANDMARKS, LANDMARK_INDEX, POINT_COUNT
from vtbundle.geometry import arc_length, resample

type Curves = dict[str, np.ndarray]

SHAPE_MODEL = Path(__file__).with_name("shape_model.npz")
DENSITY = 2  # Segments of a simulated curve to each segment of its contour.


def place(articulator: str, landmark: str) -> int:
    """Return the index of a landmark on a simulated curve."""
    return DENSITY * ANCHORS[articulator][landmark]


def spline(knots: np.ndarray | list, count: int) -> np.ndarray:
    """Return `count` points on a smooth curve through the knots."""
    knots = np.asarray(knots, float)
    steps = np.concatenate([[0], np.cumsum(np.diff(arc_length(knots)) ** 0.5 + 1e-6)])
    return CubicSpline(steps, knots, bc_type="natural")(np.linspace(0, steps[-1], count))


def bump(count: int, centre: float, width: float) -> np.ndarray:
    """Return Gaussian weights (count, 1) along a curve, placed by shares of its length."""
    return np.exp(-0.5 * ((np.linspace(0, 1, count) - centre) / width) ** 2)[:, None]


@cache
def _shape_model() -> dict[str, np.ndarray]:
    with np.load(SHAPE_MODEL) as model:
        return dict(model)


def draw_speaker(
    rng: np.random.Generator, variety: float = 1.0, measured: Curves | None = None
) -> Curves:
    """Return a speaker's curves in their average posture. `variety` 0 gives the mean speaker.

    The curves of a `measured` speaker take the place of a draw from the shape model.
    """

    def vary(*spread: float) -> np.ndarray:
        return variety * np.clip(rng.normal(size=len(spread)), -2.2, 2.2) * spread

    model = _shape_model()
    flat = model["mean"] + vary(*[1.05] * len(model["modes"])) @ model["modes"]
    parts = np.split(flat.reshape(-1, 2), np.cumsum(model["counts"])[:-1])
    curves = dict(zip(model["names"].tolist(), parts, strict=True))
    curves |= {name: curve.copy() for name, curve in (measured or {}).items()}

    # The Aachen shapes stop at the tip of the nose and under the chin. The rest is drawn to the
    # proportions of the USC-TIMIT outlines.
    tip, floor, vault = curves["nose"][0], curves["velum"][-1], curves["pharynx"][0]
    bridge = tip + (23, -37) + vary(4, 3)
    ridge = [bridge, 0.45 * bridge + 0.55 * tip + (0, -2) + vary(1.3, 1), tip + (2.2, -7), tip]
    ridge_count = place("nose", "N") + 1
    curves["nose"] = np.vstack([resample(spline(ridge, 40), ridge_count)[:-1], curves["nose"]])
    choana = np.array([0.6 * floor[0] + 0.4 * vault[0], min(vault[1], floor[1] - 10) - 1])
    choana += vary(2, 1.5)
    roof = np.array([floor[0] - 9, 0.75 * bridge[1] + 0.25 * choana[1]]) + vary(3, 3)
    cavity = [floor, (floor + choana) / 2 + (-1.5, 0), choana, (choana + roof) / 2 + (2, -2), roof]
    curves["nasal_cavity"] = resample(spline([*cavity, bridge + (14, 1), bridge], 60), 21)
    throat = curves["jaw"][0]
    lean = 0.3 + vary(0.17)[0]
    foot = throat + 26 * np.array([np.sin(lean), np.cos(lean)])
    curves["trachea"] = spline([foot, (foot + throat) / 2 + (1.6, -0.6) + vary(0.8, 0), throat], 9)

    # Double chins, thick or slender velums and adenoids are rarer in the model than in clinics.
    curves["jaw"] += bump(len(curves["jaw"]), 0.3, 0.11) * (vary(0, 2.2) + (0, 0.5))
    back = len(curves["velum"])
    curves["velum"] += bump(back, 0.77, 0.07) * (vary(1.5) + 0.4) * (0.5, -1)
    curves["pharynx"] += bump(len(curves["pharynx"]), 0.15, 0.06) * vary(1.5) * (-1, 0.5)
    # The means of many postures are smoother than any one scan, and all have the neck alike.
    wall = curves["pharynx"]
    sway = bump(len(wall), 0.65, 0.3) * (vary(3.2) - variety) * (1, 0)
    wall += sway + sum(bump(len(wall), at, 0.06) * vary(0.8, 0) for at in (0.3, 0.45, 0.6, 0.75))
    curves["arytenoid"] += sway[-1] + bump(10, 0.45, 0.2) * (vary(1.5, 2) - variety)
    for lip, at in (("upper_lip", 0.45), ("lower_lip", 0.4)):
        curves[lip] += bump(len(curves[lip]), at, 0.13) * vary(1.2, 0.6)
    curves["epiglottis"] += bump(len(curves["epiglottis"]), 0.29, 0.08) * vary(1, 1.5)
    # In many scans the tongue lies against the jaw, with no hollow beneath its tip.
    tongue, hollow = curves["tongue"], place("tongue", "TS")
    tongue[hollow] += np.clip(0.3 + vary(0.35), 0, 0.8) * (tongue[0] + (0, -4) - tongue[hollow])
    return curves


def with_adenoids(curves: Curves, thickness_mm: float) -> Curves:
    """Return the speaker with a pad on the roof of the nasopharynx."""
    wall = curves["pharynx"]
    pad = bump(len(wall), 0.15, 0.075) * thickness_mm * np.array([-0.75, 0.66])
    return curves | {"pharynx": wall + pad}


def with_short_velum(curves: Curves, share: float) -> Curves:
    """Return the speaker with a velum of this share of its length, and as thick as before."""
    velum = curves["velum"]
    root = (velum[0] + velum[-1]) / 2
    axis = velum[place("velum", "VT")] - root
    reach = np.maximum((velum - root) @ axis / (axis @ axis) - 0.15, 0)[:, None]
    return curves | {"velum": velum - (1 - share) / 0.85 * reach * axis}


def contour_points(curves: Curves) -> np.ndarray:
    """Return the model's points (POINT_COUNT, 2), each exactly on its curve."""
    points = np.empty((POINT_COUNT, 2))
    for name, index in CONTOUR_INDEX.items():
        arc = arc_length(curves[name])
        pins = {at: arc[DENSITY * at] for at in ANCHORS[name].values()}
        points[index] = resample(curves[name], len(index), pins)
    for name in FREE_LANDMARKS:
        points[LANDMARK_INDEX[name]] = curves[name][0]
    return points
