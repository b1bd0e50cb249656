import numpy as np
import pytest
import torch

from vtbundle.transforms.resampling import bicubic


@pytest.mark.parametrize("seed", range(3))
def test_a_table_of_weights_gives_torchs_values_within_and_beyond_the_images(seed):
    random = np.random.default_rng(seed)
    images = torch.from_numpy(random.random((5, *random.integers(16, 90, 2)), np.float32))
    places = random.uniform(-1.3, 1.3, (2000, 2)).astype(np.float32)
    by_table, by_torch = (bicubic(images, places, recurring) for recurring in (True, False))
    torch.testing.assert_close(by_table, by_torch, atol=3e-5, rtol=0)
