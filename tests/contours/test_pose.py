import hashlib

import numpy as np
import pytest

from vtbundle.contours.pose import MEAN_SHAPE, MIRROR, fit_pose, frame_pose, is_mirrored
from vtbundle.geometry import apply_affine, similarity


def test_the_framing_that_trained_bundles_rely_on_is_unchanged():
    assert hashlib.sha256(MEAN_SHAPE.tobytes()).hexdigest()[:12] == "d497798c352b"


@pytest.mark.parametrize("seed", range(10))
def test_a_pose_is_recovered_through_oblong_pixels_and_mirrors(seed):
    rng = np.random.default_rng(seed)
    aspect, mirrored = rng.uniform(0.5, 2), bool(seed % 2)
    pose = np.diag([1, 1 / aspect, 1]) @ similarity(40, rng.uniform(-180, 180), (50, 30))
    pose = pose @ MIRROR if mirrored else pose
    fitted = fit_pose(apply_affine(pose, MEAN_SHAPE), aspect, mirrored)
    np.testing.assert_allclose(fitted, pose, atol=1e-6)
    assert is_mirrored(fitted) == mirrored


def test_the_frame_pose_reaches_the_edges_of_the_longer_side():
    corners = apply_affine(frame_pose((10, 40), aspect=2), np.array([[-1, -0.5], [1, 0.5]]))
    assert corners.tolist() == [[-0.5, -0.5], [39.5, 9.5]]
