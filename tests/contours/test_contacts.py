import numpy as np
import pytest

from vtbundle.anatomy import CONTOUR_INDEX
from vtbundle.contours.contacts import close, narrow_contacts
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


def settle(points, scale, within_mm):
    return close(points, scale, *narrow_contacts(points, scale, within_mm))


@pytest.mark.parametrize(
    ("apart", "closed", "left"),
    [
        (-2, True, 0),
        (0.8, True, 0),
        (3, True, 0),
        (0.1, False, 0.5),
        (0.8, False, 0.8),
        (3, False, 3),
    ],
)
@pytest.mark.parametrize("mirror", [1, -1])
def test_lips_touch_if_they_are_closed_and_only_then(apart, closed, left, mirror):
    points = head(lips_closed=1.3)
    points[:, CONTOUR_INDEX["lower_lip"], 1] += apart
    scale, verdict = np.array([[2.0 * mirror, 2.5]]), np.array([[closed, False, False, False]])
    found = close(points / scale, scale, verdict, np.full((1, 192), 0.1)) * scale
    assert gap(found, "lower_lip", "upper_lip") == pytest.approx(left, abs=0.2 if left else 0.05)
    assert gap(found, "lower_lip", "upper_lip") > 0


def test_a_closure_is_made_at_its_likeliest_point_without_a_spike():
    points, touches = head(tip_closed=0.7), np.zeros((1, 192))
    before, tongue = gap(points, "tongue", "palate"), CONTOUR_INDEX["tongue"]
    touches[0, tongue[8]], touches[0, tongue[30]] = 0.3, 0.9  # The latter is far from any wall.
    found = close(points, np.ones((1, 2)), np.array([[False, True, False, False]]), touches)
    moved = np.linalg.norm(found - points, axis=2)[0]
    assert before > 1.5 and gap(found, "tongue", "palate") < 0.05
    assert moved.argmax() == tongue[8] and moved[tongue[[7, 9]]].min() > moved.max() / 2
    assert moved[CONTOUR_INDEX["palate"]].max() == 0 and moved[tongue[20:]].max() < 0.01


def test_a_closure_that_the_contours_are_far_from_is_not_forced():
    points = head(jaw_down=10, lips_apart=6)
    found = close(
        points, np.ones((1, 2)), np.array([[True, False, False, False]]), np.ones((1, 192))
    )
    assert gap(found, "lower_lip", "upper_lip") == gap(points, "lower_lip", "upper_lip") > 10


def test_jittered_heads_do_not_cross_even_once_rounded_and_the_walls_hold_still():
    rng = np.random.default_rng(1)
    points = np.array(
        [contour_points(articulate(draw_speaker(rng), draw_posture(rng))) for _ in range(150)]
    )
    for index in CONTOUR_INDEX.values():
        points[:, index] += rng.normal(0, 0.5, (150, 1, 2))
    settled = settle(points, np.ones((150, 2)), 1.2)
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
    assert np.isnan(settle(points, np.ones((2, 2)), 1)[1]).all()
