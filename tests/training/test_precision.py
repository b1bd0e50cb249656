import pytest
import torch

from vtbundle.losses import PointLoss
from vtbundle.networks import PointNet
from vtbundle.training import AutocastInferer, has_bfloat16
from vtbundle.transforms import GaussianHeatmapd


@pytest.mark.parametrize(("device", "has"), [("cpu", True), ("cpu", False), ("cuda", True)])
def test_only_a_cpu_with_the_instructions_gets_bfloat16(monkeypatch, device, has):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has}, raising=False)
    assert has_bfloat16(device) == (device == "cpu" and has)


def test_bfloat16_gives_the_same_loss_and_gradients():
    torch.manual_seed(0)
    network, images = PointNet(192, (8, 16, 16), 16), torch.rand(4, 1, 32, 32)
    batch = {"points": torch.rand(4, 192, 2) - 0.5, "absent": torch.zeros(4, dtype=torch.bool)}
    target, results = GaussianHeatmapd(8, 0.7)(batch), []
    for bfloat16 in (False, True):
        logits = AutocastInferer(bfloat16)(images, network)
        assert (logits.dtype == torch.bfloat16) == bfloat16
        loss = PointLoss()(logits, target)
        gradients = torch.autograd.grad(loss, list(network.parameters()))
        results.append((loss.item(), torch.cat([own.flatten() for own in gradients])))
    assert results[1][0] == pytest.approx(results[0][0], rel=0.01)
    assert torch.cosine_similarity(results[0][1], results[1][1], 0) > 0.98
