"""Write the page that leads to each report of a batch."""

import html
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple
from urllib.parse import quote

from vtbundle.io.atomic import atomic_file

_MARK = b'<meta name="generator" content="vtbundle">'


class Entry(NamedTuple):
    """A scan's results folder below the index, and what became of it."""

    folder: Path
    note: str
    doubtful: bool = False


def _card(entry: Entry) -> str:
    link = "./" + quote(entry.folder.as_posix(), errors="surrogateescape")
    return (
        f'<a class="card" href="{link}/report.html">'
        f'<img src="{link}/preview.jpg" alt="" loading="lazy">'
        f"<strong>{html.escape(entry.folder.as_posix())}</strong>"
        f'<span class="{"doubtful" if entry.doubtful else ""}">{html.escape(entry.note)}</span></a>'
    )


def write_index(entries: Sequence[Entry], failures: Sequence[str], folder: Path) -> Path:
    """Write index.html, or vtbundle-index.html if that is someone else's page, and return it."""
    path = folder / "index.html"
    if path.exists() and _MARK not in path.read_bytes():
        path = folder / "vtbundle-index.html"
    template, style = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("index.html", "page.css")
    )
    page = Template(template).substitute(
        summary=f"{len(entries):,} of {len(entries) + len(failures):,} scans traced",
        failures="".join(f"<li>{html.escape(message)}</li>" for message in failures),
        cards="\n".join(map(_card, entries)),
        style=style,
    )
    with atomic_file(path) as file:
        file.write_text(page, encoding="utf-8", errors="replace")
    return path
