"""Draw a tracing on its scan as pixels, for previews, videos and DICOM captures."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vtbundle.anatomy import COLOURS, PARTS_OF
from vtbundle.measures.events import runs
from vtbundle.report.sheets import shown, window
from vtbundle.series import Series
from vtbundle.tracing import Tracing

AMBER = "#ffb020"
_MOST_NAMED = 4


def pixel_aspect(series: Series | None, tracing: Tracing) -> float:
    """Return the height of a pixel over its width."""
    if tracing.spacing_mm:
        return tracing.spacing_mm[1] / tracing.spacing_mm[0]
    return series.pixel_aspect if series else tracing.pixel_aspect


def warning_of(tracing: Tracing, frame: int) -> str:
    """Return what a picture of this frame must say about it, if anything."""
    names = [part.replace("_", " ") for part in tracing.doubted(frame)]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} more"]
    return f"Doubtful: {', '.join(names)}" if names else ""


class Overlay:
    """Pictures of a scan's frames, with square pixels and about `side` along the longer side.

    Attributes:
        size: Their width and height, both even, as video codecs want them.
    """

    def __init__(self, series: Series | None, tracing: Tracing, side: int) -> None:
        self.series, self.tracing = series, tracing
        rows, columns = tracing.frame_shape
        extent = np.array([columns, rows * pixel_aspect(series, tracing)])
        width, height = 2 * np.ceil(extent * side / extent.max() / 2).astype(int)
        self.size, self._zoom = (int(width), int(height)), (width / columns, height / rows)
        self._window = window(series.frames) if series else (0, 1)
        self._pen, self._font = max(1, round(side / 300)), ImageFont.load_default(side / 28)

    def picture(self, frame: int, caption: str = "") -> Image.Image:
        """Return a frame in RGB, with its contours, its landmarks and any doubt about them."""
        image = Image.new("L", self.size)
        if self.series:
            image = shown(self.series.frames[frame], self._window)
        image = image.resize(self.size, Image.Resampling.BICUBIC).convert("RGB")
        pen, doubted = ImageDraw.Draw(image), self.tracing.doubted(frame)
        for name, lines in self.tracing.contours.items():
            line = (lines[frame] + 0.5) * self._zoom
            for start, stop in runs(np.isfinite(line[:, 0])):
                run = line[start:stop]
                # A contour in doubt is dashed: each segment is drawn to a little past its middle.
                dashed = name in doubted
                for part in np.c_[run[:-1], 0.45 * run[:-1] + 0.55 * run[1:]] if dashed else [run]:
                    pen.line(part.ravel().tolist(), COLOURS[name], self._pen)
        marks = np.reshape([xy[frame] for xy in self.tracing.landmarks.values()], (-1, 2))
        marks, radius = (marks + 0.5) * self._zoom, 1.4 * self._pen
        boxes = np.hstack([marks - radius, marks + radius]).tolist()
        for name, box in zip(self.tracing.landmarks, boxes, strict=True):
            if not math.isnan(sum(box)):
                pen.ellipse(box, AMBER if set(PARTS_OF[name]) & set(doubted) else "white")
        margin = 4 * self._pen
        if warning := warning_of(self.tracing, frame):
            pen.text((margin, margin), warning, AMBER, self._font)
        if caption:
            pen.text((margin, self.size[1] - margin), caption, "white", self._font, "ld")
        return image


def middle_frame(tracing: Tracing) -> int:
    """Return the middle one of the traced frames."""
    traced = np.flatnonzero(tracing.traced)
    return int(traced[len(traced) // 2]) if len(traced) else 0


def write_preview(series: Series | None, tracing: Tracing, path: Path) -> None:
    """Write a small picture of one frame."""
    picture = Overlay(series, tracing, 560).picture(middle_frame(tracing))
    picture.reduce(2).save(path, quality=88)
