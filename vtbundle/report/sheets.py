"""Pack a series' frames into a few JPEG contact sheets, small enough to embed in a page."""

import base64
import math
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from vtbundle.series import Series

MAX_FRAMES = 4500
_PIXEL_BUDGET = 30_000_000
_BYTE_BUDGET = 7_000_000
_SHEET_SIDE = 2048
_MIN_TILE, _MAX_TILE = 84, 768
# A little gamma brings out the pharynx, which speech coils leave dark.
_GAMMA = [round(255 * (level / 255) ** 0.75) for level in range(256)]


def window(frames: np.ndarray) -> tuple[float, float]:
    """Return the brightnesses to show as black and white, the same for the whole clip."""
    step = min(frames.shape[1:]) // 128 + 1
    sample = frames[:: max(1, len(frames) // 16), ::step, ::step].astype(np.float32)
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, (0.5, 99.7)) if sample.size else (0, 1)
    return float(low), float(high if high > low else low + 1)


def shown(pixels: np.ndarray, levels: tuple[float, float]) -> Image.Image:
    """Return pixels as a picture, given their `window`."""
    if pixels.dtype == np.uint8:
        table = shown(np.arange(256, dtype=np.float32)[None], levels)
        return Image.fromarray(pixels).point(list(table.tobytes()))
    pixels = pixels.astype(np.float32)
    pixels -= levels[0]
    pixels *= 255 / (levels[1] - levels[0])
    np.fmin(np.fmax(pixels, 0, out=pixels), 255, out=pixels)
    return Image.fromarray(pixels.astype(np.uint8)).point(_GAMMA)


def _data_url(picture: Image.Image, most_bytes: float) -> str:
    for quality in (85, 60, 35, 15, 5):
        # Pillow's encoder would hold the GIL, and with it the measures.
        if len(content := imagecodecs.jpeg8_encode(np.asarray(picture), quality)) <= most_bytes:
            break
    return "data:image/jpeg;base64," + base64.b64encode(content).decode()


def contact_sheets(series: Series) -> dict[str, Any]:
    """Return the sheets as data URLs, with their layout.

    A long clip is shown smaller, and a very long one only in every `stride`th frame.
    """
    rows, columns = series.frame_shape
    side = max(rows, columns)
    scale = min(1, _MAX_TILE / side, math.sqrt(_PIXEL_BUDGET / series.frames.size))
    scale = max(scale, min(1, _MIN_TILE / side))
    width, height = max(1, round(columns * scale)), max(1, round(rows * scale))
    stride = math.ceil(len(series) * max(width * height / (1.05 * _PIXEL_BUDGET), 1 / MAX_FRAMES))
    frames = series.frames[::stride]
    across = min(_SHEET_SIDE // width, len(frames))
    per_sheet = across * (_SHEET_SIDE // height)
    levels, sheets = window(frames), []
    kind = np.uint8 if frames.dtype == np.uint8 else np.float32
    for start in range(0, len(frames), per_sheet):
        part = frames[start : start + per_sheet]
        sheet = np.zeros((height * math.ceil(len(part) / across), width * across), kind)
        for i, frame in enumerate(part):
            if scale < 1:
                image = Image.fromarray(np.asarray(frame, kind))
                frame = np.asarray(image.resize((width, height), Image.Resampling.BOX))
            top, left = height * (i // across), width * (i % across)
            sheet[top : top + height, left : left + width] = frame
        sheets.append(_data_url(shown(sheet, levels), _BYTE_BUDGET * len(part) / len(frames)))
    return {
        "sheets": sheets,
        "tile": (width, height),
        "across": across,
        "perSheet": per_sheet,
        "stride": stride,
    }
