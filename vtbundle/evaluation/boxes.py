"""Draw box plots as SVG."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

COLOURS = ("#2f6fed", "#e08a00")

_LEFT, _WIDTH, _TOP, _BOX, _GAP = 130, 520, 28, 12, 8


def box(values: np.ndarray) -> np.ndarray:
    """Return whisker, quartile, median, quartile and whisker. Whiskers reach 1.5 boxes at most."""
    low, median, high = np.percentile(values, [25, 50, 75])
    near = values[(values >= low - 1.5 * (high - low)) & (values <= high + 1.5 * (high - low))]
    return np.array([min(near.min(), low), low, median, high, max(near.max(), high)])


def _ticks(reach: float) -> np.ndarray:
    rough = max(reach, 0.1) / 8
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough][0]
    return step * np.arange(max(np.ceil(reach / step), 1) + 1)


def box_plot(title: str, rows: Mapping[str, Sequence[np.ndarray]]) -> str:
    """Return a plot with a row for each name, and in it a box for each method's values.

    Values beyond a whisker are dots. Those off the axis are counted at its end.
    """
    boxes = {name: [box(values) for values in methods] for name, methods in rows.items()}
    ticks = _ticks(1.15 * max(edges[-1] for methods in boxes.values() for edges in methods))
    scale, y, marks = _WIDTH / ticks[-1], _TOP + _GAP, []
    for name, methods in rows.items():
        middle = y + len(methods) * (_BOX + 2) / 2
        marks.append(f'<text x="-8" y="{middle + 3}" text-anchor="end">{escape(name)}</text>')
        for values, edges, colour in zip(methods, boxes[name], COLOURS, strict=False):
            start, low, median, high, end = (edges * scale).round(1)
            strays = values[(values < edges[0]) | (values > edges[-1])] * scale
            dots = "".join(f"M{x},6h0" for x in np.unique(strays[strays <= _WIDTH].round()))
            beyond = (strays > _WIDTH).sum()
            marks.append(
                f'<g transform="translate(0 {y})" stroke="{colour}" fill="{colour}">'
                f"<title>median {edges[2]:.2f}, quartiles {edges[1]:.2f} and {edges[3]:.2f}</title>"
                f'<path d="M{start},3v6m0,-3H{low}M{high},6H{end}m0,-3v6"/>'
                f'<rect x="{low}" width="{high - low:.1f}" height="{_BOX}" fill-opacity=".25"/>'
                f'<path d="M{median},0v{_BOX}" stroke-width="2.5"/>'
                f'<path d="{dots}" stroke-width="3" stroke-linecap="round" opacity=".5"/>'
                + (
                    f'<text x="{_WIDTH + 6}" y="10" stroke="none">+{beyond}</text>'
                    if beyond
                    else ""
                )
                + "</g>"
            )
            y += _BOX + 2
        y += _GAP
    grid = "".join(
        f'<path d="M{tick * scale:.1f},{_TOP}V{y}" stroke="#dde1e7"/>'
        f'<text x="{tick * scale:.1f}" y="{y + 14}" text-anchor="middle">{tick:g}</text>'
        for tick in ticks
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" font-size="12" '
        f'width="{_LEFT + _WIDTH + 60}" viewBox="{-_LEFT} 0 {_LEFT + _WIDTH + 60} {y + 24}">'
        f'<text y="18" font-weight="bold">{escape(title)}</text>{grid}{"".join(marks)}</svg>'
    )
