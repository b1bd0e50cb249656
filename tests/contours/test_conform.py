import numpy as np

from vtbundle import Tracing
from vtbundle.anatomy import CONTOUR_INDEX, LANDMARK_INDEX
from vtbundle.contours.conform import conform


def one_frame(**parts):
    return conform(Tracing(frame_count=1, frame_shape=(50, 50), **parts))[0]


def test_our_own_tracing_is_taken_point_for_point(clip):
    points = conform(clip[1])
    assert np.array_equal(points[:, CONTOUR_INDEX["tongue"]], clip[1].contours["tongue"])
    assert np.array_equal(points[:, LANDMARK_INDEX["UT"]], clip[1].landmarks["UT"])


def test_another_point_count_is_resampled_around_its_landmarks():
    points = one_frame(contours={"velum": [[[0, 5], [33, 5]]]}, landmarks={"VT": [[11, 5]]})
    np.testing.assert_allclose(points[CONTOUR_INDEX["velum"], 0], [*range(11), *range(11, 34, 2)])
    assert np.isfinite(points).all(1).sum() == 23


def test_a_contour_that_runs_on_is_trimmed_to_its_end_landmarks():
    ends = {"NPX": [[7, 10]], "PL": [[7, 29]]}
    points = one_frame(contours={"pharynx": [[[7, 0], [7, 49], [np.nan] * 2]]}, landmarks=ends)
    np.testing.assert_allclose(points[CONTOUR_INDEX["pharynx"], 1], range(10, 30), atol=1e-5)
