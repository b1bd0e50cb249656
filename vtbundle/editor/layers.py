"""A draft on a napari viewer. Only the frame in view has points, so a long clip stays quick."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vtbundle.anatomy import COLOURS, LANDMARKS
from vtbundle.editor.draft import Draft
from vtbundle.report.sheets import window
from vtbundle.series import Series

_LANDMARK = "#00b8a9"  # It shows on fat and on air.


class Layers:
    """The scan, the contours and their handles. `changed` is called after each redraw.

    Attributes:
        reach: How many neighbours on each side a dragged point pulls along.
    """

    def __init__(
        self, viewer: Any, series: Series, draft: Draft, changed: Callable[[], None]
    ) -> None:
        self.viewer, self.draft, self.reach, self._changed = viewer, draft, 0, changed
        self._drawing, self._side, scale = False, max(series.frame_shape), (series.pixel_aspect, 1)
        self.image = viewer.add_image(
            series.frames,
            name="scan",
            rgb=False,
            axis_labels=("frame", "y", "x"),
            scale=(1, *scale),
            contrast_limits=window(series.frames),
            gamma=0.75,
            interpolation2d="cubic",
        )
        self.lines = viewer.add_vectors(None, ndim=2, name="contours", scale=scale, opacity=1)
        self.lines.vector_style = "line"
        self.points = viewer.add_points(None, ndim=2, name="points", scale=scale, border_width=0)
        self.points.mode = "select"
        self.points.events.data.connect(self._edited)
        viewer.dims.events.current_step.connect(self.draw)

    def close(self) -> None:
        """Take the layers off the viewer."""
        self.viewer.dims.events.current_step.disconnect(self.draw)
        for layer in (self.points, self.lines, self.image):
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)

    @property
    def frame(self) -> int:
        """The frame in view."""
        return int(np.clip(round(self.viewer.dims.point[0]), 0, len(self.draft.confirmed) - 1))

    def go_to(self, frame: int) -> None:
        """Show a frame."""
        self.viewer.dims.set_point(0, frame)
        self.draw()

    def zoom_in(self) -> None:
        """Fill the window with the vocal tract."""
        self.viewer.reset_view()
        if len(places := self.points.data * self.points.scale) > 10:
            whole = np.ptp(self.image.extent.world[:, 1:], axis=0).max()
            self.viewer.camera.center = tuple((places.min(0) + places.max(0)) / 2)
            self.viewer.camera.zoom *= max(whole / (1.2 * np.ptp(places, axis=0).max()), 1)

    def draw(self, event: Any = None) -> None:
        """Show the draft's points in this frame."""
        handles, frame = self.draft.handles(self.frame), self.frame
        places = np.reshape([handle.xy[::-1] for handle in handles], (-1, 2))
        size = (np.ptp(places, axis=0).max() if len(places) > 10 else self._side / 2) / 110
        marks = [next((n for n, _ in h.slots if n in LANDMARKS), "") for h in handles]
        segments, colours = [np.empty((0, 2, 2))], []
        for name in (name for name in self.draft.lines if name in COLOURS):
            line = self.draft.lines[name][frame, :, ::-1]
            steps = np.stack([line[:-1], np.diff(line, axis=0)], 1)
            segments.append(steps[np.isfinite(steps).all((1, 2))])
            colours += [COLOURS[name]] * len(segments[-1])
        self._drawing = True
        try:
            self.lines.data, self.lines.edge_width = np.concatenate(segments), size / 3
            self.lines.edge_color = colours or "white"
            self.points.selected_data, self.points.data = set(), places
            if handles:
                self.points.size = [size * (1.5 if mark else 1) for mark in marks]
                self.points.face_color = [
                    _LANDMARK if mark else COLOURS[handle.slots[0][0]]
                    for mark, handle in zip(marks, handles, strict=True)
                ]
                self.points.text = {
                    "string": marks,
                    "size": 8,
                    "color": _LANDMARK,
                    "anchor": "lower_left",
                    "translation": [-size, size],
                }
        finally:
            self._drawing = False
        self._changed()

    def _edited(self, event: Any) -> None:
        """Take over what napari did to the points. One that it added belongs nowhere, and goes."""
        if self._drawing or event.action not in ("changed", "removed", "added"):
            return
        before = np.reshape([handle.xy for handle in self.draft.handles(self.frame)], (-1, 2))
        now = self.points.data[:, ::-1]
        if event.action == "removed":
            self.draft.remove(self.frame, list(event.data_indices))
        elif now.shape == before.shape and len(moved := np.flatnonzero((now != before).any(1))):
            self.draft.move(self.frame, {int(i): now[i] for i in moved}, self.reach)
        else:
            if now.shape != before.shape:
                self.draw()
            return
        self.draw()
