"""`Tracing`: contours and landmarks over the frames of one scan, as a result or as a label."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vtbundle.anatomy import ARTICULATORS, FULL_LAYOUT, LANDMARKS, PARTS, PARTS_OF, Layout
from vtbundle.errors import InputError
from vtbundle.geometry import mean_of_known
from vtbundle.series import Series, as_spacing, as_times

# The fields that run over the frames, each with what it holds in an empty frame.
NAMED_GROUPS = {
    **dict.fromkeys(("contours", "landmarks", "confidence", "contour_confidence"), np.nan),
    "doubts": False,
}
BY_FRAME = {"doubtful": False, "confirmed": False, "placed_by": "", "model_checksum": 0}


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


def _doubts(given: Mapping[str, np.ndarray], doubtful: np.ndarray | None) -> dict[str, np.ndarray]:
    """Return the doubt in every part. A doubtful frame that names no part doubts them all."""
    if doubtful is None:
        return {}
    known = _checked("doubt in", given, PARTS, doubtful.shape)
    doubts = np.array([known.get(part, np.zeros(len(doubtful))) for part in PARTS]) > 0
    doubts[: len(ARTICULATORS)] &= doubtful
    return dict(zip(PARTS, doubts | (doubtful & ~doubts.any(0)), strict=True))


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
        doubtful: Whether any contour is in doubt in each frame, or None if none has judged.
        doubts: For each contour, and ANS, PNS, UT and LT, whether it is in doubt, (frames,). It
            says more about `doubtful`, and is empty without that. `with_doubts` sets both.
        confirmed: Whether a person vouches for each frame. If given, only those are labels.
        placed_by: Who or what placed each frame's points, such as "person: anna". If None, the
            provenance says.
        model_checksum: Of each frame's points as a model gave them, or 0. It tells later changes.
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
    doubts: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    confirmed: np.ndarray | None = field(default=None, repr=False)
    placed_by: np.ndarray | None = field(default=None, repr=False)
    model_checksum: np.ndarray | None = field(default=None, repr=False)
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
        object.__setattr__(self, "doubts", _doubts(self.doubts, self.doubtful))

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
            group: {name: change(array, empty) for name, array in getattr(self, group).items()}
            for group, empty in NAMED_GROUPS.items()
        }
        for name, empty in BY_FRAME.items():
            parts[name] = None if (own := getattr(self, name)) is None else change(own, empty)
        return replace(self, **parts, **fields)

    def of_frame(self, frame: int) -> Tracing:
        """Return the tracing of one frame, as of a still."""
        return self._mapped(lambda array, _: array[[frame]], frame_count=1, time_s=None)

    def of_frames(self, frames: np.ndarray) -> Tracing:
        """Return the tracing of a clip that shows these frames, in that order and without times."""
        return self._mapped(lambda array, _: array[frames], frame_count=len(frames), time_s=None)

    def only(self, frames: Sequence[int] | np.ndarray) -> Tracing:
        """Return the tracing with every other frame empty."""
        kept = np.isin(np.arange(self.frame_count), frames)
        return self._mapped(lambda array, empty: np.where(kept, array.T, empty).T)

    def with_frame_count(self, count: int) -> Tracing:
        """Return the tracing with empty frames added at its end, and without times."""

        def padded(array: np.ndarray, empty: Any) -> np.ndarray:
            return np.concatenate([array, np.full((count - len(array), *array.shape[1:]), empty)])

        return self._mapped(padded, frame_count=count, time_s=None)

    def with_doubts(self, doubts: Mapping[str, np.ndarray]) -> Tracing:
        """Return the tracing with these parts in doubt, each (frames,), and no others."""
        flags = [own for part, own in doubts.items() if part in ARTICULATORS]
        doubtful = np.any([np.zeros(self.frame_count, bool), *flags], 0)
        return replace(self, doubts=dict(doubts), doubtful=doubtful)

    def _checksums(self) -> np.ndarray:
        """Return a number above 0 for each frame's points. Missing ones do not count."""
        sums, lines = [], list(self.lines.values()) or [np.empty((self.frame_count, 0, 2))]
        for start in range(0, self.frame_count, 1024):
            points = np.concatenate([xy[start : start + 1024] for xy in lines], 1)
            sums += [1 + zlib.crc32(own[np.isfinite(own)].tobytes()) for own in points]
        return np.array(sums, int)

    def as_the_models(self) -> Tracing:
        """Return the tracing with a record that a model gave these very points."""
        return replace(self, model_checksum=self._checksums())

    def doubt(self, *names: str) -> np.ndarray:
        """Return whether any of these contours or landmarks is in doubt in each frame."""
        flags = [self.doubts[part] for name in names for part in PARTS_OF[name] if self.doubts]
        return np.any([np.zeros(self.frame_count, bool), *flags], 0)

    def doubted(self, frame: int) -> list[str]:
        """Return the parts that are in doubt in a frame, of those that the tracing holds."""
        parts = [part for part, flags in self.doubts.items() if flags[frame]]
        held = {part for name in (*self.contours, *self.landmarks) for part in PARTS_OF[name]}
        return [part for part in parts if part in held]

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
        if (recorded := self.model_checksum) is None:
            return self.claimed
        return self.claimed | ((recorded > 0) & (recorded != self._checksums()))

    @property
    def claimed(self) -> np.ndarray:
        """Whether each frame is on record as no model's, which a program's changes are not."""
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
    def pixel_aspect(self) -> float:
        """The height of a pixel over its width, which a video may tell without their size."""
        if self.spacing_mm:
            return self.spacing_mm[1] / self.spacing_mm[0]
        return self.provenance.get("pixel_aspect", 1.0)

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
