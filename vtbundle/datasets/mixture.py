"""Mix simulated and traced scans into training epochs and a validation set."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from monai.data import Dataset

from vtbundle.datasets.simulated import SimulatedScans
from vtbundle.datasets.traced import TracedScans
from vtbundle.errors import InputError


class TrainingSet(Dataset):
    """An epoch of `length` items, each drawn afresh.

    An item is a traced frame with chance `traced_share`, if there are any, and else simulated.
    Every traced speaker is drawn equally often, however many frames they have. With `pairs`, an
    item at an even place is followed by another of its speaker. An item's `person` is the number of
    its simulated speaker, or NaN if it is traced.
    """

    def __init__(
        self,
        simulated: SimulatedScans,
        traced: TracedScans,
        traced_share: float,
        length: int,
        transform: Callable[..., Any],
        pairs: bool = False,
    ) -> None:
        if not 0 <= float(traced_share) <= 1:
            raise InputError(f"traced_share is {traced_share}. Give a share from 0 to 1.")
        speakers = list(traced.training.values())
        share = float(traced_share) if speakers else 0.0
        self._simulated, self._speakers = simulated, speakers
        self._pairs, self._last = pairs, (0, 0)
        self._chances = torch.tensor([1 - share] + [share / len(speakers) for _ in speakers])
        if share < 1 and not simulated.count:
            raise InputError("There is nothing to train on. Give --simulated_scans above 0.")
        super().__init__(range(length), transform)

    def prepare(self) -> None:
        """Simulate the scans now, so that neither the first epoch nor each worker has to."""
        if self._chances[0]:
            _ = self._simulated.items

    def _transform(self, index: int) -> Any:
        source, last = self._last
        if not (follows := self._pairs and index % 2):
            source = int(torch.multinomial(self._chances, 1))
        pool = self._speakers[source - 1] if source else self._simulated.items
        drawn = int(torch.randint(len(pool), ()))
        number = min(last ^ 1, len(pool) - 1) if follows and not source else drawn
        self._last = source, number
        return self.transform(pool[number] | {"person": np.nan if source else number // 2})


class ValidationSet(Dataset):
    """Up to `limit` frames of each held-back speaker or, without one, new simulated speakers."""

    def __init__(
        self,
        simulated: SimulatedScans,
        traced: TracedScans,
        transform: Callable[..., Any],
        limit: int = 200,
    ) -> None:
        items = [
            frames[i]
            for frames in traced.validation.values()
            for i in np.linspace(0, len(frames) - 1, min(limit, len(frames))).astype(int)
        ]
        super().__init__(items or simulated.items, transform)
