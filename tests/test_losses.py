import math

import pytest
import torch

from vtbundle.anatomy import CONTOUR_INDEX, POINT_COUNT
from vtbundle.losses import PointLoss, _EntropyAndGather
from vtbundle.transforms import GaussianHeatmapd


def target(points):
    return GaussianHeatmapd(24, 0.7)({"points": points, "absent": torch.tensor([False])})


def wall(dx=0.0, dy=0.0):
    """A straight, upright pharynx, moved by so many cells. No other point is labelled."""
    points = torch.full((1, POINT_COUNT, 2), torch.nan)
    points[0, CONTOUR_INDEX["pharynx"], 0] = dx / 12
    points[0, CONTOUR_INDEX["pharynx"], 1] = torch.linspace(-0.5, 0.5, 20) + dy / 12
    return points


def test_flat_maps_cost_the_log_of_their_size():
    loss = PointLoss(0, 0)(torch.zeros(1, POINT_COUNT, 24, 24), target(wall()))
    assert float(loss) == pytest.approx(math.log(576), abs=1e-3)


@pytest.mark.parametrize(("shift", "cost"), [((0.2, 0), 0.2 + 2 * 0.2), ((0, 0.2), 0.2)])
def test_a_miss_across_the_contour_costs_more_than_one_along_it(shift, cost):
    logits = (target(wall(*shift))["heatmaps"] + 1e-30).log()
    extra = PointLoss(1, 2)(logits, target(wall())) - PointLoss(0, 0)(logits, target(wall()))
    assert float(extra) == pytest.approx(cost, abs=0.02)


def test_unlabelled_points_get_no_gradient():
    logits = torch.randn(1, POINT_COUNT, 24, 24, requires_grad=True)
    PointLoss()(logits, target(wall())).backward()
    assert logits.grad.isfinite().all()
    assert logits.grad.abs().sum((0, 2, 3)).nonzero()[:, 0].tolist() == [*CONTOUR_INDEX["pharynx"]]


def test_the_hand_written_gradient_is_autograds():
    logits = torch.randn(2, 9, 3, requires_grad=True)
    maps, index = torch.rand(2, 9, 3), torch.randint(9, (2, 4, 3))
    ours = _EntropyAndGather.apply(logits, maps, index)
    plain = -(logits.log_softmax(1) * maps).sum(), logits.gather(1, index)
    gradients = [torch.autograd.grad(3 * a + (b**2).sum(), logits)[0] for a, b in (ours, plain)]
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*gradients)
