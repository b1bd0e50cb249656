"""`Series`: the frames of one scan, as every reader returns them."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vtbundle.errors import InputError

type Spacing = float | tuple[float, float]

SOUND_RATE = 22050
MIN_SIDE = 16
MAX_SIDE = 8192
MAX_FRAMES = 500_000
MAX_PIXELS = 2**32


def check_size(name: str, frames: int, rows: int, columns: int) -> None:
    """Refuse a scan that is too small to show a head, or too large to be a real one."""
    if frames < 1:
        raise InputError(f"{name} holds no frames. Export the scan again.")
    if min(rows, columns) < MIN_SIDE or max(rows, columns) > MAX_SIDE:
        raise InputError(
            f"{name} has frames of {columns}x{rows} pixels. "
            f"Give a scan with {MIN_SIDE} to {MAX_SIDE} pixels a side."
        )
    if frames > MAX_FRAMES:
        raise InputError(f"{name} holds over {MAX_FRAMES:,} frames. Split it into shorter clips.")
    if frames * rows * columns > MAX_PIXELS:
        raise InputError(f"{name} holds over {MAX_PIXELS:,} pixels. Split it into shorter clips.")


def as_spacing(name: str, spacing: Spacing | None) -> tuple[float, float] | None:
    """Return a pixel size as (x, y), given one number for both or the pair."""
    if spacing is None:
        return None
    sizes = np.ravel(spacing)
    if (
        len(sizes) not in (1, 2)
        or sizes.dtype.kind not in "uif"
        or not (np.isfinite(sizes) & (sizes > 0)).all()
    ):
        raise InputError(f"{name}: the pixel size must be one or two positive numbers of mm.")
    return float(sizes[0]), float(sizes[-1])


def as_times(name: str, times: np.ndarray | None, frames: int) -> np.ndarray | None:
    """Return frame times as floats, having checked that there is one for each frame."""
    if times is None:
        return None
    times = np.asarray(times, float)
    if times.shape != (frames,) or not np.isfinite(times).all():
        raise InputError(f"{name}: time_s must hold one finite time for each of {frames} frames.")
    return times


def plane_of(axes: np.ndarray) -> str:
    """Name the plane of a frame whose x and y run along `axes` (2, 3), in LPS coordinates."""
    return ("sagittal", "coronal", "axial")[np.abs(np.cross(*axes)).argmax()]


class Slice(NamedTuple):
    """Which slice of a volume a series shows, counted from 0.

    In a NIfTI file they count along `axis`, and in a DICOM series from the patient's right.
    """

    number: int
    of: int
    axis: int | None = None

    def __str__(self) -> str:
        way = "from the patient's right" if self.axis is None else f"along axis {self.axis}"
        return f"slice {self.number} of 0 to {self.of - 1}, {way}"


@dataclass(frozen=True, eq=False)
class Series:
    """A still or a clip, valid once built.

    Attributes:
        frames: Brightness, (frames, rows, columns), in any real type and unit.
        spacing_mm: Pixel size along (x, y) = (columns, rows), or None if unknown.
        time_s: Seconds from the first frame to each frame, or None if unknown.
        name: What messages and reports call the scan. Never taken from a header.
        pixel_aspect: Height of a pixel over its width. It follows `spacing_mm` if that is known.
        slice: The slice that was taken, if the scan is a volume.
        to_patient: Maps (x, y, frame, 1) to mm in the patient's LPS coordinates, (3, 4), if a
            header does. Frames have a place only in a NIfTI file that stacks them as slices.
        sound: 16-bit mono samples at `SOUND_RATE` from the first frame on, if there are any.
        headers: Each frame's DICOM header, for results that refer to it. These name the patient.
        presumed: Which of "spacing_mm" and "time_s" may be a writer's default or a playback speed.
    """

    frames: np.ndarray
    spacing_mm: tuple[float, float] | None = None
    time_s: np.ndarray | None = None
    name: str = "array"
    pixel_aspect: float = 1.0
    slice: Slice | None = None
    to_patient: np.ndarray | None = None
    sound: np.ndarray | None = None
    headers: tuple[Any, ...] = field(default=(), repr=False)
    presumed: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        frames = np.asarray(self.frames)
        if frames.dtype.kind == "c":
            raise InputError(
                f"{self.name} holds complex values, as k-space does. "
                "Reconstruct it and give the magnitude images."
            )
        if frames.dtype.kind not in "uif" or frames.ndim not in (2, 3):
            raise InputError(
                f"{self.name} holds {frames.dtype.name} values of shape {frames.shape}. "
                "Give numbers as (rows, columns) or (frames, rows, columns)."
            )
        frames = frames[None] if frames.ndim == 2 else frames
        check_size(self.name, *frames.shape)
        spacing = as_spacing(self.name, self.spacing_mm)
        object.__setattr__(self, "frames", frames)
        object.__setattr__(self, "spacing_mm", spacing)
        object.__setattr__(self, "time_s", as_times(self.name, self.time_s, len(frames)))
        if (placed := self.to_patient) is not None:
            spans_a_plane = np.isfinite(placed).all() and np.cross(*placed[:, :2].T).any()
            object.__setattr__(self, "to_patient", placed if spans_a_plane else None)
        if spacing:
            object.__setattr__(self, "pixel_aspect", spacing[1] / spacing[0])

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def frame_shape(self) -> tuple[int, int]:
        """(rows, columns) of a frame."""
        return self.frames.shape[1], self.frames.shape[2]

    @property
    def orientation(self) -> np.ndarray | None:
        """Where the header puts the head's back and its underside, if the frames are sagittal.

        The two are the columns of a (2, 2) array, as unit vectors (x, y) in the frame.
        """
        if self.to_patient is None or plane_of(axes := self.to_patient[:, :2].T) != "sagittal":
            return None
        left, _, right = np.linalg.svd(
            axes[:, 1:] * (1, -1) / np.linalg.norm(axes, axis=1)[:, None]
        )
        return left @ right

    @property
    def blank(self) -> np.ndarray:
        """Whether each frame shows nothing: all of its pixels are equal, or NaN."""
        return ~(np.fmax.reduce(self.frames, (1, 2)) > np.fmin.reduce(self.frames, (1, 2)))

    @property
    def digest(self) -> str:
        """The SHA-256 of the frames, by which a result tells which scan it is of."""
        pixels = hashlib.sha256()
        for frame in self.frames:
            pixels.update(frame.tobytes())
        return pixels.hexdigest()
