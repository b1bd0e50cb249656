import numpy as np
import pytest

from vtbundle.contours.sliding import slide

HAIRPIN = np.array([[0.0, 0], [10, 0], [10, 1], [0, 1]])


def test_points_keep_their_side_of_a_thin_structure():
    # All of them lie nearest to the way back, yet the first four belong on the way out.
    points = np.array([[4, 0.7], [6, 0.7], [8, 0.7], [10, 0.7], [8.5, 1.6], [6.5, 1.6], [4.5, 1.6]])
    assert slide(points, HAIRPIN, 0.1) == pytest.approx([4, 6, 8, 10.5, 12.5, 14.5, 16.5], abs=0.45)


def test_a_pin_holds():
    points = np.array([[2.0, -1], [4, -1], [6, -1]])
    places = slide(points, HAIRPIN, 0.1, pins={1: 5.0})
    assert places[1] == pytest.approx(5) and places[0] < 5 < places[2]
