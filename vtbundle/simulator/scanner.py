"""Turn a painted head into what a scanner records: coil fall-off, resolution, noise, windowing."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import fft

from vtbundle.geometry import apply_affine, similarity
from vtbundle.simulator.people import as_child
from vtbundle.simulator.tissues import smooth_noise


@dataclass(frozen=True)
class Framing:
    """How a head lies in the scanner's square field of view.

    Attributes:
        size: Pixels along a side of the scan.
        spacing_mm: Size of those pixels.
        fine_size: Pixels along a side of the finer grid on which the head is painted.
        head_to_fine: Affine from head coordinates to that grid.
        neck_bend: Backward shift of the neck, in mm for each mm below the jaw.
        youth: That of the `Person`.
    """

    size: int
    spacing_mm: float
    fine_size: int
    head_to_fine: np.ndarray
    neck_bend: float
    youth: float = 0.0

    def to_fine(self, points: np.ndarray) -> np.ndarray:
        """Map head coordinates to pixels of the painting."""
        bent = as_child(points, self.youth) if self.youth else points.copy()
        bent[:, 0] += self.neck_bend * 15 * np.logaddexp(0, (points[:, 1] - 40) / 15)
        return apply_affine(self.head_to_fine, bent)

    def to_scan(self, points: np.ndarray) -> np.ndarray:
        """Map head coordinates to pixels of the scan. Both grids share the centre of pixel 0."""
        return self.to_fine(points) * self.size / self.fine_size


def draw_framing(
    rng: np.random.Generator, spacing_mm: float | None = None, youth: float = 0.0
) -> Framing:
    """Return anything from a tight crop of the vocal tract to a whole head."""
    field = rng.uniform(175, 230) if rng.uniform() < 0.62 else rng.uniform(230, 310)
    drawn = (
        rng.uniform(1, 2)
        if rng.uniform() < 0.45
        else min(rng.uniform(1.8, 3.2), rng.uniform(2.5, 5), 4)
    )
    spacing_mm = spacing_mm or (drawn if rng.uniform() < 0.95 else rng.uniform(3, 4))
    size = round(field / spacing_mm)
    field = size * spacing_mm
    fine_size = max(size, fft.next_fast_len(round(field / 1.15), real=True))
    slack = (field - 160) / 2
    middle = (
        np.array([42, 5]) + rng.uniform((-0.3, -0.9), (0.9, 0.35)) * slack + rng.normal(0, 4, 2)
    )
    stretch = np.diag([*np.exp(rng.normal(-0.02, 0.05) + rng.normal(0, 0.045, 2)), 1])
    head_to_fine = (
        similarity(fine_size / field, rng.normal(0, 9), (fine_size / 2, fine_size / 2))
        @ stretch
        @ similarity(shift=-middle)
    )
    return Framing(size, spacing_mm, fine_size, head_to_fine, rng.normal(0.02, 0.18), youth)


def _coil(framing: Framing, rng: np.random.Generator) -> np.ndarray:
    """Return the sensitivity of a coil in front of the mouth, around the head or at the neck."""
    shape = (framing.fine_size,) * 2
    field = framing.size * framing.spacing_mm
    y, x = np.ogrid[: shape[0], : shape[1]]
    facial = rng.uniform() < 0.7
    corners = ((-30, -15), (15, 45)) if facial else ((60, -90), (130, 50))
    at = framing.to_fine(rng.uniform(*corners, (1, 2)))[0]
    distance = np.hypot(x - at[0], (y - at[1]) * rng.uniform(0.7, 1.3)) * field / shape[0]
    reach = rng.uniform(38, 90) if facial and rng.uniform() < 0.65 else rng.uniform(80, 300)
    gain = (1 + (distance / reach) ** 2) ** -rng.uniform(0.8, 1.4) + rng.uniform(0, 0.12)
    return gain * np.exp(rng.uniform(0.03, 0.25) * smooth_noise(rng, shape, shape[0] / 3))


def near_metal(
    framing: Framing, tooth: np.ndarray, radius_mm: float, rng: np.random.Generator
) -> np.ndarray:
    """Return the signal left around dental work near a tooth: a void with a bright crescent."""
    y, x = np.ogrid[: framing.fine_size, : framing.fine_size]
    at = framing.to_fine(tooth + rng.uniform((-2, -9), (14, 9)))[0]
    radius = radius_mm * framing.fine_size / (framing.size * framing.spacing_mm)
    place = ((x - at[0]) * rng.uniform(0.8, 1.2) + 1j * (y - at[1])) / radius
    distance, side = np.abs(place), np.cos(np.angle(place) - rng.uniform(0, 2 * np.pi))
    crescent = rng.uniform(0, 1.2) * np.maximum(side, 0) * np.exp(-((6 * (distance - 1.15)) ** 2))
    return 1 - np.exp(-(distance ** rng.uniform(3, 6))) + crescent


def acquire(
    head: np.ndarray, framing: Framing, rng: np.random.Generator, noise: np.random.Generator
) -> np.ndarray:
    """Return an 8-bit frame. `rng` sets up the scanner and `noise` differs from frame to frame."""
    size, fine_size = framing.size, framing.fine_size
    image = (head * _coil(framing, rng)).astype(np.float32)
    frequency = fft.fftfreq(size, 1 / size).round().astype(int)
    spectrum = fft.fft2(image)[np.ix_(frequency, frequency)] * (size / fine_size) ** 2
    radius = np.hypot(frequency[:, None], frequency) / (size / 2)
    # Fast scans leave out lines in one direction.
    short = np.expand_dims(frequency / (size / 2), rng.integers(2)) * max(rng.uniform(-2, 1.2), 0)
    window = np.exp(-max(rng.uniform(-0.4, 1.8), 0) * radius**2 - short**2)
    # Off resonance, a spiral read-out smears edges. It varies over the head, so it is mixed in.
    phase = max(rng.uniform(-4, 4), 0) * radius**2
    share = np.clip(0.4 + 0.4 * smooth_noise(rng, (size, size), size / 5), 0, 1)
    image = fft.ifft2(spectrum * window).real
    image += share * (np.abs(fft.ifft2(spectrum * window * np.exp(1j * phase))) - image)
    level = np.percentile(image, 98)

    # Spiral and radial read-outs leave a halo and streaks. Noise is Rician once the phase is gone.
    halo = fft.ifft2(spectrum * np.exp(-((radius * 22 / framing.spacing_mm) ** 2))).real
    streaks = smooth_noise(noise, (size, size), *rng.permutation([1.5, 14]))
    image += rng.uniform(0, 0.4) ** 2 * halo + level * rng.uniform(0, 0.15) ** 2 * streaks
    white = noise.normal(size=(size, size)) + 1j * noise.normal(size=(size, size))
    grain = fft.ifft2(white * window ** rng.uniform(0, 2), norm="ortho")
    image = np.abs(image + level * np.exp(rng.uniform(-5.3, -2.6)) * grain)
    gamma = np.exp(rng.normal(-0.02, 0.12))
    frame = np.round(255 * np.minimum(image / (level * rng.uniform(0.9, 1.9)), 1) ** gamma)
    quality = int(rng.integers(55, 95))
    return _compressed(frame, quality) if rng.uniform() < 0.15 else frame.astype(np.uint8)


def _compressed(frame: np.ndarray, quality: int) -> np.ndarray:
    """Return the frame with the blocks and ripples that a video's codec leaves."""
    Image.fromarray(frame.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))
