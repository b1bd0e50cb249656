"""Put a speaker, a movement and a scanner together into a scan and its tracing."""

from collections.abc import Sequence

import numpy as np

from vtbundle.series import Series
from vtbundle.simulator.articulation import articulate
from vtbundle.simulator.head import HeadPainter
from vtbundle.simulator.people import Person, draw_person
from vtbundle.simulator.posture import (
    Posture,
    draw_blur,
    draw_movement,
    draw_posture,
    with_broad_constriction,
)
from vtbundle.simulator.rims import with_rims
from vtbundle.simulator.scanner import acquire, draw_framing, near_metal
from vtbundle.simulator.speaker import (
    Curves,
    contour_points,
    draw_speaker,
    with_adenoids,
    with_short_velum,
)
from vtbundle.simulator.tissues import draw_tissues
from vtbundle.tracing import Tracing


def simulate_points(
    seed: int | Sequence[int],
    frames: int = 1,
    fps: float = 25.0,
    spacing_mm: float | None = None,
    *,
    measured: Curves | None = None,
    person: Person | None = None,
    postures: Sequence[Posture] | None = None,
    contrast: str | None = None,
    stills: int = 1,
) -> tuple[Series, np.ndarray]:
    """Return a scan as `simulate` does, with its points as one array (frames, POINT_COUNT, 2).

    Whichever of the speaker's `measured` curves, the `person`, each frame's `postures` and the
    `contrast` is not given is drawn at random. In place of a clip, there may be several unrelated
    `stills` of the one person.
    """
    anatomy, movement, look, noise, kind, manner = np.random.SeedSequence(seed).spawn(6)
    rng, moving, noisy = (np.random.default_rng(s) for s in (anatomy, movement, noise))
    person = person or draw_person(np.random.default_rng(kind))
    speaker = with_adenoids(draw_speaker(rng, measured=measured), person.adenoids_mm)
    speaker = with_short_velum(speaker, person.velum_share)
    framing = draw_framing(rng, spacing_mm, person.youth)
    time_s = np.arange(len(postures) if postures else frames) / fps
    clinical, blurred = False, False
    if not postures and frames > 1:
        postures = draw_movement(moving, time_s)
    elif not postures:
        # A clinic's scans take minutes, and the first shows someone at rest.
        clinical = rng.uniform() < 0.22
        blurred = not clinical and rng.uniform() < 0.55
        postures = [draw_posture(moving, 1) if clinical else draw_posture(moving)]
        postures += [draw_posture(moving) for _ in range(stills - 1)]
        broad = np.random.default_rng(manner)
        postures = [with_broad_constriction(broad, posture) for posture in postures]
    if clinical and not contrast:
        contrast = rng.choice(["T2", "prepared T1", "T1"], p=[0.5, 0.3, 0.2])
    tissues = draw_tissues(rng, contrast)
    tooth, grid = rng.choice(["UT", "LT"]), (framing.fine_size,) * 2
    images, points = [], []
    for posture in postures:
        curves, same = articulate(speaker, posture), np.random.default_rng(look)
        blur = [articulate(speaker, own) for own in draw_blur(moving, posture)] if blurred else []
        head = HeadPainter(speaker, curves, tissues, grid, framing.to_fine, same, blur).paint()
        if person.metal_mm:
            head = head * near_metal(framing, curves[tooth], person.metal_mm, same)
        images.append(acquire(head, framing, same, noisy))
        painted = contour_points({name: framing.to_scan(c) for name, c in curves.items()})
        points.append(with_rims(painted, framing.spacing_mm))
    spacing = (framing.spacing_mm, framing.spacing_mm)
    series = Series(np.stack(images), spacing, time_s if len(time_s) > 1 else None, "simulated")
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
