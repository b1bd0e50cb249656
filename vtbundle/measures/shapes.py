"""A tracing's geometry in the form that the measures share: complex numbers of mm, or of pixels."""

from functools import cached_property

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


class Shapes:
    """Contours and landmarks of all frames. Whatever the tracing lacks is NaN.

    Attributes:
        unit: "mm", or "px" if the pixel size is unknown.
    """

    def __init__(self, tracing: Tracing) -> None:
        self.tracing, self.unit = tracing, "mm" if tracing.spacing_mm else "px"
        self._scale = np.array(tracing.spacing_mm or (1, 1), np.float32)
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
        poses = (fit_pose(self._ours[known.argmax()], mirrored=m) for m in (False, True))
        return float(max(1 / pixel_mm(pose).mean() for pose in poses))

    @cached_property
    def lower_wall(self) -> np.ndarray:
        """The pharynx from the level of the velum's tip downwards."""
        wall, tip, velum = self.drawn("pharynx"), self.landmark("VT"), self.drawn("velum")
        # Many scans cut off the lowest quarter of the wall.
        last = np.maximum(np.isfinite(wall).sum(1, keepdims=True), wall.shape[1] * 3 // 4) - 1
        wall = np.take_along_axis(wall, np.minimum(np.arange(wall.shape[1]), last), 1)
        reach = np.abs(velum - (velum[:, :1] + velum[:, -1:]) / 2)
        tip = np.where(
            np.isnan(tip), np.take_along_axis(velum, reach.argmax(1)[:, None], 1)[:, 0], tip
        )
        up = (wall[:, wall.shape[1] // 4] - wall[:, -1])[:, None].conj()
        depth = np.maximum.accumulate(-(wall * up).real, axis=1)
        return between(
            wall, index_at(depth, -(tip[:, None] * up).real), np.array(wall.shape[1] - 1)
        )

    @cached_property
    def outer_wall(self) -> np.ndarray:
        """The wall (F, N) that the tongue faces: palate, velum to VT, and pharynx below it."""
        velum = self.ours("velum")[:, 1 : ANCHORS["velum"]["VT"] + 1]
        return np.hstack([self.ours("palate"), velum, self.lower_wall])
