import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from vtbundle.anatomy import CONTOUR_INDEX, POINT_COUNT
from vtbundle.contours.seam import _brightness, bridge_lips


@pytest.mark.parametrize(("seam", "gap", "left"), [(80, 3, 0), (30, 3, 3), (80, 8, 8)])
def test_lips_meet_only_where_they_are_near_and_tissue_joins_them(seam, gap, left):
    frame, points = np.full((1, 40, 40), 110.0), np.zeros((1, POINT_COUNT, 2))
    frame[:, 19:22] = 10 + seam
    x = np.linspace(-6, 6, 13)
    for name, way in (("upper_lip", -1), ("lower_lip", 1)):
        points[0, CONTOUR_INDEX[name]] = np.c_[20 + x, 20 + way * (gap / 2 + x**2 / 12)]
    moved = bridge_lips(frame, np.array([10]), points, np.ones((1, 2)), 0.58)[0, :, 1]
    assert moved[CONTOUR_INDEX["lower_lip"][6]] - moved[
        CONTOUR_INDEX["upper_lip"][6]
    ] == pytest.approx(left)


def test_brightness_is_scipys_within_and_beyond_the_frames():
    random = np.random.default_rng(0)
    frames, (x, y) = (
        random.integers(0, 255, (3, 20, 30), np.uint8),
        random.uniform(-3, 32, (2, 500)),
    )
    expected = map_coordinates(frames[1].astype(float), [y, x], order=1)
    np.testing.assert_allclose(_brightness(frames, np.array(1), x, y), expected, atol=1e-9)
