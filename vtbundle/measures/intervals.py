"""Labelled stretches of time, such as phones and words, and the frames that fall into them."""

from typing import NamedTuple

import numpy as np


class Tier(NamedTuple):
    """Intervals in order, in the scan's time. `name` is the column that its labels go into."""

    name: str
    start_s: np.ndarray
    end_s: np.ndarray
    labels: np.ndarray

    def frames(self, time_s: np.ndarray) -> np.ndarray:
        """Return each interval's first frame and the one after its last, (N, 2)."""
        return np.searchsorted(time_s + 1e-7, np.stack([self.start_s, self.end_s], 1))

    def by_frame(self, time_s: np.ndarray) -> np.ndarray:
        """Return each frame's label. A frame on a boundary belongs to the later interval."""
        labels = np.full(len(time_s), "", object)
        for (start, stop), label in zip(self.frames(time_s), self.labels, strict=True):
            labels[start:stop] = label
        return labels
