"""Read PNG, JPEG, BMP and GIF."""

from itertools import islice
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
    """Return the pixels as stored.

    Dots per inch are no pixel size, and a GIF's delays, in steps of 10 ms, no frame times.
    """
    with Image.open(path, formats=("PNG", "JPEG", "BMP", "GIF")) as image:
        count = (
            getattr(image, "n_frames", 1) if image.format in ("PNG", "GIF") else 1
        )  # No JPEG previews.
        check_size(str(path), count, image.height, image.width)
        frames = [_pixels(frame) for frame in islice(ImageSequence.Iterator(image), count)]
    return Series(np.stack(frames), name=str(path))
