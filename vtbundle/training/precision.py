"""Train in bfloat16 on a CPU that has it. MONAI's own `amp` is for CUDA alone."""

from collections.abc import Callable
from typing import Any

import torch
from monai.inferers import Inferer


def has_bfloat16(device: torch.device | str) -> bool:
    """Whether the device is a CPU with bfloat16 instructions. Others would emulate it slowly."""
    features: dict = getattr(torch.cpu, "get_capabilities", dict)()  # Older releases cannot tell.
    return torch.device(device).type == "cpu" and features.get("avx512_bf16", False)


class AutocastInferer(Inferer):
    """Run the network, in `bfloat16` if asked. Its weights and the loss stay in float32."""

    def __init__(self, bfloat16: bool) -> None:
        self.bfloat16 = bfloat16

    def __call__(self, inputs: torch.Tensor, network: Callable, *more: torch.Tensor) -> Any:  # type: ignore[override]
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
            return network(inputs, *more)
