"""A tracing that is being corrected, with nothing of napari in it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vtbundle.anatomy import PARTS_OF
from vtbundle.contours.corrections import frames_to_review, merged, with_history
from vtbundle.contours.head_size import size_refusal, with_human_size
from vtbundle.errors import InputError
from vtbundle.io.options import pixel_size
from vtbundle.series import Spacing
from vtbundle.tracing import NAMED_GROUPS, Tracing

type Slot = tuple[str, int]  # A contour and one of its points, or a landmark and 0.


class Handle(NamedTuple):
    """A place that can be dragged, and the points that lie on it: a joint has several."""

    xy: np.ndarray
    slots: list[Slot]


class _Before(NamedTuple):
    frame: int
    rows: list[np.ndarray]


class Draft:
    """A tracing, changed frame by frame.

    Attributes:
        suggested: Frames to look at, beside the doubtful ones.
        unsaved: Whether anything has changed since this was last set to False.
    """

    def __init__(self, tracing: Tracing, person: str) -> None:
        self.person, self.unsaved = person, False
        self._take(tracing)

    def _take(self, tracing: Tracing) -> None:
        tracing = with_history(tracing)
        assert tracing.confirmed is not None and tracing.placed_by is not None
        groups = {g: {n: a.copy() for n, a in getattr(tracing, g).items()} for g in NAMED_GROUPS}
        self._tracing = replace(tracing, **groups)  # type: ignore[arg-type]
        self.confirmed, self.placed_by = tracing.confirmed.copy(), tracing.placed_by.astype(object)
        self.lines = self._tracing.lines
        self._rated = self._tracing.contour_confidence | self._tracing.confidence
        self._history: list[_Before] = []
        self.suggested = frames_to_review(tracing)

    @property
    def tracing(self) -> Tracing:
        """The tracing as it is now. A frame that a person confirmed is no longer doubtful."""
        doubts = {part: own & ~self.confirmed for part, own in self._tracing.doubts.items()}
        tracing = self._tracing.with_doubts(doubts) if doubts else self._tracing
        return replace(tracing, confirmed=self.confirmed.copy(), placed_by=self.placed_by)

    def doubted(self, frame: int) -> list[str]:
        """Return the parts that the model doubts, and nobody has corrected or confirmed."""
        return [] if self.confirmed[frame] else self._tracing.doubted(frame)

    def set_scale(self, spacing_mm: Spacing | None = None, fps: float | None = None) -> None:
        """Take a pixel size, unless no head has the size that it gives, or a frame rate."""
        tracing = self._tracing
        if spacing_mm is not None:
            size = pixel_size("The scan", spacing_mm, tracing.pixel_aspect)
            tracing = with_human_size(replace(tracing, spacing_mm=size), "The scan")
            if refusal := size_refusal(tracing):
                raise InputError(f"That is no person's size: {refusal}. Give the true size.")
        if fps is not None:
            tracing = replace(tracing, time_s=np.arange(tracing.frame_count) / fps)
        self._tracing = tracing  # It shares its arrays with the one before.
        self.unsaved |= spacing_mm is not None or fps is not None

    def handles(self, frame: int) -> list[Handle]:
        """Return a frame's handles."""
        found: dict[bytes, Handle] = {}
        for name, lines in self.lines.items():
            for index, xy in enumerate(lines[frame]):
                if np.isfinite(xy).all():
                    found.setdefault(xy.tobytes(), Handle(xy.copy(), [])).slots.append(
                        (name, index)
                    )
        return list(found.values())

    def _arrays(self) -> list[np.ndarray]:
        named = (*self.lines.values(), *self._rated.values(), *self._tracing.doubts.values())
        return [*named, self.confirmed, self.placed_by]

    def _remember(self, frame: int) -> None:
        self._history.append(_Before(frame, [array[[frame]] for array in self._arrays()]))
        self.unsaved = True

    def _place(self, frame: int, places: list[tuple[Handle, np.ndarray]]) -> None:
        self._remember(frame)
        for handle, xy in places:
            for name, index in handle.slots:
                self.lines[name][frame, index] = xy
                if name in self._rated:
                    self._rated[name][frame] = np.nan
                for part in PARTS_OF[name] if self._tracing.doubts else ():
                    self._tracing.doubts[part][frame] = False
        self.confirmed[frame], self.placed_by[frame] = False, f"person: {self.person}"

    def move(self, frame: int, targets: dict[int, np.ndarray], reach: int = 0) -> None:
        """Move handles, given by their numbers. One alone pulls `reach` neighbours on each side."""
        handles = self.handles(frame)
        places = [(handles[number], xy) for number, xy in targets.items()]
        if len(places) == 1:
            (dragged, xy), own = places[0], dict(places[0][0].slots)
            for handle in handles:
                steps = min((abs(i - own[n]) for n, i in handle.slots if n in own), default=0)
                if 0 < steps <= reach:
                    pull = (1 + np.cos(np.pi * steps / (reach + 1))) / 2
                    places.append((handle, handle.xy + pull * (xy - dragged.xy)))
        self._place(frame, places)

    def remove(self, frame: int, numbers: list[int]) -> None:
        """Mark handles' points as missing."""
        handles = self.handles(frame)
        self._place(frame, [(handles[number], np.full(2, np.nan)) for number in numbers])

    def copy_nearest(self, frame: int) -> None:
        """Give a frame the points of the nearest other one that is confirmed, or else traced."""
        others = np.arange(len(self.confirmed)) != frame
        for usable in (self.confirmed & others, self._tracing.traced & others):
            if len(frames := np.flatnonzero(usable)):
                source = frames[np.abs(frames - frame).argmin()]
                self._place(frame, [])
                for array in (*self.lines.values(), *self._rated.values()):
                    array[frame] = array[source] if array.ndim > 1 else np.nan
                for doubts in self._tracing.doubts.values():
                    doubts[frame] = doubts[source] and not self.confirmed[source]
                return

    def confirm(self, frame: int, confirmed: bool = True) -> None:
        """Say that a person vouches for all of a frame's points, or take that back."""
        if self.handles(frame) and self.confirmed[frame] != confirmed:
            self._remember(frame)
            self.confirmed[frame] = confirmed

    def undo(self) -> int | None:
        """Take back the last change, and return its frame."""
        if not self._history:
            return None
        before = self._history.pop()
        for array, row in zip(self._arrays(), before.rows, strict=True):
            array[[before.frame]] = row
        self.unsaved = True
        return before.frame

    def next_to_check(self, frame: int) -> int | None:
        """Return the next frame that is doubtful or suggested, and not confirmed, going round."""
        wanted = np.isin(np.arange(len(self.confirmed)), self.suggested)
        wanted |= self._tracing.doubt(*self.lines)
        frames = np.flatnonzero(wanted & ~self.confirmed)
        return (
            int(frames[np.searchsorted(frames, frame, "right") % len(frames)])
            if len(frames)
            else None
        )

    def trace_again(self, fresh: Tracing) -> None:
        """Take a new tracing in every frame that no person has touched."""
        own = self.tracing
        fresh = replace(fresh, spacing_mm=own.spacing_mm, time_s=own.time_s)
        self._take(merged(fresh, own, own.corrected))
        self.unsaved = True
