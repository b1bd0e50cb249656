"""Write `report.html`: the scan with its overlay, sound and measures, in one offline file."""

import html
import json
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from vtbundle.anatomy import PARTS_OF
from vtbundle.measures.intervals import Tier
from vtbundle.measures.measuring import Measures
from vtbundle.report.overlay import pixel_aspect
from vtbundle.report.payload import measure_data, overlay_data, sound_data, tier_data
from vtbundle.report.sheets import MAX_FRAMES
from vtbundle.series import Series, Slice
from vtbundle.tracing import Tracing

_SCRIPTS = ("data.js", "view.js", "charts.js", "player.js")


def doubt_counts(tracing: Tracing) -> dict[str, int]:
    """Return the number of frames in which each part is in doubt, the largest first."""
    held = {part for name in tracing.lines for part in PARTS_OF[name]}
    counts = Counter({n: int(own.sum()) for n, own in tracing.doubts.items() if n in held})
    return {name.replace("_", " "): count for name, count in counts.most_common() if count}


def _facts(tracing: Tracing, stride: int) -> dict[str, str]:
    rows, columns = tracing.frame_shape
    spacing, times, made = tracing.spacing_mm, tracing.time_s, tracing.provenance
    facts = {
        "Frames traced": f"{tracing.traced.sum():,} of {tracing.frame_count:,}",
        "Frame": "unknown" if made.get("size_unknown") else f"{columns} × {rows} pixels",
        "Pixel size": f"{spacing[0]:.3g} × {spacing[1]:.3g} mm" if spacing else "unknown",
    }
    if tracing.doubtful is not None:
        facts["Doubtful frames"] = f"{tracing.doubtful.sum():,}"
    if doubts := doubt_counts(tracing):
        facts["Frames in doubt, by part"] = ", ".join(f"{n} {c:,}" for n, c in doubts.items())
    if "slice" in made:
        facts["Volume"] = str(Slice(**made["slice"]))
    if tracing.frame_count > 1:
        span = 0 if times is None else np.ptp(times)
        facts["Rate"] = f"{(tracing.frame_count - 1) / span:.2f} frames/s" if span else "unknown"
    if stride > 1:
        facts["Shown here"] = f"one frame in {stride}; the CSV files hold all"
    facts["Points"] = str(made.get("origin", "of unknown origin"))
    if tracing.placed_by is not None:
        facts["Corrected or confirmed"] = f"{tracing.corrected.sum():,} frames"
    if "weights_sha256" in made:
        facts["Model"] = f"{made.get('bundle')}, weights {str(made['weights_sha256'])[:8]}"
    if "pixels_sha256" in made:
        facts["Pixels' SHA-256"] = str(made["pixels_sha256"])[:16]
    return facts | ({"Traced with": f"vtbundle {made['vtbundle']}"} if "vtbundle" in made else {})


def _text(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def write_report(
    series: Series | None,
    measures: Measures,
    tiers: Sequence[Tier],
    sheets: dict[str, Any] | None,
    sound: tuple[str, bytes] | None,
    *,
    name: str,
    path: Path,
) -> None:
    """Write the page, given the scan's `contact_sheets` and its `sound_file`."""
    tracing = measures.shapes.tracing
    data = sheets or {"sheets": [], "stride": -(-tracing.frame_count // MAX_FRAMES)}
    overlay = overlay_data(measures, data["stride"])
    data = data | overlay | measure_data(measures, data["stride"], overlay.pop("lines"))
    data |= {"shape": tracing.frame_shape, "aspect": pixel_aspect(series, tracing)}
    data["tiers"] = tier_data(tiers, tracing)
    if series and series.sound is not None and sound and tracing.time_s is not None:
        data |= sound_data(series.sound, *sound)
    facts = _facts(tracing, data["stride"]).items()
    fields = dict(
        title=html.escape(Path(name).name or "scan"),
        facts="".join(f"<div><dt>{k}</dt><dd>{html.escape(v)}</dd></div>" for k, v in facts),
        style=_text("page.css"),
        script="\n".join(map(_text, _SCRIPTS)),
    )
    # The data is megabytes of ASCII, which a template would copy as wide characters.
    head, tail = (Template(part).substitute(fields) for part in _text("page.html").split("$data"))
    with path.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines([head, json.dumps(data).replace("<", r"\u003c"), tail])
