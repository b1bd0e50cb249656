import copy

import pytest
import torch

from vtbundle import VtbundleError
from vtbundle.networks import PointNet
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
