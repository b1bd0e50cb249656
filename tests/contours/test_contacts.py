import numpy as np
import pytest

from vtbundle.anatomy import CONTOUR_INDEX
from vtbundle.contours.contacts import settle
from vtbundle.contours.proximity import approach, as_complex
from vtbundle.geometry import crossings
from vtbundle.simulator.articulation import articulate
from vtbundle.simulator.posture import Posture, draw_posture
from vtbundle.simulator.speaker import contour_points, draw_speaker

PAIRS = [
    ("lower_lip", "upper_lip"),
    ("tongue", "palate"),
    ("tongue", "velum"),
    ("velum", "pharynx"),
    ("epiglottis", "pharynx"),
]


def gap(points, a, b):
    return approach(*(as_complex(points[:, CONTOUR_INDEX[name]]) for name in (a, b))).gap


def head(**posture):
    speaker = draw_speaker(np.random.default_rng(0), variety=0)
    return contour_points(articulate(speaker, Posture(**posture)))[None]


@pytest.mark.parametrize(("apart", "left"), [(-2, 0), (0.8, 0), (3, 3)])
@pytest.mark.parametrize("mirror", [1, -1])
def test_a_narrow_gap_or_an_overlap_becomes_a_contact_and_a_wide_one_stays(apart, left, mirror):
    points = head(lips_closed=1.3)
    points[:, CONTOUR_INDEX["lower_lip"], 1] += apart
    scale = np.array([[2.0 * mirror, 2.5]])
    settled = settle(points / scale, scale, 1.2, 2.4) * scale
    assert gap(settled, "lower_lip", "upper_lip") == pytest.approx(
        left, abs=0.25 if apart < 0 else 0.05
    )
    assert gap(settled, "lower_lip", "upper_lip") > 0


def test_jittered_heads_do_not_cross_even_once_rounded_and_the_walls_hold_still():
    rng = np.random.default_rng(1)
    points = np.array(
        [contour_points(articulate(draw_speaker(rng), draw_posture(rng))) for _ in range(150)]
    )
    for index in CONTOUR_INDEX.values():
        points[:, index] += rng.normal(0, 0.5, (150, 1, 2))
    settled = settle(points, np.ones((150, 2)), 1.2, 2.4)
    before, after = (
        np.any([crossings(*(p[:, CONTOUR_INDEX[n]] for n in ab)).any((1, 2)) for ab in PAIRS], 0)
        for p in (points, settled.round(3))
    )
    assert before.sum() > 60 and after.sum() <= 1
    still = np.r_[CONTOUR_INDEX["palate"][1:], CONTOUR_INDEX["pharynx"], CONTOUR_INDEX["nose"]]
    assert np.array_equal(settled[:, still], points[:, still])
    assert np.quantile(np.abs(settled - points).max((1, 2)), 0.95) < 3


def test_a_frame_with_missing_points_stays():
    points = np.concatenate([head(), head() * np.nan])
    assert np.isnan(settle(points, np.ones((2, 2)), 1, 2)[1]).all()
