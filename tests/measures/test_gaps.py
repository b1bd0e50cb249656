import numpy as np
import pytest

from vtbundle import Tracing
from vtbundle.measures.gaps import gap, gap_measures


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ([[4, 9], [5, 2], [6, 9]], 2),  # To the middle of a segment, not to its ends.
        ([[13, 4], [20, 4]], 5),
        ([[5, -1], [5, 1]], 0),
        ([[5, 0], [5, 1]], 0),
        ([[5, 3], [5, 1], [np.nan, np.nan]], np.nan),
    ],
)
def test_gap(other, expected):
    line, other = np.array([[[0.0, 0], [10, 0]]]), np.array([other], float)
    np.testing.assert_allclose([gap(line, other)[0], gap(other, line)[0]], expected, atol=1e-9)


def test_each_gap_takes_its_own_stretch_of_the_wall():
    contours = {
        "upper_lip": [[0, 0], [5, 1]],
        "lower_lip": [[0, 4], [9, 4]],
        "palate": [[0, 0], [100, 0]],
        "tongue": [[35, 1.5], [48, 4], [120, 10]],
        "velum": [[119, 5], [121, 5], [129, 4]],
        "epiglottis": [[120, 30], [123, 25]],
        "pharynx": [[130, y] for y in range(0, 40, 5)],
    }
    tracing = Tracing(
        frame_count=1,
        frame_shape=(200, 200),
        contours={name: [line] for name, line in contours.items()},
        landmarks={"VT": [[125, 37]]},
        spacing_mm=(1, 2),
    )
    measures = {name: values[0] for name, values in gap_measures(tracing).items()}
    assert measures["lip_aperture_mm"] == pytest.approx(6)
    assert measures["alveolar_gap_mm"] == pytest.approx(5)  # From (35, 3) to (31, 0).
    assert measures["palatal_gap_mm"] == pytest.approx(9 * np.cos(np.arctan(1 / 6)))
    assert measures["velar_gap_mm"] == pytest.approx((10 - 1 / 6) * np.cos(np.arctan(1 / 6)))
    assert measures["velopharyngeal_gap_mm"] == pytest.approx(1)
    assert measures["pharyngeal_gap_mm"] == pytest.approx(np.hypot(10, 10))
    assert np.isnan(measures["jaw_opening_mm"])
