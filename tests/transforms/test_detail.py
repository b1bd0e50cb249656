import numpy as np
import pytest
import torch

from vtbundle.anatomy import CONTOUR_INDEX, LANDMARK_INDEX
from vtbundle.contours.pose import MEAN_SHAPE, MIRROR, VIEW_MM
from vtbundle.geometry import apply_affine, similarity
from vtbundle.networks.strip_net import STRIP, sample_strips
from vtbundle.transforms import RandOutOfViewd, SampleStagesd


def item(pose, shape):
    """A frame whose brightness is a known slope, black at one side so that air is 0."""
    y, x = np.indices(shape)
    image = np.where(x < shape[1] // 12, 0, x + 2.0 * y)
    return {"image": image, "points": apply_affine(pose, MEAN_SHAPE), "pose": pose}


@pytest.mark.parametrize("size", [90, 300, 700])
@pytest.mark.parametrize("flip", [np.eye(3), MIRROR])
def test_strips_read_the_frame_where_the_labels_are(size, flip):
    pose = similarity(size / 3.2, 100, (0.55 * size, 0.6 * size)) @ flip
    given = item(pose, (size + 30, size)) | {"head_pose": pose}
    given["pose"] = pose @ similarity(1.1, 9, (0.05, -0.02))
    found = SampleStagesd(96, warp=0.02).set_random_state(0)(given)
    np.testing.assert_allclose(found["head_points"], MEAN_SHAPE * VIEW_MM / 2, atol=0.01)
    back = apply_affine(found["to_head"].numpy(), (found["points"] + found["unwarp"]).numpy())
    np.testing.assert_allclose(back, found["head_points"], atol=0.01)
    strips = sample_strips(*(found[key][None] for key in ("detail", "head_points", "to_detail")))
    read, true = strips[0, :, len(STRIP) // 2].numpy(), given["points"] @ (1, 2)
    residual = true - np.polyval(np.polyfit(read, true, 1), read)
    assert np.abs(residual).max() < 0.004 * size and not found["hidden"].any()


def test_a_strip_runs_across_its_contour_in_steps_of_a_known_size():
    points = torch.tensor(MEAN_SHAPE * VIEW_MM / 2, dtype=torch.float32)[None]
    wall = CONTOUR_INDEX["pharynx"]
    points[0, wall] = torch.stack([torch.full((20,), 40.3), torch.linspace(-30, 50, 20)], 1)
    image = torch.arange(400.0).expand(1, 400, 400) / 2 - 99.75  # Its value is x in mm.
    strip = sample_strips(image, points, torch.tensor([[[0.01, 0, 0], [0, 0.01, 0]]]))[0, wall[9]]
    np.testing.assert_allclose(strip, 40.3 - STRIP[:, 1], atol=0.05)


def test_labels_that_are_missing_or_beyond_the_frame():
    pose = similarity(50, 0, (50, 50))
    given = item(pose, (70, 100)) | {"head_pose": pose}
    given["points"][CONTOUR_INDEX["nose"]] = np.nan
    found = SampleStagesd(96)(given)
    assert found["hidden"][[LANDMARK_INDEX["EG"], LANDMARK_INDEX["VT"]]].tolist() == [1, 0]
    for key in ("hidden", "points", "head_points"):
        assert found[key][CONTOUR_INDEX["nose"]].isnan().all()
    assert found["unwarp"].isfinite().all()


@pytest.mark.parametrize("seed", range(12))
def test_what_is_marked_as_hidden_has_no_signal_left(seed):
    pose = similarity(90, 90 * seed, (100, 100))
    given = item(pose, (200, 200)) | {"image": np.pad(np.full((196, 196), 100.0), 2)}
    found = RandOutOfViewd(1).set_random_state(seed)(given)
    x, y = given["points"].round().astype(int).T
    shown, hidden = found["image"][y, x], found["hidden"]
    assert (shown[hidden == 1] < 30).mean() > 0.9 if (hidden == 1).any() else shown.min() > 0
    assert np.median(shown[hidden == 0]) > 60
