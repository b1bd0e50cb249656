"""Read TIFF images and stacks, with ImageJ's calibration where it is present."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from vtbundle.errors import InputError
from vtbundle.io.pixels import from_black, grey, inverted
from vtbundle.io.stacks import midline_or_clip
from vtbundle.series import Series, check_size

_MM = {"mm": 1.0, "millimeter": 1.0, "cm": 10.0, "micron": 0.001, "um": 0.001, "\\u00B5m": 0.001}
_BLACK_IS_ZERO = tifffile.PHOTOMETRIC.MINISBLACK
_WITHIN_FRAME = ("Y", "X", "S")
_SECONDS = {"sec": 1.0, "s": 1.0, "ms": 0.001, "msec": 0.001}


def _ends_early(tiff: tifffile.TiffFile) -> bool:
    """Whether the last readable page points to a further one, which tifffile would only log."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)


def _stacks(tiff: tifffile.TiffFile, path: Path) -> list[Any]:
    """Return the file's images, in order, as one stack or as single pages."""
    stacks: list[Any] = [stack for stack in tiff.series if not stack.keyframe.is_reduced]
    if len(stacks) > 1:  # tifffile groups pages by their encoding, out of order.
        tiff.pages.useframes = False
        stacks = [page for page in (p.aspage() for p in tiff.pages) if not page.is_reduced]
    if len({stack.shape for stack in stacks}) > 1:
        raise InputError(f"{path} holds pages of different sizes. Save each size on its own.")
    if sum(n > 1 for axis, n in stacks[0].sizes.items() if axis not in _WITHIN_FRAME) > 1:
        raise InputError(f"{path} is a hyperstack. Save one channel of the midsagittal slice.")
    return stacks


def _brightness(stack: Any, page: Any, is_imagej: bool) -> np.ndarray:
    pixels = stack.asarray()
    if "S" in stack.axes and (page.photometric != _BLACK_IS_ZERO or stack.axes[-1] == "S"):
        pixels = grey(np.moveaxis(pixels, stack.axes.index("S"), -1))
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not is_imagej:  # There, only a look.
        pixels = grey(page.colormap.T >> 8)[pixels]
    return inverted(pixels) if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE else pixels


def read_tiff(path: Path) -> Series:
    """Return each page as a frame."""
    cut = InputError(f"{path} is cut off or damaged. Copy or export it again.")
    with tifffile.TiffFile(path) as tiff:
        if _ends_early(tiff):
            raise cut
        page: Any = tiff.pages.first
        stacks, imagej = _stacks(tiff, path), tiff.imagej_metadata or {}
        rows, columns = page.imagelength, page.imagewidth
        count = sum(stack.size for stack in stacks) // (rows * columns * page.samplesperpixel)
        check_size(str(path), count, rows, columns)
        if count < imagej.get("images", 0):
            raise cut
        parts = [_brightness(s, page, bool(imagej)).reshape(-1, rows, columns) for s in stacks]
        unit = _MM.get(imagej.get("unit", ""))
        spacing = (unit / page.resolution[0], unit / page.resolution[1]) if unit else None
    frames = np.concatenate(parts)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        frames = from_black(frames)
    period = imagej.get("finterval", 0) * _SECONDS.get(imagej.get("tunit", "sec"), 0)
    if period:
        return Series(frames, spacing, np.arange(len(frames)) * period, str(path))
    return midline_or_clip(Series(frames, spacing, name=str(path)))
