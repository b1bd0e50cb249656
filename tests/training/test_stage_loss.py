import numpy as np
import pytest
import torch

from vtbundle.anatomy import CONTOUR_INDEX, LANDMARK_INDEX
from vtbundle.contours.layout import CONSTRICTIONS
from vtbundle.losses import unsteadiness
from vtbundle.networks.strip_net import Refined
from vtbundle.simulator.articulation import articulate
from vtbundle.simulator.posture import Posture
from vtbundle.simulator.speaker import contour_points, draw_speaker
from vtbundle.training import TwoStageLoss


def head(**posture):
    speaker = draw_speaker(np.random.default_rng(0), variety=0)
    return torch.tensor(contour_points(articulate(speaker, Posture(**posture))))[None].float()


def gradients(labels, points):
    logits = [torch.zeros(1, size, requires_grad=True) for size in (192, 192, 192, 4)]
    found = Refined(points.clone().requires_grad_(), *logits)
    target = {"points": labels, "head_points": labels, "hidden": 0 * labels[..., 0]}
    TwoStageLoss(None)({"refined": found}, target | {"person": torch.zeros(1)}).backward()
    return Refined(*(own.grad[0] for own in found))


@pytest.mark.parametrize(
    ("posture", "closed"),
    [
        ({}, []),
        ({"lips_closed": 1.2}, ["lips"]),
        ({"tip_closed": 1.2}, ["tongue_tip"]),
        ({"body_closed": 1.3, "body_place": 0.5}, ["tongue_body"]),
        ({"velum_raised": 1}, ["port"]),
        ({"velum_raised": 1, "port_left": 1.5}, []),
    ],
)
def test_closures_are_read_off_the_labels(posture, closed):
    labels = head(**{"velum_raised": -0.2, "body_down": 5, "jaw_down": 2} | posture)
    wanted = gradients(labels, labels).closed < 0
    assert [name for name, shut in zip(CONSTRICTIONS, wanted, strict=True) if shut] == closed


def test_a_labs_tongue_alone_teaches_its_place_and_that_it_does_not_touch():
    points, tongue = head(tip_closed=1.2), CONTOUR_INDEX["tongue"]
    labels = torch.full_like(points, torch.nan)
    labels[:, tongue] = points[:, tongue] + torch.tensor([0, 3.0])
    found = gradients(labels, points)
    assert all(own.isfinite().all() for own in found)
    assert (found.points[tongue[10:20], 1] < 0).all()
    assert found.closed[1] > 0 and found.closed[0] == found.closed[3] == 0
    assert not found.points[CONTOUR_INDEX["jaw"]].any()


def test_only_a_change_of_the_bones_error_within_a_person_is_unsteady():
    miss, known = torch.zeros(5, 192, 2), torch.ones(5, 192, dtype=torch.bool)
    miss[:2], miss[:, CONTOUR_INDEX["tongue"]] = 3.0, torch.randn(5, 40, 2)
    miss[2, LANDMARK_INDEX["PNS"], 0] = 7.0
    assert unsteadiness(miss, known, torch.tensor([4, 4, 8, 9, 9])) == 0
    # PNS has 1 of the 3.5 in weight of each of the two pairs.
    assert unsteadiness(miss, known, torch.tensor([4, 4, 8, 8, 9])) == pytest.approx(1)


def test_a_labs_contour_outweighs_the_simulators_but_leaves_the_others_to_it():
    points, tongue, jaw = head().repeat(2, 1, 1), CONTOUR_INDEX["tongue"], CONTOUR_INDEX["jaw"]
    labels = points + 0.5
    labels[1, np.setdiff1d(np.arange(192), tongue)] = torch.nan
    found = Refined(points.requires_grad_(), *(torch.zeros(2, n) for n in (192, 192, 192, 4)))
    target = {"points": labels, "head_points": labels, "hidden": 0 * labels[..., 0]}
    loss = TwoStageLoss(None, gaps=0)
    loss({"refined": found}, target | {"person": torch.tensor([3, torch.nan])}).backward()
    pull = points.grad.norm(dim=-1)
    assert pull[0, tongue[9:-3]].mean() / pull[1, tongue[9:-3]].mean() == pytest.approx(0.05)
    assert pull[0, jaw].mean() > 10 * pull[0, tongue].mean()
