"""Find and undo knots in polylines."""

import numpy as np

from vtbundle.geometry import crossings

_SHARP = np.cos(np.radians(135))


def _crossings(lines: np.ndarray) -> np.ndarray:
    """Return, for lines (F, N, 2), which segment crosses which later one: (F, N - 1, N - 1)."""
    return np.triu(crossings(lines, lines), 2)


def _reversals(lines: np.ndarray) -> np.ndarray:
    """Return which inner points of lines (F, N, 2) turn back on themselves: (F, N - 2)."""
    step = np.diff(lines, axis=1)
    length = np.hypot(step[..., 0], step[..., 1])
    return (step[:, 1:] * step[:, :-1]).sum(2) < _SHARP * length[:, 1:] * length[:, :-1]


def tangled(lines: np.ndarray) -> np.ndarray:
    """Return whether each of lines (F, N, 2) crosses itself or zigzags.

    Two sharp turns are anatomy, such as the tip of the tongue and the hollow beneath it.
    """
    parts = np.array_split(lines, len(lines) // 256 + 1)
    return np.concatenate([_crossings(p).any((1, 2)) | (_reversals(p).sum(1) > 2) for p in parts])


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
            elif len(sharp := np.flatnonzero(_reversals(line[None])[0]) + 1) > 2:
                spans = np.hypot(*(line[sharp] - (line[sharp - 1] + line[sharp + 1]) / 2).T)
                least = sharp[spans.argmin()]
                line[least] = (line[least - 1] + line[least + 1]) / 2
            else:
                break
    return lines
