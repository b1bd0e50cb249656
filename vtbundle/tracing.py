"""`Tracing`: contours and landmarks over the frames of one scan, as a result or as a label."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vtbundle.anatomy import ARTICULATORS, FULL_LAYOUT, LANDMARKS, Layout
from vtbundle.errors import InputError
from vtbundle.geometry import mean_of_known
from vtbundle.series import Series, as_spacing, as_times

NAMED_GROUPS = ("contours", "landmarks", "confidence", "contour_confidence")
BY_FRAME = {"doubtful": False, "confirmed": False, "placed_by": ""}  # As in an empty frame.


def _checked(
    kind: str, arrays: Mapping[str, np.ndarray], names: tuple[str, ...], shape: tuple[int, ...]
) -> dict[str, np.ndarray]:
    """Return the arrays in anatomical order as float32. Any second size matches -1."""
    if unknown := sorted(set(arrays) - set(names)):
        raise InputError(f"Unknown {kind} {unknown[0]!r}. Use one of {', '.join(names)}.")
    result = {name: np.asarray(arrays[name], np.float32) for name in names if name in arrays}
    for name, array in result.items():
        if shape not in (array.shape, (*array.shape[:1], -1, *array.shape[2:])):
            wanted = str(shape).replace("-1", "points")
            raise InputError(f"The {kind} {name} has shape {array.shape}. It must be {wanted}.")
        if np.count_nonzero(np.isinf(array)):
            raise InputError(f"The {kind} {name} holds infinity. Mark what is missing with NaN.")
    return result


def _by_frame(name: str, values: np.ndarray | None, frames: int) -> np.ndarray | None:
    if values is not None and np.shape(values) != (frames,):
        raise InputError(f"{name} has shape {np.shape(values)}. It must be ({frames},).")
    return None if values is None else np.asarray(values, type(BY_FRAME[name]))


@dataclass(frozen=True, eq=False, kw_only=True)
class Tracing:
    """Points on one scan, valid once built. Any articulator, landmark or frame may be missing.

    A point is (x, y) = (column, row) in pixels of the frame as stored, and (0, 0) is the centre of
    the top-left pixel. What is missing is NaN.

    Attributes:
        frame_count: Number of frames in the scan.
        frame_shape: (rows, columns) of a frame.
        contours: For each articulator, (frames, points, 2).
        landmarks: For each landmark, (frames, 2).
        confidence: For each landmark that a model placed, (frames,) from 0 to 1.
        contour_confidence: The same for each contour.
        doubtful: Whether the model doubts each frame, (frames,), or None if none has judged.
        confirmed: Whether a person vouches for each frame. If given, only those are labels.
        placed_by: Who or what placed each frame's points, such as "person: anna". If None, the
            provenance says.
        spacing_mm: Pixel size along (x, y), or None if unknown.
        time_s: Seconds from the first frame to each frame, or None if unknown.
        provenance: Who or what made it, as plain JSON values.
    """

    frame_count: int
    frame_shape: tuple[int, int]
    contours: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    landmarks: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    confidence: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    contour_confidence: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    doubtful: np.ndarray | None = field(default=None, repr=False)
    confirmed: np.ndarray | None = field(default=None, repr=False)
    placed_by: np.ndarray | None = field(default=None, repr=False)
    spacing_mm: tuple[float, float] | None = None
    time_s: np.ndarray | None = field(default=None, repr=False)
    provenance: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        frames, (rows, columns) = int(self.frame_count), self.frame_shape
        checked = {
            "frame_count": frames,
            "frame_shape": (int(rows), int(columns)),
            "contours": _checked("articulator", self.contours, ARTICULATORS, (frames, -1, 2)),
            "landmarks": _checked("landmark", self.landmarks, LANDMARKS, (frames, 2)),
            "confidence": _checked("confidence of", self.confidence, LANDMARKS, (frames,)),
            "contour_confidence": _checked(
                "confidence of", self.contour_confidence, ARTICULATORS, (frames,)
            ),
            **{name: _by_frame(name, getattr(self, name), frames) for name in BY_FRAME},
            "spacing_mm": as_spacing("tracing", self.spacing_mm),
            "time_s": as_times("tracing", self.time_s, frames),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_points(
        cls,
        series: Series,
        points: np.ndarray,
        *,
        confidence: np.ndarray | None = None,
        provenance: dict[str, Any] | None = None,
        layout: Layout = FULL_LAYOUT,
    ) -> Tracing:
        """Name a model's points (frames, points, 2) on `series`."""
        rated: dict[str, Any] = {}
        if confidence is not None:
            rated["confidence"] = {n: confidence[:, i].copy() for n, i in layout.landmarks.items()}
            rated["contour_confidence"] = {
                name: mean_of_known(confidence[:, index], 1)[:, 0]
                for name, index in layout.contours.items()
            }
        return cls(
            frame_count=len(series),
            frame_shape=series.frame_shape,
            contours={name: points[:, index] for name, index in layout.contours.items()},
            landmarks={name: points[:, index].copy() for name, index in layout.landmarks.items()},
            **rated,
            spacing_mm=series.spacing_mm,
            time_s=series.time_s,
            provenance=provenance or {},
        )

    def _mapped(self, change: Callable[[np.ndarray, Any], np.ndarray], **fields: Any) -> Tracing:
        """Change every array over the frames, given the value that stands for an empty frame."""
        parts: dict[str, Any] = {
            group: {name: change(array, np.nan) for name, array in getattr(self, group).items()}
            for group in NAMED_GROUPS
        }
        for name, empty in BY_FRAME.items():
            parts[name] = None if (own := getattr(self, name)) is None else change(own, empty)
        return replace(self, **parts, **fields)

    def of_frame(self, frame: int) -> Tracing:
        """Return the tracing of one frame, as of a still."""
        return self._mapped(lambda array, _: array[[frame]], frame_count=1, time_s=None)

    def only(self, frames: Sequence[int] | np.ndarray) -> Tracing:
        """Return the tracing with every other frame empty."""
        kept = np.isin(np.arange(self.frame_count), frames)
        return self._mapped(lambda array, empty: np.where(kept, array.T, empty).T)

    def with_frame_count(self, count: int) -> Tracing:
        """Return the tracing with empty frames added at its end, and without times."""

        def padded(array: np.ndarray, empty: Any) -> np.ndarray:
            return np.concatenate([array, np.full((count - len(array), *array.shape[1:]), empty)])

        return self._mapped(padded, frame_count=count, time_s=None)

    @property
    def lines(self) -> dict[str, np.ndarray]:
        """The contours, and each landmark as a line of one point. They share this one's memory."""
        return self.contours | {name: xy[:, None] for name, xy in self.landmarks.items()}

    @property
    def labels(self) -> Tracing:
        """The frames to learn from or score against: the confirmed ones, if it tells them apart."""
        return self if self.confirmed is None else self.only(np.flatnonzero(self.confirmed))

    @property
    def corrected(self) -> np.ndarray:
        """Whether each frame holds what no model could make again."""
        if self.placed_by is None:
            by_model = np.full(self.frame_count, self.provenance.get("origin") == "model")
            own = self.traced & ~by_model
        else:
            own = (self.placed_by != "") & ~np.char.startswith(self.placed_by, "model")
        return own if self.confirmed is None else own | self.confirmed

    @property
    def flagged(self) -> np.ndarray:
        """Whether each frame is known to be doubtful."""
        return np.zeros(self.frame_count, bool) if self.doubtful is None else self.doubtful

    @property
    def own_points(self) -> bool:
        """Whether the contours are another lab's: in any direction and extent, padded with NaN."""
        return bool(self.provenance.get("own_points"))

    @property
    def traced(self) -> np.ndarray:
        """Whether each frame has any point."""
        traced = np.zeros(self.frame_count, bool)
        for points in (*self.contours.values(), *self.landmarks.values()):
            traced |= np.isfinite(points).reshape(self.frame_count, -1).any(1)
            if traced.all():
                break
        return traced
