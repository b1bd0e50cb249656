import numpy as np
import pytest

from vtbundle import Tracing, VtbundleError


def test_a_partial_tracing_knows_its_frames():
    tip = [[1, 2], [np.nan, np.nan]]
    tracing = Tracing(frame_count=2, frame_shape=(20, 28), landmarks={"TT": tip})
    assert tracing.traced.tolist() == [True, False]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"landmarks": {"tip": np.zeros((2, 2))}}, "Unknown landmark 'tip'"),
        ({"landmarks": {"TT": np.zeros((3, 2))}}, r"must be \(2, 2\)"),
        ({"contours": {"tongue": np.zeros((2, 2))}}, r"must be \(2, points, 2\)"),
        ({"landmarks": {"TT": np.full((2, 2), np.inf)}}, "infinity"),
    ],
)
def test_an_invalid_tracing_cannot_be_built(parts, cause):
    with pytest.raises(VtbundleError, match=cause):
        Tracing(frame_count=2, frame_shape=(20, 28), **parts)
