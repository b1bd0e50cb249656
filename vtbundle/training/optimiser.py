"""The optimiser and its learning-rate schedule."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from vtbundle.errors import BundleError
from vtbundle.networks.weights import weight_files


def orthogonalise(matrix: Tensor) -> Tensor:
    """Return the matrix with its singular values pushed towards 1, by Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    # Each step multiplies from the left, so all five can be worked out on the small side.
    gram = matrix @ matrix.T
    whole = one = torch.eye(len(gram), device=gram.device)
    for _ in range(5):
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315).add_(one, alpha=3.4445)
        whole, gram = factor @ whole, factor @ gram @ factor
    return whole @ matrix


class ConvMuon(torch.optim.AdamW):
    """Muon (Jordan et al. 2024) for the inner convolutions, and AdamW for everything else.

    Orthogonal updates reach a given error in fewer steps, which counts on a CPU. torch's own Muon
    takes only matrices and works in bfloat16, which many CPUs emulate slowly.
    """

    def __init__(self, network: nn.Module, lr: float, weight_decay: float = 0.05) -> None:
        parameters, inner = list(network.parameters()), []
        for stage in weight_files(network).values():
            inner += [p for p in stage.parameters() if p.ndim == 4][1:-1]
        rest = [p for p in parameters if not any(p is q for q in inner)]
        groups: list[dict] = [{"params": inner, "weight_decay": weight_decay}, {"params": rest}]
        super().__init__(groups, lr=float(lr), betas=(0.9, 0.98), weight_decay=0.0)

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        group = self.param_groups[0]
        for weight in group["params"]:
            if weight.grad is None:
                continue
            state = self.state[weight]
            if not state:
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(weight.grad, 0.07)
            update = orthogonalise(weight.grad.lerp(state["momentum"], 0.93).flatten(1))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            # This scale gives updates the size of AdamW's, so that one rate serves both.
            size = 0.2 * max(update.shape) ** 0.5
            weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * size)
            weight.grad = None  # AdamW passes over what has no gradient.
        return super().step(closure)


class WarmupDecay(torch.optim.lr_scheduler.LambdaLR):
    """Raise the rate over the first steps, then lower it in a straight line to 0 at `steps`."""

    def __init__(self, optimizer: torch.optim.Optimizer, steps: int) -> None:
        if steps < 1:
            raise BundleError("There is no step to train. Give --epochs of 1 or more.")
        warmup = min(100, steps / 10)
        super().__init__(optimizer, lambda step: min((step + 1) / warmup, max(1 - step / steps, 0)))
