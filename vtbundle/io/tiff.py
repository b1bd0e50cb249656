"""Read TIFF images and stacks, with ImageJ's calibration where it is present."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from vtbundle.errors import InputError
from vtbundle.io.pixels import grey, inverted
from vtbundle.series import Series, check_size

_MM = {"mm": 1.0, "cm": 10.0, "micron": 0.001, "um": 0.001}
_SECONDS = {"sec": 1.0, "s": 1.0, "ms": 0.001, "msec": 0.001}


def _ends_early(tiff: tifffile.TiffFile) -> bool:
    """Whether the last readable page points to a further one, which tifffile would only log."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)


def read_tiff(path: Path) -> Series:
    """Return each page as a frame."""
    with tifffile.TiffFile(path) as tiff:
        if _ends_early(tiff):
            raise InputError(f"{path} is cut off or damaged. Copy or export it again.")
        page: Any = tiff.pages.first
        imagej = tiff.imagej_metadata or {}
        stacks = [stack for stack in tiff.series if not stack.keyframe.is_reduced]
        if any(stack.keyframe.shape != page.shape for stack in stacks):
            raise InputError(f"{path} holds pages of different sizes. Save each size on its own.")
        if sum(imagej.get(axis, 1) > 1 for axis in ("slices", "frames", "channels")) > 1:
            raise InputError(f"{path} is a hyperstack. Save one channel of the midsagittal slice.")
        rows, columns = page.imagelength, page.imagewidth
        planes = sum(stack.size for stack in stacks) // (rows * columns * page.samplesperpixel)
        check_size(str(path), planes, rows, columns)
        parts = []
        for stack in stacks:
            pixels = stack.asarray()
            if "S" in stack.axes and (page.photometric != 1 or stack.axes[-1] == "S"):
                pixels = grey(np.moveaxis(pixels, stack.axes.index("S"), -1))
            parts.append(pixels.reshape(-1, rows, columns))
        frames = np.concatenate(parts)
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            frames = inverted(frames)
        unit = _MM.get(imagej.get("unit", ""))
        spacing = (unit / page.resolution[0], unit / page.resolution[1]) if unit else None
    period = imagej.get("finterval", 0) * _SECONDS.get(imagej.get("tunit", "sec"), 0)
    return Series(frames, spacing, np.arange(len(frames)) * period if period else None, str(path))
