from itertools import pairwise

from vtbundle.anatomy import (
    ARTICULATORS,
    CHAINS,
    CONTOUR_INDEX,
    LANDMARK_INDEX,
    LANDMARKS,
    POINT_COUNT,
)


def test_counts():
    assert (len(ARTICULATORS), len(LANDMARKS), POINT_COUNT) == (12, 21, 192)


def test_each_articulator_starts_where_the_one_before_ends():
    for chain in (*CHAINS.values(), ("nasal_cavity", "nose")):
        for before, after in pairwise(chain):
            assert CONTOUR_INDEX[before][-1] == CONTOUR_INDEX[after][0]


def test_every_point_is_used_and_no_two_landmarks_share_one():
    on_contours = {int(i) for index in CONTOUR_INDEX.values() for i in index}
    assert on_contours | set(LANDMARK_INDEX.values()) == set(range(POINT_COUNT))
    assert len(set(LANDMARK_INDEX.values())) == 21
    assert not on_contours & {LANDMARK_INDEX["UT"], LANDMARK_INDEX["LT"]}
