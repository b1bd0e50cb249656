"""A tracing's geometry in the form that the measures share: complex numbers of mm, or of pixels."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from vtbundle.anatomy import ANCHORS, CONTOUR_INDEX, CONTOUR_POINTS
from vtbundle.contours.conform import conform
from vtbundle.contours.foreign import spans, without_padding
from vtbundle.contours.pose import fit_pose, pixel_mm
from vtbundle.contours.proximity import along_index, as_complex, as_xy, index_at
from vtbundle.tracing import Tracing


def between(lines: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Cut lines (F, N) to fractional indices (F, 1). Points outside collapse onto the cut."""
    return along_index(lines, np.minimum(np.maximum(np.arange(lines.shape[1]), first), last))


class Seen(NamedTuple):
    """The stretch of lines that is in view.

    Attributes:
        lines: (F, N). The points beyond it collapse onto its ends.
        cuts: (F, 2). Each end at which the line goes on unseen, or else NaN.
    """

    lines: np.ndarray
    cuts: np.ndarray


def seen(lines: np.ndarray, first: int, last: int) -> Seen:
    """Return the unbroken stretch around points `first` to `last`, or NaN if one is missing."""
    missing, index = np.isnan(lines), np.arange(lines.shape[1])
    if not missing.any():
        return Seen(lines, np.full((len(lines), 2), np.nan, lines.dtype))
    start = np.where(missing & (index < first), index + 1, 0).max(1, keepdims=True)
    end = np.where(missing & (index > last), index - 1, index[-1]).min(1, keepdims=True)
    lines = np.take_along_axis(lines, np.minimum(np.maximum(index, start), end), 1)
    lines[np.isnan(lines).any(1)] = np.nan
    return Seen(lines, np.where(np.c_[start > 0, end < index[-1]], lines[:, [0, -1]], np.nan))


def at_cut(points: np.ndarray, *stretches: Seen) -> np.ndarray:
    """Return whether points (F,) lie where a line goes out of view."""
    cuts = np.hstack([stretch.cuts for stretch in stretches])
    return (np.abs(cuts - points[:, None]) < 1e-3).any(1)


class Shapes:
    """Contours and landmarks of all frames. Whatever the tracing lacks is NaN.

    Attributes:
        unit: "mm", or "px" if the pixel size is unknown.
    """

    def __init__(self, tracing: Tracing) -> None:
        self.tracing, self.unit = tracing, "mm" if tracing.spacing_mm else "px"
        self._scale = np.array(tracing.spacing_mm or (1, tracing.pixel_aspect), np.float32)
        self._ours = conform(tracing)
        self.points = as_complex(self._ours * self._scale)

    def in_units(self, pixels: np.ndarray) -> np.ndarray:
        """Return points (..., 2) in pixels as complex numbers."""
        return as_complex(pixels * self._scale)

    def in_pixels(self, points: np.ndarray) -> np.ndarray:
        """Return complex numbers as points (..., 2) in pixels."""
        return as_xy(points) / self._scale

    def landmark(self, name: str) -> np.ndarray:
        """Return a landmark (F,), only where the tracing itself has it."""
        missing = np.full((self.tracing.frame_count, 2), np.nan, np.float32)
        return self.in_units(self.tracing.landmarks.get(name, missing))

    def ours(self, name: str) -> np.ndarray:
        """Return a contour with our points, so that an index means a place on the articulator."""
        return self.points[:, CONTOUR_INDEX[name]]

    def drawn(self, name: str) -> np.ndarray:
        """Return a contour (F, N) with the tracing's own points, in our direction."""
        missing = np.full((self.tracing.frame_count, 2), np.nan, np.complex64)
        return self._drawn.get(name, missing)

    @cached_property
    def _drawn(self) -> dict[str, np.ndarray]:
        if self.tracing.own_points:
            contours = {name: span.lines for name, span in spans(self.tracing).items()}
        else:
            contours = {
                name: lines if lines.shape[1] == CONTOUR_POINTS[name] else without_padding(lines)
                for name, lines in self.tracing.contours.items()
                if lines.shape[1] > 1
            }
        return {name: self.in_units(lines) for name, lines in contours.items()}

    @cached_property
    def mm(self) -> float:
        """One mm in `unit`. Without a pixel size, the head is taken to be of average size."""
        known = np.isfinite(self.points).sum(1)
        if self.unit == "mm" or known.max() < 10:
            return 1.0
        poses = (
            fit_pose(self._ours[known.argmax()] * self._scale, mirrored=m) for m in (False, True)
        )
        return float(max(1 / pixel_mm(pose).mean() for pose in poses))

    @cached_property
    def roof(self) -> np.ndarray:
        """The palate, and the velum as far as VT."""
        velum = self.ours("velum")[:, 1 : ANCHORS["velum"]["VT"] + 1]
        return np.hstack([self.ours("palate"), velum])

    @cached_property
    def lower_wall(self) -> Seen:
        """The pharynx from the level of the velum's tip downwards, as far as it is in view."""
        wall, cuts = seen(self.drawn("pharynx"), 6, 8)
        tip, velum, count = self.landmark("VT"), self.drawn("velum"), wall.shape[1]
        reach = np.abs(velum - (velum[:, :1] + velum[:, -1:]) / 2)
        furthest = np.take_along_axis(velum, reach.argmax(1)[:, None], 1)[:, 0]
        tip = np.where(np.isnan(tip), furthest + 0 * reach.sum(1), tip)
        # Many scans cut off the lowest third of the wall, so that has no say in its direction.
        up = (wall[:, count // 4] - wall[:, count * 2 // 3])[:, None].conj()
        depth = np.maximum.accumulate(-(wall * up).real, axis=1)
        level = index_at(depth, -(tip[:, None] * up).real)
        return Seen(between(wall, level, np.array(count - 1)), cuts)
