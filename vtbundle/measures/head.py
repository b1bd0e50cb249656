"""The head's own coordinates, and the measures that are taken along the palatal plane."""

from typing import NamedTuple

import numpy as np

from vtbundle.anatomy import ANCHORS, CONTOUR_INDEX, LANDMARK_INDEX
from vtbundle.contours.proximity import arc_of, unit
from vtbundle.geometry import mean_of_known
from vtbundle.measures.shapes import Shapes, seen

# The palate's first points lead from the lip to the gum, and move with it.
_RIGID = np.r_[CONTOUR_INDEX["nose"], CONTOUR_INDEX["palate"][3:]]
_PLANE = [LANDMARK_INDEX["ANS"], LANDMARK_INDEX["PNS"]]
_BELOW = np.unique(
    [
        *(i for name in ("upper_lip", "lower_lip", "jaw", "tongue") for i in CONTOUR_INDEX[name]),
        *(LANDMARK_INDEX[name] for name in ("UT", "LT", "EG", "PL")),
    ]
)


class Head(NamedTuple):
    """Each frame's origin, ANS, and unit vectors towards the back of the head and upwards: (F,)."""

    origin: np.ndarray
    back: np.ndarray
    up: np.ndarray

    def coordinates(self, points: np.ndarray) -> np.ndarray:
        """Return points (F, N) as x + iy, with x towards the back and y upwards."""
        offset = (points - self.origin[:, None]).conj()
        return (offset * self.back[:, None]).real + 1j * (offset * self.up[:, None]).real


def _rigid_fit(source: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the turn and shift (F, 1) that best move points (1, N) onto each of targets (F, N)."""
    source, targets = source + 0 * targets, targets + 0 * source
    centre, centres = mean_of_known(source, 1), mean_of_known(targets, 1)
    turn = mean_of_known((source - centre).conj() * (targets - centres), 1)
    turn = unit(np.where(turn == 0, np.nan, turn))
    return turn, centres - turn * centre


def fit_head(shapes: Shapes) -> Head:
    """Fit the clip's mean nose and palate to each frame, and carry one palatal plane along.

    The palate alone is too short and too flat to tell a turn. So a frame takes its own ANS and PNS,
    if it has them, where most of the nose is missing or where the nose is in doubt.
    """
    rigid, own = shapes.points[:, _RIGID], shapes.points[:, _PLANE]
    alone = np.isnan(shapes.ours("nose")).mean(1) > 0.5
    alone |= shapes.tracing.doubt("nose") & ~shapes.tracing.doubt("ANS", "PNS")
    rigid[alone & np.isfinite(own).all(1)] = np.nan
    rigid = np.where(np.isfinite(rigid).sum(1, keepdims=True) > 5, rigid, np.nan)
    typical = rigid[[np.isfinite(rigid).sum(1).argmax()]]
    for _ in range(2):
        turn, shift = _rigid_fit(typical, rigid)
        typical, plane = (mean_of_known((xy - shift) * turn.conj(), 0) for xy in (rigid, own))
    carried = plane * turn + shift
    origin, end = np.where(np.isnan(carried), own, carried).T
    back = unit(end - origin)
    below = (shapes.points[:, _BELOW] - origin[:, None]) * back.conj()[:, None]
    side = mean_of_known(below.imag, 1)
    return Head(origin, back, -1j * back * np.sign(side[:, 0]))


def _to_wall(origin: np.ndarray, direction: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """Return how far a ray runs until it first meets a line (F, N), or NaN."""
    local = (wall - origin[:, None]) * direction.conj()[:, None]
    before, after = local[:, :-1], local[:, 1:]
    meets = (before.imag * after.imag <= 0) & (before.imag != after.imag)
    share = before.imag / np.where(meets, before.imag - after.imag, np.nan)
    length = before.real + share * (after.real - before.real)
    return np.fmin.reduce(np.where(length > 0, length, np.nan), 1)


def lines(shapes: Shapes, head: Head) -> dict[str, np.ndarray]:
    """Return, for each measure, the line (F, N) whose length it is."""
    tooth, spine, glottis, tip = map(shapes.landmark, ("UT", "PNS", "EG", "VT"))
    upper, lower = seen(shapes.drawn("upper_lip"), 0, 7), seen(shapes.drawn("lower_lip"), 2, 7)
    lips = np.hstack([upper.lines, lower.lines])
    ahead = -((lips - tooth[:, None]) * head.back.conj()[:, None]).real.min(1)
    height = head.coordinates(glottis[:, None]).imag[:, 0]
    velum, at = shapes.ours("velum"), ANCHORS["velum"]["VT"]
    midline = (velum[:, 1:at] + velum[:, -2:at:-1]) / 2
    depth = _to_wall(spine, head.back, shapes.drawn("pharynx"))
    return {
        "jaw_opening": np.c_[tooth, shapes.landmark("LT")],
        "lip_protrusion": np.c_[tooth, tooth - ahead * head.back],
        "larynx_height": np.c_[glottis - height * head.up, glottis],
        "velar_length": np.c_[spine, midline, tip],
        "velar_length_straight": np.c_[spine, tip],
        "pharyngeal_depth": np.c_[spine, spine + depth * head.back],
    }


def lengths(drawn: dict[str, np.ndarray], head: Head) -> dict[str, np.ndarray]:
    """Return the lengths of `lines`. Two have a sign, positive forwards and downwards."""
    values = {name: arc_of(line)[:, -1] for name, line in drawn.items()}
    for name, axis in (("lip_protrusion", head.back), ("larynx_height", head.up)):
        values[name] = -(np.diff(drawn[name])[:, 0] * axis.conj()).real
    return values
