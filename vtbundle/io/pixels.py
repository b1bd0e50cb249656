"""Turn stored pixels into one brightness each."""

import numpy as np

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def grey(pixels: np.ndarray) -> np.ndarray:
    """Drop the last axis, which holds grey or RGB, with or without alpha."""
    if pixels.shape[-1] < 3 or (pixels[..., :2] == pixels[..., 1:3]).all():
        return pixels[..., 0]
    return pixels[..., :3] @ _LUMA


def inverted(pixels: np.ndarray) -> np.ndarray:
    """Return pixels that were stored with white as the lowest value, with black as the lowest."""
    return ~pixels if pixels.dtype.kind in "ui" else -pixels


def from_black(frames: np.ndarray) -> np.ndarray:
    """Return frames that were `inverted` with their darkest pixel at 0, as air should be."""
    shifted = frames - np.nanmin(frames)
    return shifted.view(f"u{shifted.itemsize}") if shifted.dtype.kind == "i" else shifted
