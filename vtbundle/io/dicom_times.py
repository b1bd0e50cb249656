"""Put DICOM frames in order of time, from whichever tags the scanner filled in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.valuerep import DT

_DAY = 86400.0


@dataclass(frozen=True)
class FrameHeader:
    """The header of one frame: its file's tags, beneath those of its functional groups."""

    dataset: Dataset
    index: int
    black: float = 0.0  # Of a negative image, the rescaled value that was read as 0.

    def get(self, keyword: str, group: str | None = None) -> Any:
        """Return a tag's value for this frame, or None if it is absent or empty."""
        own = self.dataset.get("PerFrameFunctionalGroupsSequence", [])[self.index : self.index + 1]
        shared = self.dataset.get("SharedFunctionalGroupsSequence", [])
        items = (
            [item for groups in (*own, *shared) for item in groups.get(group, [])] if group else []
        )
        values = (item.get(keyword) for item in (*items, self.dataset))
        return next((value for value in values if value not in (None, "")), None)

    @property
    def position(self) -> Any:
        """Where the centre of the frame's first pixel is in the patient, or None."""
        return self.get("ImagePositionPatient", "PlanePositionSequence")

    @property
    def axes(self) -> np.ndarray | None:
        """The directions (2, 3) of the frame's x and y in the patient, or None.

        Converters fill in an axial plane through the origin where they know none.
        """
        cosines = self.get("ImageOrientationPatient", "PlaneOrientationSequence")
        if not cosines or (list(cosines) == [1, 0, 0, 0, 1, 0] and self.position == [0, 0, 0]):
            return None
        return np.array(cosines, float).reshape(2, 3)

    @property
    def rescale(self) -> tuple[float, float]:
        """The slope and intercept that turn the frame's stored values into its brightness."""
        group = "PixelValueTransformationSequence"
        slope, intercept = (self.get(name, group) for name in ("RescaleSlope", "RescaleIntercept"))
        return float(slope or 1), float(intercept or 0)


def _seconds(date_time: Any) -> float | None:
    if date_time is None:
        return None
    moment: datetime = DT(str(date_time)).replace(tzinfo=None)
    return (moment - datetime(2000, 1, 1)).total_seconds()


def _from_ms(value: Any) -> float | None:
    return None if value is None else float(value) / 1000


def _acquired(frame: FrameHeader) -> float | None:
    if (time := frame.get("AcquisitionTime")) is None:
        return _seconds(frame.get("AcquisitionDateTime"))
    return _seconds(f"{frame.get('AcquisitionDate') or '20000101'}{str(time).replace(':', '')}")


def _cine(frame: FrameHeader) -> float | None:
    if (steps := frame.get("FrameTimeVector")) is not None:
        return _from_ms(np.ravel(steps)[: frame.index + 1].astype(float).sum())
    if (step := frame.get("FrameTime")) is not None:
        return _from_ms(frame.index * step)
    return frame.index / float(rate) if (rate := frame.get("CineRate")) else None


def _position(frame: FrameHeader) -> float | None:
    index = frame.get("TemporalPositionIndex", "FrameContentSequence")
    return frame.get("TemporalPositionIdentifier") if index is None else index


def _paced(frame: FrameHeader) -> float | None:
    position, step = _position(frame), frame.get("TemporalResolution")
    return _from_ms(position * step) if position is not None and step else None


_Clock = Callable[[FrameHeader], float | None]

# RepetitionTime is no frame period, and ContentTime is when a frame was reconstructed.
_CLOCKS: tuple[_Clock, ...] = (
    lambda frame: _seconds(frame.get("FrameAcquisitionDateTime", "FrameContentSequence")),
    lambda frame: _seconds(frame.get("FrameReferenceDateTime", "FrameContentSequence")),
    lambda frame: frame.get("TemporalPositionTimeOffset", "TemporalPositionSequence"),
    _acquired,
    lambda frame: _from_ms(frame.get("TriggerTime")),
    lambda frame: _from_ms(
        frame.get("NominalCardiacTriggerDelayTime", "CardiacSynchronizationSequence")
    ),
    _cine,
    _paced,
)
_DATED = (*_CLOCKS[:2], _acquired)
_COUNTERS: tuple[_Clock, ...] = (_position, lambda f: f.get("InstanceNumber"), lambda f: f.index)


def _read_clock(clock: _Clock, frames: Sequence[FrameHeader]) -> np.ndarray | None:
    try:
        values = np.array([clock(frame) for frame in frames], float)
    except ValueError:  # Anonymisers leave malformed dates behind.
        return None
    if np.isnan(values).any():
        return None
    if (
        clock is _acquired and _DAY / 2 < np.ptp(values) < _DAY
    ):  # Midnight passed, but not the date.
        values[values < values.max() - _DAY / 2] += _DAY
    return values


def _starts_again(values: np.ndarray) -> bool:
    """Whether a clock runs evenly but is set back now and then, as TriggerTime is."""
    steps = np.diff(values)
    rises = steps[steps > 0]
    return 0 < len(steps) - len(rises) <= len(rises) and rises.max() < 1.5 * np.median(rises)


def order_by_time(frames: Sequence[FrameHeader]) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the frames' order, and their times in that order if a clock tells them all apart."""
    position, instance, index = (_read_clock(counter, frames) for counter in _COUNTERS)
    series = _read_clock(lambda frame: frame.get("SeriesNumber"), frames)  # Of a sequence.
    counters = [values for values in (position, instance, series, index) if values is not None]
    counted, keys = np.lexsort(counters[::-1]), []
    # Scanners shuffle either count, but not both alike.
    if position is not None and instance is not None:
        agree = (np.diff(position[counted]) > 0).all() and (np.diff(instance[counted]) > 0).all()
        keys += [position] if agree else []
    for clock in _CLOCKS:
        values = _read_clock(clock, frames)
        if values is None or (clock not in _DATED and _starts_again(values[counted])):
            continue
        keys.append(values)
        # A fine clock may also start again unevenly. The coarser ones before it show that.
        order = np.lexsort(keys[::-1])
        if len(frames) > 1 and (np.diff(values[order]) > 0).all():
            return order, (values[order] - values.min()).round(6)
    return np.lexsort([*keys, *counters][::-1]), None
