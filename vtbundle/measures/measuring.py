"""Work out every measure of a tracing."""

import math
from dataclasses import dataclass

import numpy as np

from vtbundle.errors import InputError
from vtbundle.measures.doubts import doubts_in
from vtbundle.measures.events import CONSTRICTIONS, Event, events_among_repeats, find_events
from vtbundle.measures.gaps import approaches, locations
from vtbundle.measures.head import Head, fit_head, lengths, lines
from vtbundle.measures.shapes import Shapes
from vtbundle.measures.tract import Tract, area, trace_tract, walls
from vtbundle.tracing import Tracing

CIRCLE = (math.pi, 2.0)
_CLOSING = ("lip_aperture", "tongue_tip_degree", "tongue_body_degree")


@dataclass(frozen=True, eq=False)
class Measures:
    """All that is measured on a tracing, in `shapes.unit`.

    Attributes:
        values: Each measure's value in each frame, by its name without a unit.
        doubts: Whether each of those values is in doubt.
        lines: For those that can be drawn, the line (F, N) whose length is the value.
        area: The estimated area function, (F, stations).
        period_s: The usual time from frame to frame, if known.
    """

    shapes: Shapes
    head: Head
    values: dict[str, np.ndarray]
    doubts: dict[str, np.ndarray]
    lines: dict[str, np.ndarray]
    tract: Tract
    area: np.ndarray
    events: list[Event]
    period_s: float | None

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The values under names that end in their unit."""
        units = {"vp_ratio": "", "head_pitch": "_deg"}
        return {n + units.get(n, f"_{self.shapes.unit}"): v for n, v in self.values.items()}

    def is_doubtful(self, event: Event) -> bool:
        """Whether an event's own gap is in doubt in any of its frames."""
        doubts = self.doubts[CONSTRICTIONS[event.constriction]]
        return bool(doubts[event.start : event.end + 1].any())


def check_area_model(model: tuple[float, float]) -> None:
    """Refuse anything but alpha and beta for `alpha * (width / 2) ** beta`."""
    numbers = np.array(model)
    if (
        numbers.shape != (2,)
        or numbers.dtype.kind not in "if"
        or not ((numbers > 0) & (numbers < 99)).all()
    ):
        raise InputError("The area model must be two positive numbers, alpha and beta.")


def measure(tracing: Tracing, area_model: tuple[float, float] = CIRCLE) -> Measures:
    """Return the measures of every frame."""
    shapes = Shapes(tracing)
    pairs, head = approaches(shapes), fit_head(shapes)
    drawn = lines(shapes, head)
    tract = trace_tract(*walls(shapes), [pairs[name] for name in _CLOSING])
    values = {name: pair.gap for name, pair in pairs.items()}
    values |= locations(shapes, pairs) | lengths(drawn, head)
    values["vp_ratio"] = values["velar_length"] / values["pharyngeal_depth"]
    values["tract_length"] = tract.distance[:, -1]
    usual = np.nansum(head.back)
    nod = np.angle(head.back * usual.conj(), deg=True)
    values["head_pitch"] = -nod * (head.up * head.back.conj()).imag
    drawn = {name: np.c_[pair.first, pair.second] for name, pair in pairs.items()} | drawn
    steps = np.diff([] if tracing.time_s is None else tracing.time_s)
    period_s = float(np.median(steps)) if len(steps) and np.median(steps) > 0 else None
    if (new := tracing.provenance.get("new_frames")) and new[-1] < tracing.frame_count:
        events = events_among_repeats(values, period_s, shapes.mm, np.array(new))
    else:
        events = find_events(values, period_s, shapes.mm)
    doubts = doubts_in(tracing, values, pairs["tongue_tip_degree"])
    return Measures(
        shapes, head, values, doubts, drawn, tract, area(tract.width, *area_model), events, period_s
    )
