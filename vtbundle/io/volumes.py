"""Find the midsagittal slice of a volume, and tell a stack of slices from a clip."""

import numpy as np
from scipy.ndimage import uniform_filter

from vtbundle.errors import InputError
from vtbundle.series import Slice

# A whole head has about 0.1, a few slices around its midline up to 0.65, and ones beside it 0.8.
_MAX_ASYMMETRY = 0.75


def _coarse(stack: np.ndarray) -> np.ndarray:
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
    rows, count = _coarse(slices), len(slices)
    reach = max(1, count // 4)
    offsets = np.arange(1, reach + 1)

    def asymmetry(at: int) -> float:
        left, right = rows[at - offsets], rows[at + offsets]
        change = ((left - rows[at]) ** 2).sum() + ((right - rows[at]) ** 2).sum()
        return float(((left - right) ** 2).sum() / change) if change else 1.0

    scores = {at: asymmetry(at) for at in range(reach, count - reach)}
    best = min(scores, key=lambda at: (scores[at], abs(2 * at + 1 - count)))
    return best, scores[best]


def midsagittal(name: str, slices: np.ndarray, axis: int | None = None) -> Slice:
    """Return which of a stack of sagittal slices is in the middle of the head."""
    index, asymmetry = mirror_plane(slices) if len(slices) > 2 else (0, 1.0)
    if asymmetry > _MAX_ASYMMETRY:
        raise InputError(
            f"{name} holds {len(slices)} slices, and none is the mirror plane of the others. "
            "Export the midsagittal one alone or, if they are frames, save them as a clip."
        )
    return Slice(index, len(slices), axis)


def most_tissue_changes(stack: np.ndarray) -> bool:
    """Whether most tissue differs between the images, where a clip's skull and spine would stay.

    A few slices of a head differ by over 12%, and clean clips by under 8%. Noisy ones reach 18%.
    """
    rows = _coarse(stack[np.linspace(0, len(stack) - 1, min(len(stack), 33)).astype(int)])
    if len(rows := rows[np.ptp(rows, axis=1) > 0]) < 2:
        return False
    rows -= rows.min()
    rows /= rows.mean(1, keepdims=True)
    middle = rows[len(rows) // 2]
    tissue = middle > np.quantile(middle, 0.5, method="lower")
    change = np.median(np.abs(rows[:, tissue] / middle[tissue] - 1), axis=1)
    return bool(np.quantile(change, 0.75) > 0.08)


def leaves_the_head(frames: np.ndarray) -> bool:
    """Whether a stack runs through a whole head: neighbours are alike, yet far frames are not."""
    flat = np.nan_to_num(frames[:, ::2, ::2].reshape(len(frames), -1).astype(np.float32))
    flat -= flat.mean(1, keepdims=True)
    length = np.linalg.norm(flat, axis=1)
    flat = flat[length > 0] / length[length > 0, None]
    if len(flat) < 8:
        return False
    neighbours = np.median((flat[1:] * flat[:-1]).sum(1))
    return bool(neighbours > 0.85 and np.quantile(flat @ flat[len(flat) // 2], 0.15) < 0.6)


def ends_in_air(stack: np.ndarray) -> bool:
    """Whether the images at either end of a stack hold far less tissue than its middle."""
    brightness = np.array([np.nan_to_num(image).mean() for image in stack]) - np.nanmin(stack)
    ends = max(2, len(stack) // 10)  # More than one, which could be a blank frame.
    return bool(
        min(brightness[:ends].max(), brightness[-ends:].max()) < 0.5 * np.median(brightness)
    )
