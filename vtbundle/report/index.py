"""Write the page that leads to each report in an output folder."""

import html
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple
from urllib.parse import quote

from vtbundle.io.atomic import atomic_file
from vtbundle.io.result_names import INDEX_NAMES
from vtbundle.report.facts import Summary

_MARK = b'<meta name="generator" content="vtbundle">'


class Entry(NamedTuple):
    """A scan's results folder below the index, and what it holds."""

    folder: Path
    summary: Summary


def _card(entry: Entry) -> str:
    link, summary = "./" + quote(entry.folder.as_posix(), errors="surrogateescape"), entry.summary
    scale = ", ".join(filter(None, (summary.size, summary.rate)))
    return (
        f'<a class="card" href="{link}/report.html">'
        f'<img src="{link}/preview.jpg" alt="" loading="lazy">'
        f"<strong>{html.escape(entry.folder.as_posix())}</strong>"
        f'<span class="{"doubtful" if summary.doubtful else ""}">{html.escape(summary.note)}</span>'
        f"<span>{html.escape(scale)}</span></a>"
    )


def mixtures(entries: Sequence[Entry]) -> str:
    """Return a sentence on how the scans differ in scale, if they do."""
    kinds = {
        "pixel size": {entry.summary.size for entry in entries},
        "frame rate": {entry.summary.rate for entry in entries} - {""},
    }
    mixed = " and in ".join(name for name, values in kinds.items() if len(values) > 1)
    return f"The scans differ in {mixed}." if mixed else ""


def write_index(entries: Sequence[Entry], failures: Sequence[str], folder: Path) -> Path:
    """Write index.html, or vtbundle-index.html if that is someone else's page, and return it."""
    path = folder / INDEX_NAMES[0]
    if path.is_dir() or (path.exists() and _MARK not in path.read_bytes()):
        path = folder / INDEX_NAMES[1]
    template, style = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("index.html", "page.css")
    )
    page = Template(template).substitute(
        summary=f"{len(entries):,} of {len(entries) + len(failures):,} scans traced",
        mixtures=mixtures(entries),
        failures="".join(f"<li>{html.escape(message)}</li>" for message in failures),
        cards="\n".join(map(_card, entries)),
        style=style,
    )
    with atomic_file(path) as file:
        file.write_text(page, encoding="utf-8", errors="replace")
    return path
