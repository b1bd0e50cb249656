"""Draw a tracing with matplotlib, for a paper."""

from pathlib import Path
from typing import Any

import numpy as np

from vtbundle.anatomy import COLOURS
from vtbundle.errors import InputError, require
from vtbundle.io.exchange.importing import on_scan
from vtbundle.report.masking import as_shown
from vtbundle.report.overlay import AMBER, middle_frame, pixel_aspect, warning_of
from vtbundle.report.sheets import shown, window
from vtbundle.series import Series
from vtbundle.tracing import Tracing


def plot(
    tracing: Tracing,
    series: Series | None = None,
    *,
    frame: int | None = None,
    ax: Any = None,
    names: bool = False,
) -> Any:
    """Draw one frame on a matplotlib axis, in pixels, and return the axis.

    Args:
        series: The scan, to show beneath the points.
        frame: By default, the middle one of those that are traced.
        ax: By default, the current axis.
        names: Write each landmark's name beside it.
    """
    tracing = on_scan(tracing, series) if series else tracing
    frame = middle_frame(tracing) if frame is None else frame
    if not 0 <= frame < tracing.frame_count:
        raise InputError(
            f"There is no frame {frame}. Give one from 0 to {tracing.frame_count - 1}."
        )
    ax = ax or require("matplotlib.pyplot", "analysis").gca()
    rows, columns = tracing.frame_shape
    if series := as_shown(series, tracing):
        image = shown(series.frames[frame], window(series.frames))
        ax.imshow(np.asarray(image), cmap="gray", vmin=0, vmax=255, interpolation="bicubic")
    ink = "white" if series else "black"
    for name, lines in tracing.contours.items():
        style = "--" if tracing.doubt(name)[frame] else "-"
        ax.plot(*lines[frame].T, style, color=COLOURS[name], linewidth=1.5, label=name, gid=name)
    for name, points in tracing.landmarks.items():
        colour = AMBER if tracing.doubt(name)[frame] else ink
        ax.plot(*points[frame], "o", color=colour, markersize=2.5, gid=name)
        if names and np.isfinite(points[frame]).all():
            ax.annotate(name, points[frame], (3, 3), textcoords="offset points", color=ink, size=7)
    if warning := warning_of(tracing, frame):
        ax.text(0.02, 0.98, warning, color=AMBER, va="top", transform=ax.transAxes)
    ax.set(
        xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), aspect=pixel_aspect(series, tracing)
    )
    return ax


def write_figure(series: Series | None, tracing: Tracing, path: Path) -> None:
    """Write the middle one of the traced frames, with a scale bar if the pixel size is known."""
    figure = require("matplotlib.figure", "analysis").Figure((5, 5))
    ax = plot(tracing, series, ax=figure.add_axes((0, 0, 1, 1)))
    ax.set_axis_off()
    if tracing.spacing_mm:
        rows, columns = tracing.frame_shape
        ends, ink = (
            0.04 * columns + np.array([0, 20 / tracing.spacing_mm[0]]),
            "w" if series else "k",
        )
        ax.plot(ends, [0.95 * rows] * 2, color=ink, linewidth=2, solid_capstyle="butt")
        ax.text(ends.mean(), 0.94 * rows, "20 mm", color=ink, ha="center", va="bottom", size=8)
    figure.savefig(path, dpi=300, bbox_inches="tight", pad_inches=0)
