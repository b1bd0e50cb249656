"""Load a network's weights, and make it ready to run."""

import hashlib
import io
from pathlib import Path
from typing import Any

import torch
from torch import nn

from vtbundle.errors import BundleError
from vtbundle.networks.two_stages import TwoStages

FIRST_FILE, SECOND_FILE = "model.pt", "refiner.pt"


def weight_files(network: nn.Module) -> dict[str, nn.Module]:
    """Return each stage of a network under the name of its file."""
    if isinstance(network, TwoStages):
        return {FIRST_FILE: network.first, SECOND_FILE: network.second}
    return {FIRST_FILE: network}


def _read(path: Path) -> tuple[dict[str, Any], bytes]:
    if not path.is_file():
        raise BundleError(
            f"{path} is missing, so there are no weights. Train the bundle, reinstall vtbundle, "
            "or name the bundle's folder with --bundle_root."
        )
    try:
        content = path.read_bytes()
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True), content
    except Exception as error:
        raise BundleError(
            f"{path} is damaged or holds more than weights. Restore it, or train the bundle again."
        ) from error


def read_tensors(path: Path) -> dict[str, Any]:
    """Return what a weights or checkpoint file holds. Only tensors and plain values are let in."""
    return _read(path)[0]


def load_weights(network: nn.Module, path: Path) -> str:
    """Give the network exactly the weights in the file, and return the SHA-256 of what was read.

    A run that is still training may replace the file at any time.
    """
    tensors, content = _read(path)
    try:
        network.load_state_dict(tensors)
    except (RuntimeError, TypeError, AttributeError) as error:
        raise BundleError(
            f"{path} does not fit the config's network. Use the config of its own run, "
            "or train a changed network without initial_weights."
        ) from error
    return hashlib.sha256(content).hexdigest()


def prepare_for_inference(network: nn.Module, device: torch.device | str) -> nn.Module:
    """Return the network, changed in place, with each batch norm folded into its convolution."""
    for block in list(network.eval().modules()):
        if isinstance(block, nn.Sequential):
            for i in range(len(block) - 1):
                convolution, norm = block[i], block[i + 1]
                if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    block[i] = nn.utils.fuse_conv_bn_eval(convolution, norm)
                    block[i + 1] = nn.Identity()
    return place_network(network, device)


def place_network(network: nn.Module, device: torch.device | str) -> nn.Module:
    """Move the network to the device, in the layout in which convolutions run fastest."""
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
