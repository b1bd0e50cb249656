"""Paint an axial or coronal slice of a brain, which must never be taken for a vocal tract."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from vtbundle.simulator.tissues import smooth_noise

_SIZE = 80


def paint_brain(rng: np.random.Generator) -> np.ndarray:
    """Return a square image in any contrast, with or without a scalp, sharp or blurred."""
    uniform, shape = rng.uniform, (_SIZE, _SIZE)
    y, x = np.ogrid[-1 : 1 : _SIZE * 1j, -1 : 1 : _SIZE * 1j]

    def pattern(grain: float) -> np.ndarray:
        noise, alike = smooth_noise(rng, shape, grain), uniform(0.2, 0.7)
        return (1 - alike) * noise + alike * noise[:, ::-1]

    def oval(across: float, down: float, width: float, height: float) -> np.ndarray:
        return expit(8 * (1 - np.hypot((np.abs(x) - across) / width, (y - down) / height)))

    size = uniform(0.5, 0.9)
    radius = np.hypot(x / uniform(0.7, 0.95), y) / size + uniform(0, 0.15) * pattern(20)
    folds = np.tanh(2 * pattern(uniform(2, 5))) * (0.3 + radius)
    image = 1 + uniform(0.03, 0.35) * folds + uniform(0, 0.25) * pattern(uniform(8, 25))
    fluid = uniform(0, 0.4) if uniform() < 0.5 else uniform(1.2, 2.2)
    ventricles = oval(*uniform((0, -0.2, 0.03, 0.05), (0.2, 0.2, 0.14, 0.4)))
    fissure = uniform() * np.exp(-((x / 0.025) ** 2))
    image += np.maximum(ventricles, fissure) * (fluid - image)
    for _ in range(rng.integers(4)):  # Sinuses and ear canals wipe out the signal near them.
        image *= 1 - uniform(0.5, 1) * oval(*uniform((0, -0.8, 0.08, 0.08), (0.7, 0.6, 0.3, 0.3)))
    image *= expit(uniform(10, 50) * (0.88 - radius))
    image += max(uniform(-1.5, 2), 0) * np.exp(-(((radius - 1.05) / uniform(0.03, 0.07)) ** 2))
    image += max(uniform(-2, 1.5), 0) * oval(0.33 * size, -0.95 * size, 0.13, 0.13)
    noise = uniform(0, 0.08) * rng.standard_normal(shape) * (radius < uniform(0.9, 2.5))
    return np.abs(gaussian_filter(image, uniform(0, 1.2)) + noise).astype(np.float32)
