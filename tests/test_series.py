import numpy as np
import pytest

from vtbundle import Series, VtbundleError


def test_a_still_is_one_frame_with_nothing_assumed(frames):
    series = Series(frames[0])
    assert (len(series), series.frame_shape) == (1, (20, 28))
    assert series.spacing_mm is None and series.time_s is None


def test_blank_frames(frames):
    pixels = frames.astype(float)
    pixels[0], pixels[2], pixels[3, 0, 0] = 7, np.nan, np.nan
    assert Series(pixels).blank.tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros((20, 20), complex),), "k-space"),
        ((np.zeros(400),), "shape"),
        ((np.zeros((0, 20, 20)),), "no frames"),
        ((np.zeros((8, 20)),), "20x8 pixels"),
        ((np.broadcast_to(np.uint8(0), (5000, 1000, 1000)),), "Split it"),
        ((np.broadcast_to(np.uint8(0), (500_001, 16, 16)),), "over 500,000 frames"),
        ((np.zeros((20, 20)), (2, -1)), "pixel size"),
        ((np.zeros((20, 20)), None, [0, 1]), "time_s"),
    ],
)
def test_an_invalid_series_cannot_be_built(arguments, cause):
    with pytest.raises(VtbundleError, match=cause):
        Series(*arguments)
