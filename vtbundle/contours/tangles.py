"""Find and undo knots in polylines."""

import numpy as np

from vtbundle.contours.proximity import as_complex
from vtbundle.geometry import crossings

_SHARP = np.radians(135)
_CELLS = 100_000  # Pairs of segments at a time, so that they stay in the cache.


def _crossings(lines: np.ndarray) -> np.ndarray:
    """Return, for lines (F, N, 2), which segment crosses which later one: (F, N - 1, N - 1)."""
    return np.triu(crossings(lines, lines), 2)


def _turns(lines: np.ndarray) -> np.ndarray:
    """Return the angle by which lines (F, N, 2) turn at each inner point: (F, N - 2)."""
    step = np.diff(as_complex(lines))
    return np.angle(step[:, 1:] * step[:, :-1].conj() + 0.0)  # Minus zero would be half a turn.


def tangled(lines: np.ndarray) -> np.ndarray:
    """Return whether each of lines (F, N, 2) crosses itself or zigzags.

    Two sharp turns are anatomy, such as the tip of the tongue and the hollow beneath it.
    """
    heading = (turns := _turns(lines)).cumsum(1)
    # A line whose headings span less than half a turn goes one way, and cannot meet itself.
    span = heading.max(1, initial=0) - heading.min(1, initial=0)
    winding = np.flatnonzero(~(span < 3.1) | (turns == 0).any(1))  # 0 may hide a turn on the spot.
    result = (np.abs(turns) > _SHARP).sum(1) > 2
    size = _CELLS // lines.shape[1] ** 2 + 1
    for start in range(0, len(winding), size):
        part = winding[start : start + size]
        result[part] |= _crossings(lines[part]).any((1, 2))
    return result


def untangle(lines: np.ndarray) -> np.ndarray:
    """Return lines (F, N, 2) without knots. Their ends stay, and sound lines are left alone.

    A loop is undone by walking it the other way, which moves no point. A zigzag is flattened.
    Both shorten the line, so the repairs come to an end.
    """
    lines = lines.copy()
    for frame in np.flatnonzero(tangled(lines)):
        line = lines[frame]
        for _ in range(4 * len(line)):
            if len(crossing := np.argwhere(_crossings(line[None])[0])):
                first, last = crossing[0]
                line[first + 1 : last + 1] = line[last:first:-1].copy()
            elif len(sharp := np.flatnonzero(np.abs(_turns(line[None])[0]) > _SHARP) + 1) > 2:
                spans = np.hypot(*(line[sharp] - (line[sharp - 1] + line[sharp + 1]) / 2).T)
                least = sharp[spans.argmin()]
                line[least] = (line[least - 1] + line[least + 1]) / 2
            else:
                break
    return lines
