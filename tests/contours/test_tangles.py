import numpy as np
import pytest

from vtbundle.contours.tangles import tangled, untangle

LOOP = [[0, 0], [3, 2], [2, 2], [5, 0], [6, 0]]
ZIGZAG = [[0, 0], [4, 0.1], [1, 0.2], [5, 0.3], [2, 0.4]]
HOOK = [[0, 0], [4, 0], [1, 0.5], [4, 1], [5, 1]]


def test_loops_and_zigzags_are_tangles_and_a_hook_is_not():
    assert tangled(np.array([LOOP, ZIGZAG, HOOK])).tolist() == [True, True, False]


def test_a_loop_is_walked_the_other_way_and_sound_lines_stay():
    loop, hook = untangle(np.array([LOOP, HOOK]))
    assert loop.tolist() == [[0, 0], [2, 2], [3, 2], [5, 0], [6, 0]]
    assert hook.tolist() == HOOK


@pytest.mark.parametrize("seed", range(5))
def test_any_line_comes_out_untangled_with_its_ends_in_place(seed):
    lines = np.random.default_rng(seed).normal((0.5, 0), 1, (30, 25, 2)).cumsum(1)
    result = untangle(lines)
    assert tangled(lines).any() and not tangled(result).any()
    assert np.array_equal(result[:, [0, -1]], lines[:, [0, -1]])
