"""Paint polygons on a pixel grid with exact edges."""

from collections.abc import Callable

import numpy as np

from vtbundle.simulator.speaker import spline

type Box = tuple[slice, slice]
_LINES = 2  # Scan lines to a pixel row.


def coverage(polygon: np.ndarray, shape: tuple[int, int]) -> tuple[Box, np.ndarray]:
    """Return the box of pixels that a polygon (N, 2) touches, and the share of each inside it.

    Imaging libraries round vertices or count edge pixels as inside, which would shift every
    painted border away from its label.
    """
    edges = polygon + 0.5
    left, top = np.clip(np.floor(edges.min(0)), 0, shape[::-1]).astype(int)
    right, bottom = np.clip(np.ceil(edges.max(0)), 0, shape[::-1]).astype(int)
    width, height = right - left, bottom - top
    x, y = edges[:, 0] - left, (edges[:, 1] - top) * _LINES - 0.5
    x, y = np.append(x, x[0]), np.append(y, y[0])
    lines = np.arange(height * _LINES)
    above = y < lines[:, None]
    line, edge = np.nonzero(above[:, 1:] != above[:, :-1])
    rise = y[edge + 1] - y[edge]
    at = np.clip(x[edge] + (line - y[edge]) / rise * (x[edge + 1] - x[edge]), 0, width)
    cell, share = line // _LINES * (width + 2) + at.astype(int), at % 1
    steps = np.bincount(
        np.concatenate([cell, cell + 1]),
        (np.sign(rise) / _LINES * [1 - share, share]).ravel(),
        height * (width + 2),
    )
    inside = steps.reshape(height, width + 2).cumsum(1, dtype=np.float32)[:, :width]
    return (slice(top, bottom), slice(left, right)), np.minimum(np.abs(inside), 1)


def offset(line: np.ndarray, distance: float | np.ndarray) -> np.ndarray:
    """Move a line to its left as seen on screen, by one distance or one for each point."""
    tangent = np.concatenate([line[1:2] - line[:1], line[2:] - line[:-2], line[-1:] - line[-2:-1]])
    normal = tangent[:, ::-1] * (1, -1) / (np.hypot(*tangent.T)[:, None] + 1e-9)
    return line + normal * np.reshape(distance, (-1, 1))


def band(line: np.ndarray, near: float | np.ndarray, far: float | np.ndarray) -> np.ndarray:
    """Return the polygon between two offsets of a line."""
    return np.vstack([offset(line, near), offset(line, far)[::-1]])


def ellipse(centre: np.ndarray, width: float, height: float, degrees: float = 0.0) -> np.ndarray:
    """Return an ellipse with the given half-axes as a polygon."""
    angle = np.linspace(0, 2 * np.pi, 18, endpoint=False)
    rim = (width * np.cos(angle) + 1j * height * np.sin(angle)) * np.exp(1j * np.radians(degrees))
    return centre + np.c_[rim.real, rim.imag]


def blob(knots: np.ndarray | list) -> np.ndarray:
    """Return a rounded polygon through the knots."""
    return spline([*knots, knots[0]], 5 * len(knots))


class Canvas:
    """An image that is painted in head coordinates."""

    def __init__(
        self, shape: tuple[int, int], to_pixels: Callable[[np.ndarray], np.ndarray], value: float
    ) -> None:
        self.image = np.full(shape, value, np.float32)
        self._shape, self._to_pixels = shape, to_pixels

    def paint(self, polygon: np.ndarray, value: float | np.ndarray, opacity: float = 1.0) -> None:
        """Lay a brightness, or a texture of the canvas's size, over a polygon."""
        box, share = coverage(self._to_pixels(polygon), self._shape)
        colour = value[box] if isinstance(value, np.ndarray) else value
        self.image[box] += opacity * share * (colour - self.image[box])

    def add(self, polygon: np.ndarray, weight: float = 1.0) -> None:
        """Add a polygon to a mask, leaving no seam against those that it touches."""
        box, share = coverage(self._to_pixels(polygon), self._shape)
        self.image[box] = np.minimum(self.image[box] + weight * share, 1)
