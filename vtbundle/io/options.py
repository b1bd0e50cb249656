"""Weigh a pixel size and a frame rate that the user gives against what a scan's file records."""

import logging
from dataclasses import replace

import numpy as np

from vtbundle.errors import InputError
from vtbundle.io.repeats import new_frames
from vtbundle.series import Series, Spacing, as_spacing

MAX_FPS = 150  # Converters write the repetition time, of 2 to 6 ms, where the frame period belongs.
_AGREEMENT = 0.005
_log = logging.getLogger(__name__)


def _rate(series: Series) -> float | None:
    steps = np.diff([] if series.time_s is None else series.time_s)
    usual = steps[steps <= 2 * np.median(steps)].mean() if len(steps) else 0
    return 1 / float(usual) if usual > 0 else None


def _in_mm(spacing: tuple[float, float]) -> str:
    return "x".join(f"{side:.4g}" for side in dict.fromkeys(spacing)) + " mm"


def _takes_given(series: Series, field: str, own: str, given: str, agree: bool, keep: bool) -> bool:
    """Return whether a given value replaces the file's own, and say so unless the two agree."""
    if keep and field not in series.presumed:
        if not agree:
            _log.warning(
                "note: %s keeps the %s of its header. For %s, trace it alone or add "
                "--replace-headers.",
                *(series.name, own, given),
            )
        return False
    if not agree:
        _log.warning("note: %s: %s replaces the %s of its header.", series.name, given, own)
    return True


def pixel_size(name: str, spacing_mm: Spacing, aspect: float) -> tuple[float, float]:
    """Return a given size as (x, y). One number cannot describe pixels that are not square."""
    spacing = as_spacing(name, spacing_mm)
    assert spacing
    if np.size(spacing_mm) == 1 and abs(aspect - 1) > 0.01:
        size = spacing[0]
        raise InputError(
            f"{name} has pixels that are not square, so one size is not enough. Give width x "
            f"height: --spacing-mm {size:.4g}x{size * aspect:.4g} if {size:.4g} is the width, or "
            f"{size / aspect:.4g}x{size:.4g} if it is the height."
        )
    return spacing


def with_spacing(series: Series, spacing_mm: Spacing, keep_header: bool) -> Series:
    """Return the series with a given pixel size or, with `keep_header`, that of its header."""
    given = as_spacing(series.name, spacing_mm)
    assert given
    if not (keep_header and series.spacing_mm):
        given = pixel_size(series.name, spacing_mm, series.pixel_aspect)
    if own := series.spacing_mm:
        agree = np.allclose(own, given, rtol=_AGREEMENT)
        if not _takes_given(series, "spacing_mm", _in_mm(own), _in_mm(given), agree, keep_header):
            return series
    elif series.pixel_aspect != 1 and abs(given[1] / given[0] / series.pixel_aspect - 1) > 0.01:
        _log.warning(
            "note: %s: %s replaces the pixel shape of its header.", series.name, _in_mm(given)
        )
    return replace(series, spacing_mm=given)


def with_rate(series: Series, fps: float, keep_header: bool) -> Series:
    """Return the series with a given frame rate or, with `keep_header`, the times of its header."""
    if not 0 < (fps := float(fps)) < np.inf:
        raise InputError(f"{series.name}: the frame rate must be a positive number.")
    if (own := _rate(series)) and own <= MAX_FPS:
        words = f"{own:.5g} frames/s", f"{fps:.5g} frames/s"
        # The rate that people know of a video that repeats its frames is the scanner's.
        if fps < 0.95 * own and (new := new_frames(series.frames)) is not None:
            fps *= np.ptp(new[1:]) / (len(new) - 2)
        if not _takes_given(series, "time_s", *words, abs(fps / own - 1) < _AGREEMENT, keep_header):
            return series
    time_s = np.arange(len(series)) / fps
    in_step = series.time_s is not None and np.abs(series.time_s - time_s).max() < 0.1
    return replace(series, time_s=time_s, sound=series.sound if in_step else None)


def without_impossible_rate(series: Series) -> Series:
    """Return a file's series without its times, if they are too close for a speech scan.

    Sound that runs as long as the frames vouches for them.
    """
    if (rate := _rate(series)) is None or rate <= MAX_FPS or series.sound is not None:
        return series
    _log.warning(
        "note: %s says %.0f frames/s, which is likely its repetition time, so its times are "
        "unknown. Give the frame rate with --fps.",
        *(series.name, rate),
    )
    return replace(series, time_s=None)
