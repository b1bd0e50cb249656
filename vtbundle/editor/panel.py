"""The editor's buttons, docked in a napari window."""

import getpass
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy import QtCore, QtGui, QtWidgets

from vtbundle.editor.draft import Draft
from vtbundle.editor.layers import Layers
from vtbundle.editor.sources import LocalScan, ServedScan
from vtbundle.errors import VtbundleError
from vtbundle.io.label_server import DEFAULT_URL, LabelServer

_Box = QtWidgets.QMessageBox
_HELP = (
    "Drag a point to correct it, and press Delete to drop one. Only confirmed frames are labels."
)


def _text(words: str = "") -> QtWidgets.QLabel:
    label = QtWidgets.QLabel(words)
    label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


class Panel(QtWidgets.QWidget):
    """Opens one scan at a time, from this machine or from a MONAI Label server."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.viewer = napari_viewer
        self.bundle: str | None = None
        self.scan: LocalScan | ServedScan | None = None
        self.layers: Layers | None = None
        self.buttons: dict[str, QtWidgets.QPushButton] = {}
        self.status, self.message = _text(), _text()
        self.reach, self.url = QtWidgets.QSpinBox(), QtWidgets.QLineEdit(DEFAULT_URL)
        self.reach.setRange(0, 8)
        self.reach.setValue(2)
        self.reach.valueChanged.connect(self._show_status)
        self._watch = QtCore.QTimer(self)
        self._watch.timeout.connect(partial(self._attempt, self._check_training))

        self._form = QtWidgets.QFormLayout(self)
        self._row({"Open scan": self.choose_file, "Open folder": partial(self.choose_file, True)})
        self._form.addRow(self.status)
        self._row({"Next doubtful": self.next_doubtful, "Confirm": self.confirm})
        self._row({"Undo": self.undo, "Copy nearest": self.copy_nearest})
        self._form.addRow("Neighbours pulled along", self.reach)
        self.spacing = QtWidgets.QDoubleSpinBox()
        self.spacing.setRange(0, 20)
        self.spacing.setDecimals(3)
        self.spacing.setSpecialValueText("unknown")
        self.spacing.setKeyboardTracking(False)
        self.spacing.editingFinished.connect(partial(self._attempt, self._take_spacing))
        self._form.addRow("Pixel width, mm", self.spacing)
        self._row({"Save": self.save, "Save as": partial(self.save, True)})
        self._row({"Trace again": self.trace_again})
        self._form.addRow("MONAI Label", self.url)
        self._row({"Next sample": self.next_sample, "Submit": self.submit, "Train": self.train})
        for label in (
            self.message,
            _text(_HELP),
            _text("For research only. Not a medical device."),
        ):
            self._form.addRow(label)
        keys = {"N": "Next doubtful", "C": "Confirm", "Ctrl+Z": "Undo", "Ctrl+Return": "Save"}
        for key, name in keys.items():
            self.buttons[name].setShortcut(QtGui.QKeySequence(key))
            self.buttons[name].setToolTip(key)
        self._window = napari_viewer.window._qt_window  # napari has no public hook for closing.
        self._window.installEventFilter(self)
        self._show_status()

    def _row(self, actions: dict[str, Callable[[], Any]]) -> None:
        row = QtWidgets.QHBoxLayout()
        for name, action in actions.items():
            self.buttons[name] = QtWidgets.QPushButton(name)
            self.buttons[name].clicked.connect(lambda _=False, own=action: self._attempt(own))
            row.addWidget(self.buttons[name])
        self._form.addRow(row)

    def _attempt(self, action: Callable[[], Any]) -> None:
        try:
            action()
        except VtbundleError as error:
            self._watch.stop()
            self.message.setText(str(error))

    def _show_status(self) -> None:
        for name in (
            "Next doubtful",
            "Confirm",
            "Undo",
            "Copy nearest",
            "Save",
            "Save as",
            "Trace again",
        ):
            self.buttons[name].setEnabled(self.layers is not None)
        self.buttons["Submit"].setEnabled(isinstance(self.scan, ServedScan))
        if not (self.layers and self.scan):
            return
        draft, frame, self.layers.reach = self.layers.draft, self.layers.frame, self.reach.value()
        doubted = ", ".join(draft.doubted(frame)).replace("_", " ")
        state = f"DOUBTFUL: {doubted}" if doubted else "not confirmed"
        self.status.setText(
            f"{self.scan.name}{' (not saved)' if draft.unsaved else ''}\n"
            f"Frame {frame}: {'confirmed' if draft.confirmed[frame] else state}\n"
            f"Placed by {draft.placed_by[frame] or 'nobody'}\n"
            f"{draft.confirmed.sum()} of {len(draft.confirmed)} frames confirmed"
        )

    def _take_spacing(self) -> None:
        if not self.layers:
            return
        own, width = self.layers.draft.tracing, self.spacing.value()
        try:
            if width and width != round((own.spacing_mm or (0,))[0], 3):
                self.layers.draft.set_scale((width, width * own.pixel_aspect))
        finally:
            self.spacing.setValue((self.layers.draft.tracing.spacing_mm or (0,))[0])
            self._show_status()

    def open(self, scan: LocalScan | ServedScan, **scale: Any) -> None:
        """Show a scan at its first frame to check, with any `spacing_mm` and `fps` given."""
        draft = Draft(scan.open(), getpass.getuser())
        draft.set_scale(**scale)
        self.spacing.setValue((draft.tracing.spacing_mm or (0,))[0])
        if self.layers:
            self.layers.close()
        self.scan, self.layers = scan, Layers(self.viewer, scan.series, draft, self._show_status)
        self.layers.go_to(draft.next_to_check(-1) or 0)
        self.layers.zoom_in()
        self.message.setText("")

    def may_leave(self) -> bool:
        """Ask about unsaved changes, and return whether the scan may be closed."""
        if not (self.layers and self.layers.draft.unsaved):
            return True
        choices = _Box.StandardButton
        offered = choices.Save | choices.Discard | choices.Cancel
        answer = _Box.question(self, "vtbundle", "Save your corrections?", offered, choices.Save)
        if answer == choices.Save:
            self._attempt(self.save)
        return answer == choices.Discard or not self.layers.draft.unsaved

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QtCore.QEvent.Type.Close and not self.may_leave():
            event.ignore()
            return True
        return False

    def choose_file(self, folder: bool = False) -> None:
        if self.may_leave():
            dialog = QtWidgets.QFileDialog
            name = dialog.getExistingDirectory(self) if folder else dialog.getOpenFileName(self)[0]
            if name:
                self.open(LocalScan(Path(name), bundle=self.bundle))

    def next_doubtful(self) -> None:
        assert self.layers
        if (frame := self.layers.draft.next_to_check(self.layers.frame)) is None:
            self.message.setText("No doubtful frame is left.")
        else:
            self.layers.go_to(frame)

    def confirm(self) -> None:
        """Confirm the frame or, if it is confirmed, take that back."""
        assert self.layers
        draft, frame = self.layers.draft, self.layers.frame
        draft.confirm(frame, not draft.confirmed[frame])
        self._show_status()

    def undo(self) -> None:
        assert self.layers
        if (frame := self.layers.draft.undo()) is not None:
            self.layers.go_to(frame)

    def copy_nearest(self) -> None:
        assert self.layers
        self.layers.draft.copy_nearest(self.layers.frame)
        self.layers.draw()

    def trace_again(self) -> None:
        assert self.layers and self.scan
        self.layers.draft.trace_again(self.scan.trace())
        self.layers.draw()
        self.message.setText("Traced again. Corrected and confirmed frames are as they were.")

    def save(self, elsewhere: bool = False) -> None:
        assert self.layers and self.scan
        if elsewhere or not (path := self.scan.path):
            proposal = f"{Path(self.scan.name).stem}.tracing.npz"
            name = QtWidgets.QFileDialog.getSaveFileName(self, "Save", proposal, "*.npz")[0]
            if not name:
                return
            path = Path(name if name.endswith(".npz") else f"{name}.tracing.npz")
            if path != Path(name) and path.exists():
                raise VtbundleError(f"{path} exists. Choose it by its whole name to replace it.")
        self.scan.save(self.layers.draft.tracing, path)
        self.layers.draft.unsaved = False
        self.message.setText(f"Saved {path}")
        self._show_status()

    def next_sample(self) -> None:
        if self.may_leave():
            server = LabelServer(self.url.text())
            if offer := server.next_scan():
                self.open(ServedScan(server, offer["id"]))
            else:
                self.message.setText("The server has no scan left to check.")

    def submit(self) -> None:
        assert self.layers and isinstance(self.scan, ServedScan)
        draft = self.layers.draft
        new, gone = self.scan.submit(tracing := draft.tracing, draft.person)
        left = int((tracing.corrected & ~draft.confirmed).sum())
        draft.unsaved &= left > 0
        more = f" {left} corrected frames are not confirmed, and were not taken." if left else ""
        self.message.setText(f"Frames submitted: {new}. Withdrawn: {gone}.{more}")
        self._show_status()

    def train(self) -> None:
        LabelServer(self.url.text()).train()
        self.message.setText("Training…")
        self._watch.start(2000)

    def _check_training(self) -> None:
        status, lines = LabelServer(self.url.text()).training()
        if status not in ("SUBMITTED", "RUNNING"):
            self._watch.stop()
            causes = [
                line.partition("Error: ")[2] for line in lines if line.startswith("vtbundle.errors")
            ]
            failed = f"Training failed, and the model is as it was. {' '.join(causes)}"
            self.message.setText(
                "Trained. Trace again uses the new model." if status == "DONE" else failed
            )
