"""Round a network's weights to a few bits, with as little change to its output as can be had."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Without VNNI, an x86 CPU adds pairs of products in 16 bits, which wider weights would overflow.
LEVELS = 64


def round_weights(weights: Tensor, inputs: Tensor) -> Tensor:
    """Return weights (outputs, N) as multiples of each row's largest over `LEVELS`.

    The error of each column is passed on to those still to be rounded, as far as their `inputs`
    (samples, N) can stand in for its own. This is the idea of GPTQ (Frantar et al. 2023).
    """
    moments = (inputs.T @ inputs).double()
    moments.diagonal().add_(0.01 * moments.diagonal().mean() + 1e-12)
    passing = torch.linalg.cholesky(moments.inverse(), upper=True).float()
    largest = weights.abs().amax(1, keepdim=True).clamp(min=1e-12)
    steps = (weights / largest * LEVELS).T.contiguous()
    pinned = steps.where(steps.abs() == LEVELS, 0)  # The engine reads the step off the largest.
    for i, (column, pin) in enumerate(zip(steps, pinned, strict=True)):
        rounded = pin.where(pin != 0, column.round().clamp(-LEVELS, LEVELS))
        steps[i:].addr_(passing[i, i:] / passing[i, i], rounded - column)
    return steps.round().T * largest / LEVELS


@torch.no_grad()
def round_network(network: nn.Module, *batches: Tensor) -> None:
    """Round each plain convolution's weights in place, for inputs such as these."""

    def round_layer(layer: nn.Conv2d, given: tuple[Tensor]) -> None:
        assert isinstance(layer.padding, tuple)
        patches = F.unfold(given[0], layer.kernel_size, layer.dilation, layer.padding, layer.stride)
        rounded = round_weights(layer.weight.flatten(1), patches.transpose(1, 2).flatten(0, 1))
        layer.weight.copy_(rounded.view(layer.weight.shape))

    hooks = [
        layer.register_forward_pre_hook(round_layer)
        for layer in network.modules()
        if type(layer) is nn.Conv2d and layer.groups == 1 and isinstance(layer.padding, tuple)
    ]
    network(*batches)
    for hook in hooks:
        hook.remove()
