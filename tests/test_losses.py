import math

import pytest
import torch

from vtbundle.anatomy import CONTOUR_INDEX, POINT_COUNT
from vtbundle.contours.regions import AIRWAY, TISSUE, UNKNOWN
from vtbundle.losses import AirwayPenalisedLoss, HeatmapL1Loss, PointLoss, _EntropyAndGather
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


@pytest.mark.parametrize("alpha", [0, 1, 2.5])
@pytest.mark.parametrize(
    ("true", "likeliest", "penalised"),
    [
        (2, AIRWAY, True),
        (AIRWAY, 2, False),
        (2, TISSUE, False),
        (2, 3, False),
        (TISSUE, AIRWAY, False),
    ],
)
def test_only_an_edge_taken_for_airway_is_penalised(alpha, true, likeliest, penalised):
    logits = torch.zeros(1, 14, 1, 3)
    logits[0, likeliest] = math.log(13)  # It then has 1/2, and each other class 1/26.
    classes = torch.tensor([[[true, likeliest, UNKNOWN]]])
    expected = ((1 + alpha * penalised) * math.log(26) + math.log(2)) / 2
    assert float(AirwayPenalisedLoss(alpha)(logits, {"classes": classes})) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("weight", "expected"), [(0, (0.5 + 0.1) / 2), (20, (21 * 0.5 + 0.1) / 2)])
def test_the_mean_absolute_error_of_the_labelled_maps(weight, expected):
    maps = torch.tensor([[0.5, -0.1], [0.9, 0.9]]).view(1, 2, 1, 2)
    wanted = torch.tensor([[1.0, 0], [0, 0]]).view(1, 2, 1, 2)
    batch = {"heatmaps": wanted, "labelled": torch.tensor([[True, False]])}
    assert float(HeatmapL1Loss(weight)(maps, batch)) == pytest.approx(expected)
