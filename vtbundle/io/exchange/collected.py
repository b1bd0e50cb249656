"""Gather the points that a reader finds, and make a tracing of them."""

import logging
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vtbundle.anatomy import ARTICULATORS, CONTOUR_POINTS, LANDMARKS, PARTS, PARTS_OF
from vtbundle.contours.foreign import any_backwards
from vtbundle.errors import InputError
from vtbundle.io.exchange.spreadsheet import key
from vtbundle.series import MAX_FRAMES, MAX_SIDE, Series
from vtbundle.tracing import Tracing

MAX_POINTS = 120_000_000  # In all frames together, the empty ones too.

_NAMES = {name.lower(): name for name in (*ARTICULATORS, *LANDMARKS)}
_log = logging.getLogger(__name__)


def our_name(name: str) -> str | None:
    """Return the articulator or landmark that is meant, whatever the case, spaces or hyphens."""
    return _NAMES.get(key(name))


class Collected:
    """The points of one file, by name and frame.

    Attributes:
        frame_count, frame_shape, time_s: What the file says of these.
        doubts: Whether a contour or landmark is in doubt in a frame, where the file says.
        digest: That of the scan's pixels, if the file has it.
        unplaced: Whether the file names no frame, so that frame 0 is only right for a still.
        skipped: Names in the file that are none of ours.
    """

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind, self.unplaced = path, kind, False
        self.points: dict[str, dict[int, np.ndarray]] = {}
        self.confidence: dict[str, dict[int, float]] = {}
        self.frame_count = 0
        self.frame_shape: tuple[int, int] | None = None
        self.time_s: np.ndarray | None = None
        self.doubts: dict[tuple[str, int], bool] = {}
        self.digest: str | None = None
        self.skipped: set[str] = set()

    def add(self, name: str, frame: int, points: ArrayLike, confidence: float = np.nan) -> None:
        """Add a landmark's point or a contour's points."""
        line, frames = np.array(points, np.float32).reshape(-1, 2), self.points.setdefault(name, {})
        line[np.isnan(line).any(1)] = np.nan
        if not np.array_equal(frames.setdefault(frame, line), line, equal_nan=True):
            raise InputError(f"{self.path} has {name} twice in frame {frame}. Keep one.")
        if name in LANDMARKS and len(line) != 1:
            raise InputError(f"{self.path} gives the landmark {name} {len(line)} points. Give one.")
        if np.isfinite(confidence):
            self.confidence.setdefault(name, {})[frame] = confidence

    def _count(self, scan: Series | None, shift: int | None) -> int:
        frames = [frame + (shift or 0) for own in self.points.values() for frame in own]
        if self.unplaced and scan and len(scan) > 1 and shift is None:
            raise InputError(
                f"{self.path} does not say which of the {len(scan)} frames of {scan.name} it "
                "traces. Convert it with --shift-frames and that frame's number."
            )
        limit = len(scan) if scan else MAX_FRAMES
        if min(frames) < 0 or max(frames) >= limit:
            raise InputError(
                f"{self.path} traces frames {min(frames)} to {max(frames)}, and "
                f"{f'{scan.name} has' if scan else 'a tracing can have'} 0 to {limit - 1}. "
                "Give its own scan, or convert it with --shift-frames."
            )
        return len(scan) if scan else max(max(frames) + 1, self.frame_count + (shift or 0))

    def _shape(self, scan: Series | None, points: np.ndarray) -> tuple[int, int]:
        if scan and self.frame_shape not in (None, scan.frame_shape):
            raise InputError(
                f"{self.path} is for another frame size than {scan.name}. Give its own."
            )
        shape = scan.frame_shape if scan else self.frame_shape
        if (np.abs(points / np.array(shape or (MAX_SIDE,) * 2)[::-1] - 0.5) > 0.85).any():
            raise InputError(
                f"{self.path} has points far outside the frame. Give its own scan, and check that "
                "no spreadsheet has taken a decimal point for a thousands separator."
            )
        return shape or (int(points[:, 1].max() * 1.1) + 2, int(points[:, 0].max() * 1.1) + 2)

    def tracing(self, scan: Series | None = None, shift: int | None = None) -> Tracing:
        """Return the tracing, with what only its scan can tell, and `shift` added to its frames."""
        lines = [line for own in self.points.values() for line in own.values()]
        points = np.concatenate([np.empty((0, 2)), *lines])
        if not len(points := points[~np.isnan(points[:, 0])]):
            others = f", only {', '.join(sorted(self.skipped)[:5])}" if self.skipped else ""
            raise InputError(
                f"{self.path} has no points of our articulators or landmarks{others}. "
                "Name them as tongue, velum, TT and so on."
            )
        if self.skipped:
            _log.warning(
                "%s: left out, as none of ours: %s", self.path, ", ".join(sorted(self.skipped))
            )
        drawn = {frame for own in self.points.values() for frame in own}
        if shift is None and scan and len(scan) == len(drawn) == 1:
            shift = -drawn.pop()  # A still keeps the number that it had in its clip.
        count, shape = self._count(scan, shift), self._shape(scan, points)
        sizes = {name: set(map(len, own.values())) for name, own in self.points.items()}
        if count * sum(map(max, sizes.values())) > MAX_POINTS:
            raise InputError(f"{self.path} needs room for over {MAX_POINTS:,} points. Split it.")
        offset = shift or 0
        arrays = {name: np.full((count, max(sizes[name]), 2), np.nan, "f") for name in sizes}
        rated = {name: np.full(count, np.nan) for name in self.confidence}
        for name, own in self.points.items():
            for frame, line in own.items():
                arrays[name][frame + offset, : len(line)] = line
            for frame, value in self.confidence.get(name, {}).items():
                rated[name][frame + offset] = value
        timed = count == self.frame_count and not shift
        provenance = {
            "origin": f"imported from {self.kind}",
            "own_points": any(sizes[n] != {CONTOUR_POINTS[n]} for n in sizes if n in ARTICULATORS),
        }
        if self.digest:
            provenance["pixels_sha256"] = self.digest
        if not scan:
            provenance |= {"size_unknown": not self.frame_shape, "length_unknown": True}
        tracing = Tracing(
            frame_count=count,
            frame_shape=shape,
            contours={n: xy for n, xy in arrays.items() if n in ARTICULATORS},
            landmarks={n: xy[:, 0] for n, xy in arrays.items() if n in LANDMARKS},
            confidence={n: values for n, values in rated.items() if n in LANDMARKS},
            contour_confidence={n: values for n, values in rated.items() if n in ARTICULATORS},
            time_s=self.time_s if timed else None,
            provenance=provenance,
        )
        provenance["own_points"] = provenance["own_points"] or any_backwards(tracing)
        return tracing.with_doubts(self._doubts(count, offset)) if self.doubts else tracing

    def _doubts(self, count: int, offset: int) -> dict[str, np.ndarray]:
        doubts = {part: np.zeros(count, bool) for part in PARTS}
        # A joint is in doubt with either of its contours, so it speaks only if neither has.
        for name, frame in sorted(self.doubts, key=lambda own: len(PARTS_OF[own[0]])):
            flags = [doubts[part] for part in PARTS_OF[name]]
            if self.doubts[name, frame] and not any(own[frame + offset] for own in flags):
                for own in flags:
                    own[frame + offset] = True
        return doubts


def drawn_points(tracing: Tracing, name: str, frame: int) -> np.ndarray:
    """Return a contour in one frame without padding. It is empty if no point is known."""
    line = tracing.contours[name][frame]
    known = np.isfinite(line).all(1)
    return line[known] if tracing.own_points or not known.any() else line
