import math

import numpy as np
import pytest
import torch
import yaml
from support import ROOT

from vtbundle import VtbundleError
from vtbundle.anatomy import LANDMARK_INDEX, POINT_COUNT
from vtbundle.contours.pose import frame_pose
from vtbundle.transforms import FixedAugmentd, LandmarkArgmaxd, LandmarkHeatmapd, ScaleViewsd
from vtbundle.transforms.heatmaps import from_cells, to_cells

NAMES = ["VT", "TT"]


def targets(x, y):
    points = torch.full((1, POINT_COUNT, 2), torch.nan)
    points[0, LANDMARK_INDEX["TT"]] = from_cells(torch.tensor([x, y]), 64)
    return LandmarkHeatmapd(NAMES, 10)({"image": torch.zeros(1, 1, 64, 64), "points": points})


def test_a_target_has_peak_one_and_the_given_sigma():
    batch = targets(41.0, 17.0)
    maps = batch["heatmaps"][0]
    assert maps[0, 17, 41] == pytest.approx(1) and maps[0, 27, 41] == pytest.approx(math.exp(-0.5))
    assert batch["labelled"].tolist() == [[True, False]] and not maps[1].any()


@pytest.mark.parametrize(
    ("point", "subpixel", "expected"),
    [((41.3, 17.8), False, (41, 18)), ((41.3, 17.8), True, (41.3, 17.8)), ((0, 63), True, (0, 63))],
)
def test_argmax_finds_the_landmark_and_an_empty_map_has_none(point, subpixel, expected):
    decoded = LandmarkArgmaxd(NAMES, subpixel)({"pred": targets(*point)["heatmaps"]})
    assert to_cells(decoded["points"][0, 0], 64).tolist() == pytest.approx(expected, abs=0.01)
    assert decoded["points"][0, 1].isnan().all()
    assert decoded["layout"].landmarks == {"TT": 0, "VT": 1}


@pytest.mark.parametrize("names", [["VT", "tip"], ["VT", "VT"], []])
def test_a_wrong_list_of_landmarks_is_refused(names):
    with pytest.raises(VtbundleError, match="List some of ANS"):
        LandmarkArgmaxd(names)


def test_views_are_scaled_one_by_one():
    image = torch.tensor([[0.0, 1, 1, 2], [0, 10, 10, 20]]).view(2, 1, 2, 2)
    by_max = ScaleViewsd("max", channels=3)({"image": image})["image"]
    assert by_max.flatten(2).tolist() == [[[0, 0.5, 0.5, 1]] * 3] * 2
    assert ScaleViewsd("mean", 40)({"image": image})["image"].amax((1, 2, 3)).tolist() == [80, 80]


def augmented(change):
    """A 256 mm image with a spot 50 mm right of its centre, and the spot's label."""
    y, x = np.mgrid[:256, :256]
    image = 255 * np.exp(-((x - 177.5) ** 2 + (y - 127.5) ** 2) / 32)
    item = {"image": image, "points": np.array([[177.5, 127.5]]), "pose": frame_pose(image.shape)}
    item = FixedAugmentd(256, 256, [change], prob=1).set_random_state(0)(item)
    return item["image"][0].numpy(), item["points"][0].numpy() * 128


def test_the_configs_ten_augmentations_are_the_papers_and_move_labels_with_the_image():
    config = yaml.safe_load((ROOT / "bundles/flatnet/configs/train.yaml").read_text())
    changes = config["train"]["preprocessing"]["transforms"][-1]["changes"]
    expected_mm = [
        (50, 0), (50, 0), (49.24, -8.68), (49.81, 4.36), (80, 10), (90, -10), (79.81, 14.36),
        (40, 0), (96, 12), (81, 18),
    ]  # fmt: skip
    results = [augmented(change) for change in changes]
    for (image, point), expected in zip(results, expected_mm, strict=True):
        assert point == pytest.approx(expected, abs=0.01)
        spot = np.argwhere(image > image.max() / 2).mean(0)[::-1] - 127.5
        assert spot == pytest.approx(expected, abs=0.3)
    assert results[0][0][:100].var() == pytest.approx(12.75, rel=0.06)
    assert results[1][0].max() == pytest.approx(255 * 16 / (16 + 25), rel=0.02)
