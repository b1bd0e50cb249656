"""Put a speaker, a movement and a scanner together into a scan and its tracing."""

from collections.abc import Sequence

import numpy as np

from vtbundle.series import Series
from vtbundle.simulator.articulation import articulate
from vtbundle.simulator.head import HeadPainter
from vtbundle.simulator.posture import draw_movement, draw_posture
from vtbundle.simulator.scanner import acquire, draw_framing
from vtbundle.simulator.speaker import contour_points, draw_speaker
from vtbundle.tracing import Tracing


def simulate_points(
    seed: int | Sequence[int], frames: int = 1, fps: float = 25.0, spacing_mm: float | None = None
) -> tuple[Series, np.ndarray]:
    """Return a scan as `simulate` does, with its points as one array (frames, POINT_COUNT, 2)."""
    anatomy, movement, look, noise = np.random.SeedSequence(seed).spawn(4)
    rng, moving, noisy = (np.random.default_rng(s) for s in (anatomy, movement, noise))
    speaker, framing = draw_speaker(rng), draw_framing(rng, spacing_mm)
    time_s = np.arange(frames) / fps
    images, points = [], []
    for posture in draw_movement(moving, time_s) if frames > 1 else [draw_posture(moving)]:
        curves, same = articulate(speaker, posture), np.random.default_rng(look)
        head = HeadPainter(speaker, curves, (framing.fine_size,) * 2, framing.to_fine, same).paint()
        images.append(acquire(head, framing, same, noisy))
        points.append(contour_points({name: framing.to_scan(c) for name, c in curves.items()}))
    spacing = (framing.spacing_mm, framing.spacing_mm)
    series = Series(np.stack(images), spacing, time_s if frames > 1 else None, "simulated")
    return series, np.stack(points)


def simulate(
    seed: int, *, frames: int = 1, fps: float = 25.0, spacing_mm: float | None = None
) -> tuple[Series, Tracing]:
    """Return a scan of a new speaker, facing left, and the tracing that it was painted from.

    Args:
        seed: Picks the speaker, the movement and the scanner.
        frames: 1 for a still, more for a clip of speech-like movement.
        fps: Frame rate of a clip.
        spacing_mm: Pixel size. By default it is drawn from 1 to 4 mm.
    """
    series, points = simulate_points(seed, frames, fps, spacing_mm)
    return series, Tracing.from_points(series, points, provenance={"origin": "simulated"})
