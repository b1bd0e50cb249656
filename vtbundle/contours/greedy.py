"""Algorithm 1 of Somandepalli et al. (2017): draw a contour by walking along a probability map.

From each end point, a walk steps to its most probable neighbour and flags the others, which no
later step may enter. So it cannot touch itself. The walk with the greatest sum is the contour.
All walks on all maps take each step together, which is what makes this fast in NumPy.
"""

import numpy as np

MAX_SEEDS = 24  # For each map. Noise has hundreds of end points, and a contour a handful.

_PAD = 2
_AROUND = np.array([(x, y) for y in range(-2, 3) for x in range(-2, 3) if x or y])
_NEAR, _FAR = (_AROUND[np.abs(_AROUND).max(1) == ring] for ring in (1, 2))


class _Graph:
    """The pixels above the threshold, numbered from 1 in the order of their maps. 0 is no pixel."""

    def __init__(self, maps: np.ndarray, threshold: float | np.ndarray) -> None:
        count, rows, columns = maps.shape
        kept = np.flatnonzero(maps > threshold)
        owner, place = np.divmod(np.r_[0, kept], rows * columns)
        y, x = np.divmod(place, columns)
        width, height = columns + 2 * _PAD, rows + 2 * _PAD
        self.owner, self.xy = owner, np.stack([x, y], 1)
        self.probability = np.r_[np.float32(0), maps.ravel()[kept]]
        self._at = (owner * height + y + _PAD) * width + x + _PAD
        self._numbers = np.zeros(count * height * width, np.int32)
        self._numbers[self._at[1:]] = np.arange(1, len(owner))
        self._strides = (1, width)
        self.near = self.around(np.arange(len(owner)), _NEAR)
        self.near[0] = 0
        # A pixel's number within its own map, so that a walk's flags need span no other.
        self.slot = np.r_[0, np.arange(len(kept)) - np.searchsorted(owner[1:], owner[1:]) + 1]

    def around(self, pixels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return self._numbers[self._at[pixels, None] + offsets @ self._strides]

    def best(self, pixels: np.ndarray, scores: np.ndarray, count: int = 1) -> np.ndarray:
        """Return where in `pixels` each map's `count` highest scores are."""
        order = np.argsort(
            self.owner[pixels] * (1.0 + scores.max(initial=0)) - scores, kind="stable"
        )
        owners = self.owner[pixels[order]]
        return order[np.arange(len(order)) - np.searchsorted(owners, owners) < count]

    def seeds(self) -> np.ndarray:
        """Return the end points, and each map's most probable pixel in case it has none."""
        degree = (self.near > 0).sum(1)
        ends = np.flatnonzero((degree == 1) | ((degree == 2) & (degree[self.near].max(1) > 2)))
        pixels = np.arange(1, len(degree))
        ends = ends[self.best(ends, self.probability[ends], MAX_SEEDS)]
        return np.union1d(ends, pixels[self.best(pixels, self.probability[1:])])


def _walk(graph: _Graph, seeds: np.ndarray, jump: bool) -> np.ndarray:
    """Return the pixels of the walk from each seed, (seeds, steps), padded with 0."""
    slots = graph.slot.max() + 1
    free = np.ones(len(seeds) * slots, bool)
    walks, here, steps = np.arange(len(seeds)), seeds, [seeds]

    def choose(walks: np.ndarray, options: np.ndarray) -> np.ndarray:
        flags = walks[:, None] * slots + graph.slot[options]
        chances = graph.probability[options] * free[flags]
        rows, best = np.arange(len(walks)), chances.argmax(1)
        free[flags] = False
        return options[rows, best] * (chances[rows, best] > 0)

    free[walks * slots + graph.slot[seeds]] = False
    while len(walks):
        after = choose(walks, graph.near[here])
        if jump and len(steps) > 1 and (stuck := after == 0).any():
            # Never backwards, or a walk would come back along the far side of a thick edge.
            heading = graph.xy[here[stuck]] - graph.xy[steps[max(-4, -len(steps))][walks[stuck]]]
            ahead = heading @ _FAR.T >= 0
            after[stuck] = choose(walks[stuck], graph.around(here[stuck], _FAR) * ahead)
        steps.append(np.zeros_like(seeds))
        steps[-1][walks] = after
        walks, here = walks[after > 0], after[after > 0]
    return np.stack(steps, 1)


def _best(graph: _Graph, paths: np.ndarray) -> np.ndarray:
    return paths[graph.best(paths[:, 0], graph.probability[paths].sum(1))]


def paper_threshold(maps: np.ndarray) -> np.ndarray:
    """Return each map's threshold as the paper words it: the mean of its values below 0.01."""
    low = maps < 0.01
    return (maps * low).sum((1, 2), keepdims=True) / low.sum((1, 2), keepdims=True).clip(1)


def trace_edges(
    maps: np.ndarray, threshold: float | np.ndarray, jump: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return the contour of each of maps (M, rows, columns), and its mean probability.

    Contours are (M, steps, 2), in pixels. A short one repeats its last point, and a map without
    two connected pixels above `threshold` gives NaN. With `jump`, a walk crosses one-pixel gaps.
    """
    graph = _Graph(maps, threshold)
    if len(graph.owner) == 1:
        return np.full((len(maps), 2, 2), np.nan), np.full(len(maps), np.nan)
    paths = _best(graph, _walk(graph, graph.seeds(), jump))
    # A blunt end is no end point by the paper's rule, but the best walk has just found one.
    last = paths[np.arange(len(paths)), (paths > 0).sum(1) - 1]
    back = _walk(graph, last, jump)
    length = max(paths.shape[1], back.shape[1])
    both = [np.pad(part, ((0, 0), (0, length - part.shape[1]))) for part in (paths, back)]
    paths = _best(graph, np.concatenate(both))

    paths = paths[paths[:, 1] > 0]
    counts, owners = (paths > 0).sum(1), graph.owner[paths[:, 0]]
    held = np.take_along_axis(paths, np.minimum(np.arange(length), counts[:, None] - 1), 1)
    lines, strength = np.full((len(maps), length, 2), np.nan), np.full(len(maps), np.nan)
    lines[owners], strength[owners] = graph.xy[held], graph.probability[paths].sum(1) / counts
    return lines, strength
