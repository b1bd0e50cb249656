"""Write `report.html`: the scan with its overlay, in one file that needs no network."""

import base64
import html
import json
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from vtbundle.report.sheets import contact_sheets
from vtbundle.series import Series, Slice
from vtbundle.tracing import Tracing

_MISSING = -(2**15)


def _overlay(tracing: Tracing, stride: int) -> dict[str, Any]:
    """Return the points of the frames that are shown, as 16-bit multiples of `unit` pixels."""
    parts = [*tracing.contours.values(), *(xy[:, None] for xy in tracing.landmarks.values())]
    points = np.concatenate([np.empty((tracing.frame_count, 0, 2), "f"), *parts], 1)[::stride]
    unit = max(tracing.frame_shape) / 2**14
    packed = np.nan_to_num((points / unit).round().clip(_MISSING + 1, -_MISSING - 1), nan=_MISSING)
    return {
        "contours": [(name, lines.shape[1]) for name, lines in tracing.contours.items()],
        "landmarks": list(tracing.landmarks),
        "points": base64.b64encode(packed.astype("<i2").tobytes()).decode(),
        "unit": unit,
        "missing": _MISSING,
        "times": None if tracing.time_s is None else tracing.time_s[::stride].round(4).tolist(),
        "doubtful": []
        if tracing.doubtful is None
        else np.flatnonzero(tracing.doubtful[::stride]).tolist(),
        "count": len(points),
    }


def _facts(tracing: Tracing, stride: int) -> dict[str, str]:
    rows, columns = tracing.frame_shape
    spacing, times, made = tracing.spacing_mm, tracing.time_s, tracing.provenance
    facts = {
        "Frames traced": f"{tracing.traced.sum():,} of {tracing.frame_count:,}",
        "Frame": f"{columns} × {rows} pixels",
        "Pixel size": f"{spacing[0]:.3g} × {spacing[1]:.3g} mm" if spacing else "unknown",
    }
    if tracing.doubtful is not None:
        facts["Doubtful frames"] = f"{tracing.doubtful.sum():,}"
    if "slice" in made:
        facts["Volume"] = str(Slice(**made["slice"]))
    if tracing.frame_count > 1:
        span = 0 if times is None else np.ptp(times)
        facts["Rate"] = f"{(tracing.frame_count - 1) / span:.2f} frames/s" if span else "unknown"
    if stride > 1:
        facts["Shown here"] = f"one frame in {stride}; the CSV files hold all"
    if "weights_sha256" in made:
        facts["Model"] = f"{made.get('bundle')}, weights {str(made['weights_sha256'])[:8]}"
    return facts


def write_report(series: Series, tracing: Tracing, path: Path) -> None:
    """Write the page for a series and its tracing."""
    data = contact_sheets(series)
    data |= _overlay(tracing, data["stride"])
    data |= {"shape": series.frame_shape, "aspect": series.pixel_aspect}
    facts = _facts(tracing, data["stride"]).items()
    template, style, script = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "player.js")
    )
    page = Template(template).substitute(
        title=html.escape(Path(series.name).name or "scan"),
        facts="".join(f"<dt>{name}</dt><dd>{html.escape(value)}</dd>" for name, value in facts),
        data=json.dumps(data),
        style=style,
        script=script,
    )
    path.write_text(page, encoding="utf-8", errors="replace")
