"""Shrink the images of a stack to one small size, and cut them into tiles that can be compared."""

import numpy as np
from PIL import Image

SIDE = 64
TILES = 8  # Along each side.


def shrunk(stack: np.ndarray) -> np.ndarray:
    """Return a stack as (images, SIDE, SIDE), from 0 upwards. Averaging drowns noise."""
    images = (Image.fromarray(np.nan_to_num(image.astype(np.float32))) for image in stack)
    resized = (image.resize((SIDE, SIDE), Image.Resampling.BILINEAR) for image in images)
    small = np.stack([np.asarray(image, float) for image in resized])
    small -= small.min()
    return small / (small.mean() or 1)


def tiled(small: np.ndarray) -> np.ndarray:
    """Return shrunk images as (tiles, images, pixels), with the tiles row by row."""
    blocks = small.reshape(len(small), TILES, SIDE // TILES, TILES, SIDE // TILES)
    return blocks.transpose(1, 3, 0, 2, 4).reshape(TILES**2, len(small), -1)


def spread(stack: np.ndarray, count: int) -> np.ndarray:
    """Return at most `count` images, evenly from the first to the last."""
    return stack[np.linspace(0, len(stack) - 1, min(len(stack), count)).round().astype(int)]
