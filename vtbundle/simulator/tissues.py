"""Brightness and texture of each tissue under a random MRI contrast."""

from typing import NamedTuple

import numpy as np
from PIL import Image


class Tissues(NamedTuple):
    """Signal of each tissue, about 0 to 1."""

    muscle: float
    fat: float
    mucosa: float
    marrow: float
    disc: float
    brain: float
    fluid: float
    bone: float


_CONTRASTS = {  # Share of scans, and typical signals.
    "proton density": (0.42, Tissues(0.6, 0.8, 0.6, 0.3, 0.6, 0.65, 0.5, 0.08)),
    "T1": (0.24, Tissues(0.42, 0.95, 0.5, 0.6, 0.4, 0.55, 0.2, 0.06)),
    "prepared T1": (0.12, Tissues(0.5, 0.55, 0.62, 0.35, 0.4, 0.75, 0.1, 0.06)),
    "T2": (0.1, Tissues(0.2, 0.9, 0.45, 0.55, 0.3, 0.4, 0.85, 0.04)),
    "SSFP": (0.1, Tissues(0.3, 0.9, 0.45, 0.4, 0.35, 0.4, 0.9, 0.05)),
    "fat-suppressed": (0.02, Tissues(0.5, 0.25, 0.8, 0.25, 0.5, 0.6, 0.5, 0.06)),
}


def draw_tissues(rng: np.random.Generator, contrast: str | None = None) -> Tissues:
    """Return the signals of one of the usual contrasts, each varied on its own."""
    shares, contrasts = zip(*_CONTRASTS.values(), strict=True)
    typical = _CONTRASTS[contrast][1] if contrast else contrasts[rng.choice(len(shares), p=shares)]
    return Tissues(
        *(typical * np.exp(rng.normal(0, (0.13, 0.17, 0.17, 0.4, 0.25, 0.25, 0.3, 0.5))))
    )


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], *grain: float) -> np.ndarray:
    """Return noise of about unit spread whose grain, in pixels, is one size or (rows, columns)."""
    cells = np.ceil(np.divide(shape, grain)).astype(int) + 1
    coarse = Image.fromarray(rng.standard_normal(cells, dtype=np.float32))
    return np.asarray(coarse.resize(shape[::-1], Image.Resampling.BICUBIC))
