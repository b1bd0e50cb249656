import numpy as np
import pytest

from vtbundle.anatomy import CONTOUR_INDEX, POINT_COUNT
from vtbundle.contours.pose import MEAN_SHAPE, VIEW_MM
from vtbundle.contours.steadying import MOVING_PARTS, SKULL, steady

STILL = MEAN_SHAPE * VIEW_MM / 2


def steadied(points, fps=83):
    time_s, scale = np.arange(len(points)) / fps, np.ones((len(points), 2))
    return steady(points, time_s, scale, (0.25, 1.5), (0.02, 0.7))


def noisy(frames):
    return STILL + np.random.default_rng(0).normal(0, 0.3, (frames, POINT_COUNT, 2))


def test_each_point_is_in_exactly_one_part():
    assert sorted(np.concatenate([SKULL, *MOVING_PARTS])) == list(range(POINT_COUNT))


def test_the_palate_holds_still_while_a_closure_of_40_ms_survives():
    points, lip = noisy(101), CONTOUR_INDEX["lower_lip"]
    points[49:52, lip, 1] -= 4
    moved = steadied(points) - STILL
    assert moved[:, CONTOUR_INDEX["palate"][3:]].std() < 0.1
    assert moved[48:53, lip[1:-1], 1].mean(1) == pytest.approx([0, -4, -4, -4, 0], abs=0.2)


def test_a_jump_of_the_head_is_not_blurred():
    points = noisy(60)
    points[30:] += (6, 0)
    assert (steadied(points) - STILL)[29:31, :, 0].mean(1) == pytest.approx([0, 6], abs=0.05)


def test_missing_frames_stay_missing_and_distant_frames_stay_apart():
    points = noisy(9)
    points[4] = np.nan
    assert np.isnan(steadied(points)).any((1, 2)).tolist() == [i == 4 for i in range(9)]
    np.testing.assert_array_equal(steadied(points, fps=1), points)
