"""Read PNG and JPEG."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from vtbundle.io.pixels import grey
from vtbundle.series import Series, check_size


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode == "L" or image.mode.startswith("I"):
        return np.asarray(image)
    return grey(np.asarray(image.convert("RGBA")))


def read_image(path: Path) -> Series:
    """Return the pixels as stored. Dots per inch are no pixel size, and are ignored."""
    with Image.open(path, formats=("PNG", "JPEG")) as image:
        check_size(str(path), getattr(image, "n_frames", 1), image.height, image.width)
        frames = [_pixels(frame) for frame in ImageSequence.Iterator(image)]
    return Series(np.stack(frames), name=str(path))
