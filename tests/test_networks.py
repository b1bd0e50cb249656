import copy

import pytest
import torch

from vtbundle import VtbundleError
from vtbundle.networks import EdgeNet, FlatNet, PointNet
from vtbundle.networks.edge_net import ResponseNorm
from vtbundle.networks.weights import load_weights, prepare_for_inference


def test_neither_gain_nor_folding_changes_the_maps():
    network, image = PointNet(5, (4, 8, 8, 8), 8), torch.rand(3, 1, 32, 32)
    network(image)  # Gives the batch norms something to fold.
    expected = network.eval()(image)
    assert expected.shape == (3, 5, 8, 8)
    folded = prepare_for_inference(copy.deepcopy(network), "cpu")
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in folded.modules())
    torch.testing.assert_close(folded(4000 * image), expected, atol=1e-4, rtol=0)


def test_weights_that_are_pickled_code_or_of_another_network_are_refused(tmp_path):
    torch.save(PointNet(5), tmp_path / "code.pt")
    torch.save(PointNet(6).state_dict(), tmp_path / "other.pt")
    for name, cause in (("code.pt", "more than weights"), ("other.pt", "does not fit")):
        with pytest.raises(VtbundleError, match=f"{name}.*{cause}"):
            load_weights(PointNet(5), tmp_path / name)


def parameter_count(network):
    return sum(parameter.numel() for parameter in network.parameters())


def test_the_papers_parameter_counts():
    assert parameter_count(EdgeNet()) == parameter_count(EdgeNet(lrn=False)) == 341_854
    assert parameter_count(FlatNet(5)) == 2_958_533
    assert parameter_count(FlatNet(21)) == 2_958_533 + 16 * 65


def test_the_encoder_decoder_has_the_papers_sizes():
    network, sizes = EdgeNet(), []
    for block in network.blocks:
        block.register_forward_hook(lambda _, __, out: sizes.append(out.shape[-1]))
    assert network(torch.rand(1, 1, 84, 84)).shape == (1, 14, 84, 84)
    assert sizes == [84, 43, 21, 10, 10, 20, 42, 84]


def test_lrn_by_hand_and_against_torch():
    features = torch.tensor([200.0, 300, 100, 0, 0, 800]).view(1, 6, 1, 1)
    # The first channel sees 200, 300 and 100: 2 + 14 = 16, and 16 ** 0.75 = 8. So does the third.
    normalised = ResponseNorm(6)(features).flatten().tolist()
    assert normalised == pytest.approx([25, 37.5, 12.5, 0, 0, 800 / 66**0.75])
    features = 100 * torch.randn(2, 16, 5, 7)
    expected = torch.nn.LocalResponseNorm(5, 5e-4, 0.75, 2)(features)
    torch.testing.assert_close(ResponseNorm(16)(features), expected)


def test_flat_net_sees_85_pixels_and_keeps_the_grid():
    network = FlatNet(2, 1, (1, 1), (1, 1, 1))
    for parameter in network.parameters():
        torch.nn.init.constant_(parameter, 0.05)
    image = torch.zeros(1, 1, 101, 99, requires_grad=True)
    maps = network(image)
    maps[0, 0, 50, 50].backward()
    assert maps.shape == (1, 2, 101, 99)
    assert image.grad[0, 0, 50].nonzero()[[0, -1], 0].tolist() == [8, 92]
