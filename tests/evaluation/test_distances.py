import numpy as np
import pytest

from vtbundle.evaluation.boxes import box
from vtbundle.evaluation.distances import contour_errors, landmark_errors, summarise

ONE = np.ones(2)
NAN = (np.nan, np.nan)


def errors(found, reference, spacing=ONE, **options):
    return contour_errors(np.array(found, float), np.array(reference, float), spacing, **options)


def test_parallel_lines_on_oblong_pixels():
    assert errors([(0, 3), (10, 3)], [(10, 1), (4, 1), (0, 1)], np.array([2, 2.5])) == (
        pytest.approx((2, 5, 5), abs=0.01),
        False,
    )


def test_city_blocks_are_longer_than_the_straight_way():
    (blocks, mean, _), _ = errors([(3, 4), (3, 4)], [(0, 0), (0, 0)])
    assert (blocks, mean) == (7, 5)


def test_a_contour_that_stops_halfway_is_far_from_the_rest():
    # The uncovered half is 0 to 50 mm away: a mean of 12.5 one way, and of 0 the other.
    (blocks, mean, hd95), _ = errors([(0, 0), (50, 0)], [(0, 0), (100, 0)])
    assert (blocks, mean, hd95) == pytest.approx((1275 / 101 / 2, 6.25, 45), abs=0.05)


def test_an_unlabelled_stretch_is_not_judged_but_padding_is_no_such_stretch():
    found, reference = [(0, 1), (100, 1)], [(0, 0), (50, 0), NAN]
    assert errors(found, reference)[0] == pytest.approx((1, 1, 1), abs=0.01)
    assert errors(found, reference, has_gaps=False)[0].hd95_mm == pytest.approx(45, abs=0.05)


def test_a_missing_contour_is_a_miss_and_a_missing_reference_is_not_scored():
    assert errors([NAN, NAN], [(0, 0), (5, 0)], 2 * ONE) == ((10, 20, 20), True)
    assert errors([(0, 0), (5, 0)], [(0, 0), NAN, (5, 0)]) is None


def test_distances_are_symmetric_and_ignore_direction():
    rng = np.random.default_rng(0)
    for _ in range(20):
        a, b = (rng.normal(0, 3, (n, 2)).cumsum(0) for n in (6, 9))
        assert errors(a, b)[0] == pytest.approx(errors(b[::-1], a)[0])
        assert errors(a, a)[0] == pytest.approx((0, 0, 0), abs=1e-6)


def test_landmarks():
    found = np.array([(1.5, 4), NAN, (0, 1), (9, 9)])
    truth = np.array([(0, 0), (0, 0), (0, 0), NAN])
    distance, missed = landmark_errors(found, truth, np.array([2, 1]))
    np.testing.assert_array_equal(distance, [5, 20, 1, np.nan])
    assert missed.tolist() == [False, True, False, False]
    assert summarise({"distance_mm": distance[:3]}) == pytest.approx(
        {"distance_mm": 26 / 3, "rmse_mm": 142**0.5, "beyond_5mm": 1 / 3}
    )


def test_a_whisker_stops_at_the_last_value_within_reach():
    assert box(np.array([1, 2, 3, 4, 5, 6, 7, 8, 30.0])).tolist() == [1, 3, 5, 7, 8]
