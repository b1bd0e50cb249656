"""Find the frames that a video repeats in order to play a slow scan at a standard rate."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d

from vtbundle.series import Series

_SAMPLE = 60
_MAX_COPIES = 10  # Encoders refresh the picture every 12 frames or more, which is no new image.
_MIN_RUNS, _FEWEST_COPIES = 5, 3
_FAINT = 0.02  # A copy's change, as a share of the largest one nearby.
_PHASES = 240


def _changes(frames: np.ndarray) -> np.ndarray:
    """Return how much each frame differs from the one before."""
    step = max(1, min(frames.shape[1:]) // 48)
    parts = (frames[i : i + 257, ::step, ::step] for i in range(0, len(frames) - 1, 256))
    return np.concatenate(
        [(np.diff(p.astype(np.float32), axis=0) ** 2).mean((1, 2)) for p in parts]
    )


def _alike(lengths: np.ndarray) -> float:
    """Return the largest share of the lengths that differ by no more than one."""
    return float(np.convolve(np.bincount(lengths), [1, 1]).max() / len(lengths))


def _evenness(starts: np.ndarray) -> float:
    """Return how many runs, alone and added up, are of one length or the next, as a converter's."""
    runs = np.diff(starts)[1:]  # The first and the last may be cut.
    if len(runs) < _MIN_RUNS or (runs > 1).sum() < _FEWEST_COPIES or np.median(runs) > _MAX_COPIES:
        return 0.0
    if np.median(runs) == 1 and _alike(np.diff(np.flatnonzero(runs > 1))) < 0.8:
        return 0.0  # Copies come at even intervals, and a speaker's pauses do not.
    sums = np.convolve(runs, np.ones(min(8, len(runs) // 2), int), "valid")
    return (_alike(runs) + _alike(sums)) / 2


def _best_beat(shares: np.ndarray) -> np.ndarray:
    """Return whether each step brings a new image, at the steady rate that explains them best."""
    level = np.log(shares + 0.003)
    level, steps = level - level.mean(), np.arange(len(level))
    pitches = np.fft.rfftfreq(size := 16 * len(level))
    pitch = pitches[(np.abs(np.fft.rfft(level, size)) * (pitches >= 0.09)).argmax()]
    rates = np.outer([pitch, 1 - pitch], 1 / np.arange(1, 6)).ravel()  # It may be an overtone.
    rates = np.add.outer([rates, 1 - rates], np.arange(-4, 5) / size).ravel()
    best, beat = 0.0, np.ones(len(level), bool)
    for rate in (*1 / np.arange(2, _MAX_COPIES + 1), *rates[(rates >= 0.1) & (rates <= 0.9)]):
        # A step is new where its phase lies in a stretch as long as the rate. Each is tried.
        phases, width = ((steps * rate + 1e-9) % 1 * _PHASES).astype(int), round(rate * _PHASES)
        sums, counts = (
            np.convolve(np.tile(np.bincount(phases, own, _PHASES), 2), np.ones(width), "valid")
            for own in (level, None)
        )
        fits = sums / np.sqrt(counts * (len(level) - counts) + 1)
        if fits.max() > 1.02 * best:  # Whole numbers of copies come first, and win a tie.
            passed = np.floor(np.r_[-1, steps] * rate + 1e-9 - fits.argmax() / _PHASES)
            best, beat = fits.max(), np.diff(passed) > 0
    return beat


def _steady_starts(shares: np.ndarray) -> np.ndarray | None:
    """Return the first frame of each run of copies, if a steady rate accounts for all changes.

    That also finds a new image that is so like the last that compression drowns the difference.
    """
    if (shares < _FAINT).sum() < _FEWEST_COPIES:
        return None
    new = _best_beat(shares)
    for side in (-1, 1):  # A converter's rounding may put a change beside the beat.
        at = np.flatnonzero(new)
        at = at[(at + side >= 0) & (at + side < len(new))]
        at = at[~new[at + side] & (shares[at + side] > 10 * shares[at] + _FAINT)]
        new[at], new[at + side] = False, True
    new[0] &= shares[0] >= _FAINT or not new[1]  # Its change may lie before the clip.
    if new.sum() <= _MIN_RUNS or len(copies := shares[~new]) < _FEWEST_COPIES:
        return None
    is_clear = np.median(copies) < _FAINT and np.quantile(copies, 0.9) < np.median(shares[new]) / 5
    return np.r_[0, 1 + np.flatnonzero(new)] if is_clear else None


def _starts(frames: np.ndarray) -> np.ndarray | None:
    """Return the first frame of each run of copies, if the runs are even."""
    changes = _changes(frames)
    # Compression leaves copies slightly unlike, so a change counts only beside the larger ones.
    shares = changes / (maximum_filter1d(changes, _MAX_COPIES + 3, mode="nearest") + 1e-30)
    if (steady := _steady_starts(shares)) is not None:
        return steady
    limits = [
        limit
        for limit in (0.0, 0.01, 0.05, 0.2, 0.45)
        if (shares <= limit).any() and np.median(shares[shares <= limit]) < 0.01
    ]
    choices = [np.r_[0, 1 + np.flatnonzero(shares > limit)] for limit in limits]
    if not choices or _evenness(starts := max(choices, key=_evenness)) < 0.85:
        return None
    kept, least = starts[:2].tolist(), np.quantile(np.diff(starts), 0.15, method="lower")
    for start in starts[2:]:  # A key frame can stand out among its copies.
        kept += [start] if start - kept[-1] >= least else []
    return np.array(kept)


def new_frames(frames: np.ndarray) -> np.ndarray | None:
    """Return the frames that show a new image, or None if the clip does not repeat its frames."""
    if len(frames) <= _MIN_RUNS + 1:
        return None
    # Most clips repeat nothing, which two short stretches show.
    stretches = (frames[len(frames) * third // 3 :][:_SAMPLE] for third in (1, 2))
    if len(frames) > 3 * _SAMPLE and all(_starts(stretch) is None for stretch in stretches):
        return None
    if (starts := _starts(frames)) is None:
        return None
    # Where nothing moves, a new image looks like a copy. It still takes its time.
    runs = np.diff(starts, append=len(frames))
    usual = runs[runs <= np.median(runs) + 1].mean()
    counts = np.where(runs > np.median(runs) + 1, np.rint(runs / usual), 1).astype(int)
    parts = zip(starts, runs, counts, strict=True)
    return np.concatenate([start + np.arange(count) * run // count for start, run, count in parts])


def without_repeats(series: Series, new: np.ndarray) -> tuple[Series, np.ndarray]:
    """Return the series of the `new` frames alone, and which of them each frame shows."""
    time_s = None if series.time_s is None else series.time_s[new]
    shown = np.searchsorted(new, np.arange(len(series)), "right") - 1
    return replace(series, frames=series.frames[new], time_s=time_s, headers=()), shown


def of_pixels(series: Series, new: np.ndarray | None) -> dict[str, Any]:
    """Return what a tracing's provenance needs for right measures without the scan."""
    facts: dict[str, Any] = (
        {"pixel_aspect": series.pixel_aspect} if series.pixel_aspect != 1 else {}
    )
    return facts if new is None else facts | {"new_frames": new.tolist()}
