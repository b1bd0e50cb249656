"""Orient and trim the contours of another lab, which start and end where that lab's habit has it.

The mean shape, fitted to the tracing, shows which stretch of each line is our articulator.
"""

from typing import NamedTuple

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX, LANDMARK_INDEX, POINT_COUNT
from vtbundle.contours.pose import MEAN_SHAPE, VIEW_MM, fit_pose
from vtbundle.contours.proximity import along_index, as_complex, as_xy, at_shares, feet, unit
from vtbundle.contours.sliding import slide
from vtbundle.geometry import along, apply_affine, arc_length
from vtbundle.tracing import Tracing

_TYPICAL = MEAN_SHAPE * VIEW_MM / 2
_SLACK_MM = 8.0  # An end that is this near ours is taken for ours.
_LENGTH_SLACK = 0.2  # So is a line whose length is within this share of ours.
_OF_ANY_LENGTH = ("pharynx", "trachea")


class Span(NamedTuple):
    """A contour in our direction, (F, N, 2), and the first and last of our points that it covers.

    Its points are the lab's own. Those that are trimmed off lie on the cut.
    """

    lines: np.ndarray
    covers: np.ndarray


def without_padding(lines: np.ndarray) -> np.ndarray:
    """Return lines (F, N, 2) with each missing point on a neighbour. Under two points give NaN."""
    known = np.isfinite(lines).all(2)
    index = np.maximum.accumulate(known * np.arange(lines.shape[1]), axis=1)
    index = np.maximum(index, known.argmax(1)[:, None])
    filled = np.take_along_axis(lines, index[..., None], 1)
    return np.where(known.sum(1)[:, None, None] > 1, filled, np.nan)


def _outlines(contours: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return points all along each contour, from a sample of the frames."""
    traced = {name: lines[np.isfinite(lines[:, 0, 0])] for name, lines in contours.items()}
    shares = np.linspace(0, 1, 16)
    return {
        name: at_shares(lines[:: len(lines) // 8 + 1], shares).reshape(-1, 2)
        for name, lines in traced.items()
        if len(lines) and name not in _OF_ANY_LENGTH
    }


def _pose_of(tracing: Tracing, contours: dict[str, np.ndarray]) -> np.ndarray | None:
    """Return the pose that the contours' centres and the landmarks imply, if there are enough."""
    outlines, target = _outlines(contours), np.full((POINT_COUNT, 2), np.nan)
    marks = {n: xy[np.isfinite(xy[:, 0])] for n, xy in tracing.landmarks.items()}
    marks = {name: np.median(xy, axis=0) for name, xy in marks.items() if len(xy)}
    if len(outlines) + len(marks) < 3:
        return None
    shape = MEAN_SHAPE.copy()
    for name, outline in outlines.items():
        inner = CONTOUR_INDEX[name][1:4]
        shape[inner], target[inner] = MEAN_SHAPE[CONTOUR_INDEX[name]].mean(0), outline.mean(0)
    for name, xy in marks.items():
        shape[LANDMARK_INDEX[name]] = MEAN_SHAPE[LANDMARK_INDEX[name]]
        target[LANDMARK_INDEX[name]] = xy

    def misfit(pose: np.ndarray) -> float:
        placed = as_complex(apply_affine(pose, MEAN_SHAPE))
        total = sum(abs(placed[LANDMARK_INDEX[n]] - as_complex(xy)) for n, xy in marks.items())
        for name, outline in outlines.items():
            points = as_complex(outline)[None]
            total += np.abs(feet(points, placed[None, CONTOUR_INDEX[name]]).point - points).mean()
        return float(total)

    x, y = tracing.spacing_mm or (1, tracing.pixel_aspect)
    return min((fit_pose(target, y / x, mirrored, shape) for mirrored in (False, True)), key=misfit)


def _matched(line: np.ndarray, guide: np.ndarray) -> tuple[float, np.ndarray]:
    """Return how badly a guide fits a line, and how far along the line each of its points falls.

    The line is drawn on beyond both ends, so that points which it lacks have somewhere to go.
    """
    length, reach = arc_length(line)[-1], arc_length(guide)[-1]
    inner = along(line, np.clip([_SLACK_MM, length - _SLACK_MM], 0, length))
    onward = unit(as_complex(line[[0, -1]] - inner))
    ends = line[[0, -1]] + reach * np.c_[onward.real, onward.imag]
    longer = np.vstack([ends[0], line, ends[1]])
    for _ in range(3):
        places = slide(guide, longer, max(1.0, length / 500))
        miss = along(longer, places) - guide
        drawn = (places >= reach) & (places <= reach + length)
        guide = guide + (np.median(miss[drawn], axis=0) if drawn.any() else 0)
    return float(np.hypot(*miss.T).mean() + 5 * (~drawn).mean()), places - reach


def _is_backwards(line: np.ndarray, guide: np.ndarray) -> bool:
    typical = arc_length(guide)
    ways = at_shares(np.stack([line, line[::-1]]), typical / typical[-1])
    return bool(np.diff((ways * (guide - guide.mean(0))).sum((1, 2)))[0] > 0)


def any_backwards(tracing: Tracing) -> bool:
    """Whether some contour runs against our direction in its first frame."""
    contours = {n: without_padding(xy) for n, xy in tracing.contours.items() if xy.shape[1] > 1}
    if (pose := _pose_of(tracing, contours)) is None:
        return False
    return any(
        _is_backwards(line, apply_affine(pose, MEAN_SHAPE[CONTOUR_INDEX[name]]))
        for name, lines in contours.items()
        for line in lines[np.isfinite(tracing.contours[name]).all((1, 2))][:1]
    )


def _cut(line: np.ndarray, name: str) -> tuple[bool, np.ndarray, np.ndarray]:
    """Return whether a line runs backwards, and the indices of its and our points at the ends."""
    guide = _TYPICAL[CONTOUR_INDEX[name]]
    typical, last = arc_length(guide), len(guide) - 1
    if abs(arc_length(line)[-1] / typical[-1] - 1) < _LENGTH_SLACK:
        return _is_backwards(line, guide), np.array([0, len(line) - 1]), np.array([0, last])
    if name == "trachea":  # Others go on up the windpipe, which looks the same but lies behind.
        backwards = line[0] @ (1, 0.5) < line[-1] @ (1, 0.5)  # NM is the end in front and above.
        arc = arc_length(line[::-1] if backwards else line)
        ends = np.interp([arc[-1] - typical[-1], arc[-1]], arc, np.arange(len(line)))
        return backwards, ends, np.array([0, last])
    fits = [_matched(way, guide) for way in (line, line[::-1])]
    backwards = fits[1][0] < fits[0][0]
    places, arc = fits[backwards][1], arc_length(line[::-1] if backwards else line)
    slack, first = max(_SLACK_MM, 0.15 * typical[-1]), 0
    # Points that the line lacks may also have piled up at its end, so their spacing has the say.
    spaced = typical + np.median((places - typical)[np.argsort(np.gradient(places))[last // 2 :]])
    if len(drawn := np.flatnonzero((spaced > -2) & (spaced < arc[-1] + 2))) > 1:
        first = int(drawn[0]) if spaced[0] < -slack and places[0] < slack else 0
        if spaced[-1] > arc[-1] + slack and places[-1] > arc[-1] - slack:
            last = int(drawn[-1])
    ends = (places[0] * (places[0] > slack), places[-1] if places[-1] < arc[-1] - slack else np.inf)
    return backwards, np.interp(ends, arc, np.arange(len(line))), np.array([first, last])


def _span(lines: np.ndarray, name: str, pose: np.ndarray) -> Span:
    lines, covers = lines.copy(), np.tile([0, len(CONTOUR_INDEX[name]) - 1], (len(lines), 1))
    if not len(traced := np.flatnonzero(np.isfinite(lines[:, 0, 0]))):
        return Span(lines, covers)
    seen = apply_affine(np.linalg.inv(pose), lines) * VIEW_MM / 2
    # A tracker keeps each point on its place, so that one cut serves all of its frames.
    apart = np.linalg.norm(seen[traced] - np.median(seen[traced], axis=0), axis=2).mean(1)
    padded = (lines[traced, -1] == lines[traced, -2]).all(1).any()
    for frames in traced[:, None] if padded or apart.max() > 15 else traced[None]:
        backwards, ends, covers[frames] = _cut(np.median(seen[frames], axis=0), name)
        own = lines[frames, ::-1] if backwards else lines[frames]
        index = np.arange(own.shape[1]).clip(*ends)[None]
        lines[frames] = as_xy(along_index(as_complex(own), index))
    return Span(lines, covers)


def spans(tracing: Tracing, pose: np.ndarray | None = None) -> dict[str, Span]:
    """Return each contour of a tracing with `own_points`.

    With fewer than three structures and no `pose`, nothing shows how the head lies, and each
    contour is taken whole, as it runs.
    """
    contours = {n: without_padding(xy) for n, xy in tracing.contours.items() if xy.shape[1] > 1}
    if (own := _pose_of(tracing, contours)) is not None:
        pose = own
    if pose is None:
        whole = {name: [[0, len(CONTOUR_INDEX[name]) - 1]] for name in contours}
        return {n: Span(xy, np.repeat(whole[n], len(xy), 0)) for n, xy in contours.items()}
    return {name: _span(lines, name, pose) for name, lines in contours.items()}
