import numpy as np
import pytest

from vtbundle.contours.gliding import frames_a_step, glide
from vtbundle.geometry import similarity


@pytest.mark.parametrize(("fps", "step"), [(None, 1), (23.18, 1), (49, 1), (55, 2), (83.28, 3)])
def test_only_a_fast_clip_has_frames_between_its_keys(fps, step):
    assert frames_a_step(fps and np.arange(20) / fps, 0.04) == step


def test_points_glide_by_time_unless_a_key_is_empty_far_off_or_long_after():
    time_s = np.array([0, 1, 4, 5, 6, 7, 8, 9, 10, 11, 30]) / 100
    points = np.full((11, 1, 2), np.nan)
    keys, between = np.arange(0, 11, 2), np.arange(1, 11, 2)
    points[keys, 0, 0], points[keys, 0, 1] = [0, 4, 20, np.nan, 20, 20], 7
    confidence, poses = np.linspace(1, 0, 11)[:, None], np.tile(similarity(92), (11, 1, 1))
    left = glide(points, confidence, poses, time_s, keys, between, 0.04)
    assert left.tolist() == [3, 5, 7, 9] and np.isnan(points[left]).all()
    assert points[1, 0].tolist() == [1, 7] and confidence[1] == pytest.approx(0.95)
