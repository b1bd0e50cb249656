"""Find the midsagittal slice of a whole head, or of a few slices around its midline."""

import numpy as np
from scipy.ndimage import uniform_filter

from vtbundle.errors import InputError
from vtbundle.io.tiles import TILES, shrunk, tiled
from vtbundle.series import MIN_SIDE, Slice

_DEEP = 32  # With this many slices, a slight tilt hardly disturbs the symmetry.
_MAX_ASYMMETRY = 0.28  # A head has 0.1 to 0.2 from left to right, and 0.3 to 0.7 along other axes.
_MIN_EVIDENCE = 0.25  # Slices around the midline have about 0.7, and those beside it 0.15.


def coarse(stack: np.ndarray) -> np.ndarray:
    """Return the images of a stack as rows of about 32 x 32 local means, which drown the noise."""
    step = [max(1, side // 32) for side in stack.shape[1:]]
    means = (
        uniform_filter(np.nan_to_num(i.astype(np.float32)), [2 * s for s in step]) for i in stack
    )
    return np.stack([image[:: step[0], :: step[1]].ravel() for image in means])


def mirror_plane(slices: np.ndarray) -> tuple[int, float]:
    """Return the slice about which three or more are most symmetric, and how far from it they are.

    That is 0 for a perfect mirror, and about 1 for unrelated slices. The middle half is searched.
    """
    rows, count = coarse(slices), len(slices)
    reach = max(1, count // 4)
    offsets = np.arange(1, reach + 1)

    def asymmetry(at: int) -> float:
        left, right = rows[at - offsets], rows[at + offsets]
        change = ((left - rows[at]) ** 2).sum() + ((right - rows[at]) ** 2).sum()
        return float(((left - right) ** 2).sum() / change) if change else 1.0

    scores = {at: asymmetry(at) for at in range(reach, count - reach)}
    best = min(scores, key=lambda at: (scores[at], abs(2 * at + 1 - count)))
    return best, scores[best]


def mirrored_axis(volume: np.ndarray, limit: float = _MAX_ASYMMETRY) -> int | None:
    """Return the axis along which a volume is most symmetric, if its asymmetry is below a limit."""
    if min(volume.shape) < MIN_SIDE:
        return None
    scores = [mirror_plane(np.moveaxis(volume, axis, 0))[1] for axis in range(3)]
    return int(np.argmin(scores)) if min(scores) < limit else None


def _mirror_evidence(slices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how well each tile is mirrored at each half slice, and its share of the change.

    Two slices speak for the place midway if they are more alike than the slices between them, and
    others as far apart, would lead one to expect.
    """
    tiles, count = tiled(np.sqrt(shrunk(slices))), len(slices)
    products = tiles @ tiles.transpose(0, 2, 1)
    own = np.einsum("tii->ti", products)
    apart = np.maximum(own[:, :, None] + own[:, None] - 2 * products, 0)
    change = np.diagonal(apart, 2, 1, 2).mean(1) + 1e-9
    floor, usual = 0.05 * change.mean(), np.zeros((len(tiles), 1))
    evidence, pairs = np.zeros((len(tiles), 2 * count - 1)), np.zeros(2 * count - 1)
    for step in range(2, min(count, _DEEP)):
        first = np.arange(count - step)
        left, between = first[:, None], first[:, None] + np.arange(1, step)
        direct = apart[:, first, first + step] + floor
        detour = (apart[:, left, between] + apart[:, between, left + step]).mean(2) + floor
        usual = np.maximum(usual, direct.mean(1, keepdims=True))
        evidence[:, 2 * first + step] += np.log(np.sqrt(detour * usual) / direct)
        pairs[2 * first + step] += 1
    return evidence / np.maximum(pairs, 1), change / change.sum()


def _tilted_plane(slices: np.ndarray) -> tuple[int, float]:
    """Return the slice nearest to a mirror plane that may be tilted, and the evidence for it.

    A head that is turned by 3° has its midline three slices further at the nose than at the neck.
    The plane is read off where the slices differ most, which is in the face and the pharynx.
    """
    evidence, shares = _mirror_evidence(slices)
    places = np.indices((TILES, TILES)).reshape(2, -1).T / (TILES / 2)
    tilts = (np.indices((13, 13)).reshape(2, -1).T - 6) * max(1, min(len(slices), _DEEP) / 15)
    shifts = np.rint(tilts @ (places - shares @ places).T).astype(int)
    margin = np.abs(shifts).max()
    padded = np.pad(evidence * shares[:, None], ((0, 0), (margin, margin)))
    at = shifts[:, :, None] + margin + np.arange(evidence.shape[1])
    scores = padded[np.arange(len(padded))[:, None], at].sum(1).max(0)
    best = int(scores.argmax())
    sides = {best // 2, (best + 1) // 2}
    return max(sides, key=lambda number: scores[2 * number]), float(scores[best])


def midsagittal(name: str, slices: np.ndarray, axis: int | None = None) -> Slice:
    """Return which of a stack of sagittal slices is in the middle of the head."""
    if len(slices) >= _DEEP and (found := mirror_plane(slices))[1] < _MAX_ASYMMETRY:
        return Slice(found[0], len(slices), axis)
    index, evidence = _tilted_plane(slices) if len(slices) > 2 else (0, 0.0)
    if evidence < _MIN_EVIDENCE:
        raise InputError(
            f"{name} holds {len(slices)} slices, and none is the mirror plane of the others. "
            "Export the midsagittal one alone or, if they are frames, save them as a clip."
        )
    return Slice(index, len(slices), axis)


def symmetry(image: np.ndarray) -> float:
    """Return how like its mirror image along x an image is, up to 1. An axial slice is much so."""
    small = np.sqrt(shrunk(image[None])[0])
    detail = uniform_filter(small, 2) - uniform_filter(small, 9)
    matches = np.fft.irfft(np.fft.rfft(detail) ** 2).sum(0)  # With its mirror, at every shift.
    return float(matches.max() / ((detail**2).sum() or 1))
