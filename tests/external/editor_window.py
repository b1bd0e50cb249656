"""Drive the editor with real mouse events. test_label.py runs this under Xvfb, with a server."""

import os
import subprocess

import numpy as np
import pytest
from qtpy.QtCore import QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QMessageBox

import vtbundle
from vtbundle.editor.window import open_editor


def on_screen(panel, xy):
    canvas, camera = panel.viewer.window._qt_viewer.canvas.native, panel.viewer.camera
    middle = canvas.mapToGlobal(canvas.rect().center())
    at = (np.array(xy) - camera.center[:0:-1]) * camera.zoom + (middle.x(), middle.y())
    return at.round().astype(int)


def xdotool(*arguments):
    subprocess.run(["xdotool", *map(str, arguments)], check=True)
    QTest.qWait(250)


def drag(panel, start, end):
    xdotool("mousemove", *on_screen(panel, start), "mousedown", 1)
    for share in (0.05, 0.5, 1):
        xdotool("mousemove", *on_screen(panel, start + share * (end - start)))
    xdotool("mouseup", 1)


def close(panel, answer):
    """Close the window as its frame's button does, and answer the one question."""
    asked, timer = [], QTimer()

    def reply():
        for box in QApplication.topLevelWidgets():
            if isinstance(box, QMessageBox) and box.isVisible():
                asked.append(box.text())
                box.button(answer).click()

    timer.timeout.connect(reply)
    timer.start(200)
    closed = panel.viewer.window._qt_window.close()
    timer.stop()
    assert asked == ["Save your corrections?"]
    return closed


def shown(panel):
    panel.viewer.window.set_geometry(0, 0, 1400, 900)
    QTest.qWait(1000)
    panel.layers.zoom_in()
    QTest.qWait(300)
    return panel


def test_drag_confirm_and_close(tmp_path, clip):
    np.save(tmp_path / "scan.npy", clip[0].frames)
    panel = shown(open_editor(tmp_path / "scan.npy"))
    first = panel.layers.frame
    panel.buttons["Next doubtful"].click()
    assert (frame := panel.layers.frame) > first
    tip = panel.layers.draft.tracing.landmarks["VT"][frame].copy()
    drag(panel, tip, tip + (-3, 2))
    panel.buttons["Confirm"].click()
    assert "confirmed\nPlaced by person" in panel.status.text()
    panel.spacing.setValue(2)
    panel.spacing.editingFinished.emit()
    QTest.qWait(200)
    if picture := os.environ.get("VTBUNDLE_SCREENSHOT"):
        QApplication.primaryScreen().grabWindow(0).save(picture)
    assert not close(panel, QMessageBox.StandardButton.Cancel)
    assert not (tmp_path / "scan.tracing.npz").exists()
    assert close(panel, QMessageBox.StandardButton.Save)
    saved = vtbundle.load_tracing(tmp_path / "scan.tracing.npz")
    assert saved.spacing_mm == (2, 2)
    assert saved.landmarks["VT"][frame] == pytest.approx(tip + (-3, 2), abs=0.4)
    assert (
        np.flatnonzero(saved.corrected).tolist()
        == np.flatnonzero(saved.confirmed).tolist()
        == [frame]
    )


def test_next_sample_submit_and_train():
    panel = shown(open_editor(None, server=os.environ["VTBUNDLE_SERVER"]))
    name = panel.scan.name
    for outcome in ("submitted: 1. Withdrawn: 0.", "submitted: 0. Withdrawn: 1."):
        panel.buttons["Confirm"].click()
        panel.buttons["Submit"].click()
        assert panel.message.text() == f"Frames {outcome}"
    panel.buttons["Next sample"].click()
    assert panel.scan.name != name and len(panel.viewer.layers) == 3
    panel.buttons["Train"].click()
    assert panel.scan.server.training()[0] in ("SUBMITTED", "RUNNING")
    assert panel.viewer.window._qt_window.close()
