import pytest
import torch

from vtbundle.training import WarmupDecay
from vtbundle.training.optimiser import orthogonalise


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_singular_values_end_near_one(shape):
    torch.manual_seed(0)
    matrix = torch.randn(shape) * torch.logspace(0, -1, shape[1])
    values = torch.linalg.svdvals(orthogonalise(matrix))
    assert 0.6 < values.min() <= values.max() < 1.25


def test_the_rate_rises_and_then_falls_to_nothing():
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
    schedule = WarmupDecay(optimizer, 2000).lr_lambdas[0]
    assert [schedule(step) for step in (0, 49, 1000, 2000)] == pytest.approx([0.01, 0.5, 0.5, 0])
