"""Write `evaluation.html`: box plots and tables, in one file that needs no network."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from vtbundle.evaluation.boxes import COLOURS, box_plot
from vtbundle.evaluation.distances import MISS_MM
from vtbundle.evaluation.scores import GROUPS, Scores, measures_of
from vtbundle.evaluation.tables import Table

_TITLES = {
    "cityblock_px": "City-block distance (pixels)",
    "mean_mm": "Mean distance (mm)",
    "hd95_mm": "95th-percentile Hausdorff distance (mm)",
    "distance_mm": "Landmark distance (mm)",
}


def _plots(methods: Sequence[Scores]) -> Iterator[str]:
    first = methods[0]
    for group, main in (("contours", "mean_mm"), ("landmarks", "distance_mm")):
        rows = [scores.select(group) for scores in methods]
        if all(own["missed"].all() for own in rows):
            continue
        names = [name for name in first.names if name in GROUPS[group]]
        for measure in measures_of(group):
            values = {name: [s.select(name)[measure] for s in methods] for name in names}
            yield box_plot(_TITLES[measure], values)
        if len(speakers := np.unique(rows[0]["speaker"])) > 1:
            values = {
                first.speakers[i]: [own[main][own["speaker"] == i] for own in rows]
                for i in speakers
            }
            yield box_plot(f"{_TITLES[main]}, by speaker", values)


def _table(title: str, table: Table) -> str:
    rows = "".join(
        f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>"
        for tag, row in zip(["th"] + ["td"] * len(table), table, strict=False)
    )
    return f"<table><caption>{escape(title)}</caption>{rows}</table>"


def write_page(methods: Sequence[Scores], tables: Mapping[str, Table], path: Path) -> None:
    """Write the page for one method's scores, or for two."""
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    page = Template(template).substitute(
        legend="".join(
            f'<li style="--colour: {colour}">{escape(scores.method)}</li>'
            for scores, colour in zip(methods, COLOURS, strict=False)
        ),
        miss=f"{MISS_MM:g}",
        plots="".join(_plots(methods)),
        tables="".join(_table(title, table) for title, table in tables.items()),
    )
    path.write_text(page, encoding="utf-8", errors="replace")
