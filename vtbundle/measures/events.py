"""Closures and gestures, read off the course of a gap."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

CONSTRICTIONS = {
    "lips": "lip_aperture",
    "tongue_tip": "tongue_tip_degree",
    "tongue_body": "tongue_body_degree",
    "velopharyngeal_port": "velopharyngeal_gap",
}
_REOPENED_MM = 2.0  # A closure lasts until the gap has grown to this.
_GESTURE_MM = 3.0  # The least that a gap must narrow, and widen again.
_SPEED_SHARE = 0.2
_SMOOTHING_S = 0.012


class Event(NamedTuple):
    """A closure from its first to its last frame, or a gesture from onset to offset.

    Attributes:
        kind: "closure" or "gesture".
        narrowest: The frame of greatest constriction. For a closure, its middle.
        fastest: A gesture's frame of peak closing speed.
        speed: That speed, as a distance in each frame.
    """

    kind: str
    constriction: str
    start: int
    end: int
    narrowest: int
    fastest: int | None = None
    speed: float = np.nan


def runs(mask: np.ndarray) -> np.ndarray:
    """Return the start and the stop (N, 2) of each run of true values."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    return (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2)


def _closures(gap: np.ndarray, mm: float) -> Iterator[tuple[int, int, int]]:
    for start, stop in runs(gap < _REOPENED_MM * mm):
        if len(closed := start + np.flatnonzero(gap[start:stop] == 0)):
            yield closed[0], closed[-1], (closed[0] + closed[-1]) // 2


def _turns(gap: np.ndarray, swing: float) -> list[int]:
    """Return the frames at which a gap turns round by at least `swing`, from the first peak on."""
    turns, extreme, sign, values = [], 0, 1, gap.tolist()
    for frame, value in enumerate(values):
        change = sign * (value - values[extreme])
        if change > 0:
            extreme = frame
        elif change <= -swing:
            turns.append(extreme)
            extreme, sign = frame, -sign
    return [*turns, extreme]


def _movement(speed: np.ndarray) -> tuple[int, int, int]:
    """Return where the fastest movement in a stretch begins, peaks and ends."""
    speed = np.maximum(speed, 0)
    peak, slowest = int(speed.argmax()), speed.min()
    fast = runs(speed >= slowest + _SPEED_SHARE * (speed[peak] - slowest))
    start, stop = next(run for run in fast if run[1] > peak)
    return start, peak, stop - 1


def _gestures(gap: np.ndarray, mm: float, sigma: float) -> Iterator[tuple]:
    for start, stop in runs(np.isfinite(gap)):
        smooth = gaussian_filter1d(gap[start:stop].astype(float), sigma, mode="nearest")
        turns = _turns(smooth, _GESTURE_MM * mm)
        velocity = np.gradient(smooth) if len(turns) > 2 else smooth
        for before, valley, after in zip(turns[::2], turns[1::2], turns[2::2], strict=False):
            onset, fastest, _ = (before + i for i in _movement(-velocity[before : valley + 1]))
            offset = valley + _movement(velocity[valley : after + 1])[2]
            own = gap[start + fastest : start + offset + 1]
            least = np.flatnonzero(own == own.min())
            frames = (onset, offset, fastest + least[(len(least) - 1) // 2], fastest)
            yield *(start + frame for frame in frames), -velocity[fastest]


def find_events(gaps: Mapping[str, np.ndarray], period_s: float | None, mm: float) -> list[Event]:
    """Return all closures and gestures in order of their start.

    Args:
        gaps: Each measure in `CONSTRICTIONS`, over the frames.
        period_s: Time from frame to frame, if known.
        mm: One mm in the unit of the gaps.
    """
    events, sigma = [], _SMOOTHING_S / period_s if period_s else 0.1
    for name, measure in CONSTRICTIONS.items():
        events += [Event("closure", name, *found) for found in _closures(gaps[measure], mm)]
        events += [Event("gesture", name, *found) for found in _gestures(gaps[measure], mm, sigma)]
    return sorted(events, key=lambda event: event.start)


def events_among_repeats(
    gaps: Mapping[str, np.ndarray], period_s: float | None, mm: float, new: np.ndarray
) -> list[Event]:
    """Return the events of a video that shows an image again until the next of the `new` frames."""
    copies = np.ptp(new[1:]) / (len(new) - 2)
    own = {name: gaps[name][new] for name in CONSTRICTIONS.values()}
    last = np.r_[new[1:], len(gaps["lip_aperture"])] - 1
    return [
        event._replace(
            start=new[event.start],
            end=(last if event.kind == "closure" else new)[event.end],
            narrowest=new[event.narrowest],
            fastest=None if event.fastest is None else new[event.fastest],
            speed=event.speed / copies,
        )
        for event in find_events(own, period_s and period_s * copies, mm)
    ]
