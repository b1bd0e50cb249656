"""Write `report.html`: the scan with its overlay, sound and measures, in one offline file."""

import html
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from vtbundle.measures.intervals import Tier
from vtbundle.measures.measuring import Measures
from vtbundle.report.facts import facts_of
from vtbundle.report.overlay import pixel_aspect
from vtbundle.report.payload import measure_data, overlay_data, sound_data, tier_data
from vtbundle.report.sheets import MAX_FRAMES
from vtbundle.series import Series

_SCRIPTS = ("data.js", "view.js", "charts.js", "player.js")


def _text(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def write_report(
    series: Series | None,
    measures: Measures,
    tiers: Sequence[Tier],
    sheets: dict[str, Any] | None,
    sound: tuple[str, bytes] | None,
    path: Path,
) -> None:
    """Write the page, given the scan's `contact_sheets` and its `sound_file`. It holds no name."""
    tracing = measures.shapes.tracing
    data = sheets or {"sheets": [], "stride": -(-tracing.frame_count // MAX_FRAMES)}
    overlay = overlay_data(measures, data["stride"])
    data = data | overlay | measure_data(measures, data["stride"], overlay.pop("lines"))
    data |= {"shape": tracing.frame_shape, "aspect": pixel_aspect(series, tracing)}
    data["tiers"] = tier_data(tiers, tracing)
    if series and series.sound is not None and sound and tracing.time_s is not None:
        data |= sound_data(series.sound, *sound)
    facts = facts_of(tracing, data["stride"]).items()
    fields = dict(
        facts="".join(f"<div><dt>{k}</dt><dd>{html.escape(v)}</dd></div>" for k, v in facts),
        style=_text("page.css"),
        script="\n".join(map(_text, _SCRIPTS)),
    )
    # The data is megabytes of ASCII, which a template would copy as wide characters.
    head, tail = (Template(part).substitute(fields) for part in _text("page.html").split("$data"))
    with path.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines([head, json.dumps(data).replace("<", r"\u003c"), tail])
