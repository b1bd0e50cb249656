import numpy as np
import pytest
import torch
from monai.transforms import Compose

from vtbundle import transforms
from vtbundle.contours.pose import frame_pose
from vtbundle.transforms.view import view_grid


@pytest.mark.parametrize("shape", [(68, 68), (84, 104), (301, 420)])
@pytest.mark.parametrize("seed", range(4))
def test_a_point_stays_on_its_spot_through_every_augmentation(shape, seed):
    point = np.array([0.58 * shape[1] + 0.3, 0.41 * shape[0]])  # Unequal and off the grid.
    y, x = np.indices(shape)
    image = np.exp(-0.5 * ((x - point[0]) ** 2 + (y - point[1]) ** 2) / (shape[0] / 50) ** 2)
    augment = Compose(
        [
            transforms.RandRotateViewd(45),
            transforms.RandZoomViewd(0.7, 1.3, 0.05),
            transforms.RandShiftViewd(0.1),
            transforms.SampleViewd(96, warp=0.01),
        ]
    ).set_random_state(seed)
    item = augment({"image": image, "points": point[None], "pose": frame_pose(shape)})
    spot = (item["image"].flatten().numpy() - 0.1).clip(0)
    assert np.abs(spot @ view_grid(96) / spot.sum() - item["points"][0].numpy()).max() * 48 < 0.05


@pytest.mark.parametrize("name", ["RandShadingd", "RandContrastd", "RandBlurd", "RandNoised"])
def test_each_image_of_a_batch_is_changed_in_its_own_way(name):
    torch.manual_seed(0)
    image = torch.rand(1, 1, 32, 32).repeat(2, 1, 1, 1)
    changed = getattr(transforms, name)(0.5, prob=1)({"image": image})["image"]
    kept = getattr(transforms, name)(0.5, prob=0)({"image": image})["image"]
    assert changed.isfinite().all() and not torch.allclose(changed[0], changed[1])
    assert torch.allclose(kept, image / image.mean())
