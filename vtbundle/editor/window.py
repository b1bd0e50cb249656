"""Open napari with the editor in it."""

import os
import sys
from pathlib import Path
from typing import Any

import napari

from vtbundle.editor.panel import Panel
from vtbundle.editor.sources import LocalScan, ServedScan
from vtbundle.errors import InputError, VtbundleError
from vtbundle.io.label_server import LabelServer


def open_editor(
    scan: Path | None,
    tracing: Path | None = None,
    bundle: str | None = None,
    server: str | None = None,
    **scale: Any,
) -> Panel:
    """Show a scan, or the server's next sample, or an empty editor."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        raise VtbundleError("The editor needs a screen, and there is none. Run it on a desktop.")
    if tracing and (server or not scan):
        raise InputError(
            "--tracing goes with a scan on this machine. Give the scan, without --server."
        )
    source: LocalScan | ServedScan | None = None
    if server:
        served = LabelServer(server)
        if name := scan.as_posix() if scan else served.next_scan().get("id"):
            source = ServedScan(served, name)
    elif scan:
        source = LocalScan(scan, tracing, bundle)
    viewer = napari.Viewer(title="vtbundle")
    viewer.window.add_dock_widget(panel := Panel(viewer), name="vtbundle")
    panel.bundle = bundle
    if server:
        panel.url.setText(server)
    if source:
        panel.open(source, **scale)
    return panel


def run(
    scan: Path | None, tracing: Path | None, bundle: str | None, server: str | None, **scale: Any
) -> int:
    """Run the editor until its window closes."""
    open_editor(scan, tracing, bundle, server, **scale)
    napari.run()
    return 0
