import numpy as np
import pytest

from vtbundle.contours.proximity import approach, feet


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ([4 + 9j, 5 + 2j, 6 + 9j], 2),  # To the middle of a segment, not to its ends.
        ([13 + 4j, 20 + 4j], 5),
        ([5 - 1j, 5 + 1j], 0),
        ([5, 5 + 1j], 0),
        ([5 + 3j, 5 + 3j], 3),
        ([5 + 3j, 5 + 1j, np.nan], np.nan),
    ],
)
def test_gap(other, expected):
    line, other = np.array([[0, 10]], complex), np.array([other], complex)
    gaps = [approach(line, other).gap[0], approach(other, line).gap[0]]
    np.testing.assert_allclose(gaps, expected, atol=1e-9)


def test_lines_that_cross_meet_where_they_do():
    met = approach(np.array([[3 - 1j, 3 + 4j]]), np.array([[0, 2, 6]], complex))
    assert (met.first[0], met.second[0], met.place[0]) == pytest.approx((3, 3, 1.25))


def test_no_point_of_a_random_line_is_nearer_than_the_foot():
    points, lines = (np.random.default_rng(n).normal(size=(30, n, 2)) @ [1, 1j] for n in (7, 9))
    dense = np.linspace(lines[:, :-1], lines[:, 1:], 2000, axis=1).reshape(30, 1, -1)
    nearest = np.abs(points[..., None] - dense).min(2)
    np.testing.assert_allclose(np.abs(feet(points, lines).point - points), nearest, atol=1e-3)
