"""Give a training item what the second stage reads: the frame at its own resolution."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from vtbundle.contours.pose import FROM_MM, MEAN_SHAPE, VIEW_MM
from vtbundle.geometry import apply_affine, similarity
from vtbundle.transforms.view import SampleViewd, above_air, no_finer, to_unit_square

FINEST_MM = 0.8  # The step of a strip's samples. A finer frame is averaged down to it.
_SIDE = 288


def detailed(images: torch.Tensor, pose: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
    """Return images (F, rows, columns) fit to take strips from, and the map from mm to them."""
    to_pixels = pose @ FROM_MM
    stride = np.hypot(*to_pixels[:2, :2].T) * FINEST_MM * 1.25
    return no_finer(images, stride), to_unit_square(to_pixels, images.shape[1:])


class SampleStagesd(SampleViewd):
    """Sample the first stage's view as `SampleViewd` does, and add the second stage's inputs.

    The item needs `head_pose`, a copy of its `pose` from before the view was augmented. It gains:

    - `detail`, the frame's own pixels around the head, and `to_detail`, the map from mm to them;
    - `unwarp` and `to_head`, which take points from the view to mm in the head's standard view;
    - `head_points`, the labels in those mm, and `hidden`, as in `framing`.

    Args:
        jitter: Spread of the head's size, and of the logarithm of a gamma for `detail`.
    """

    def __init__(self, size: int, warp: float = 0.0, jitter: float = 0.0) -> None:
        super().__init__(size, warp)
        self.jitter = jitter

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        points, frame = data["points"], data["image"]
        zoom, degrees, gamma = self.R.normal(0, self.jitter, 3) * (1, 60, 2)
        head = data["head_pose"] @ similarity(np.exp(zoom), degrees)
        known, to_view = np.isfinite(points), np.linalg.inv(data["pose"])
        filled = np.where(known, points, apply_affine(head, MEAN_SHAPE))
        view = self.sample(images := above_air(frame[None]), {**data, "points": filled})
        to_mm = np.linalg.inv(head) * VIEW_MM / 2

        images, to_image = detailed(images, head)
        extent = np.array(images.shape[:0:-1])
        corner = (((to_image[:, 2] + 1) * extent - _SIDE) // 2).astype(int).clip(0)
        part = images[0, corner[1] : corner[1] + _SIDE, corner[0] : corner[0] + _SIDE]
        detail = torch.zeros(_SIDE, _SIDE)
        detail[: part.shape[0], : part.shape[1]] = (part / (part.max() + 1e-30)) ** np.exp(gamma)
        to_image = to_image * extent[:, None] / _SIDE
        to_image[:, 2] += (extent - 2 * corner) / _SIDE - 1

        beyond = (np.abs((points + 0.5) / frame.shape[::-1] - 0.5) > 0.5).any(1)
        hidden = data.get("hidden", 0.0) + (0 if "absent" in data else 0 * points[:, 0])
        added = {
            "points": np.where(known, view["points"].numpy(), np.nan),
            "unwarp": apply_affine(to_view, filled) - view["points"].numpy(),
            "to_head": (to_mm @ data["pose"])[:2],
            "to_detail": to_image,
            "head_points": apply_affine(to_mm, points),
            "person": np.array(data.get("person", np.nan)),
            "hidden": np.where(beyond, 1, hidden),
        }
        added = {key: torch.from_numpy(own.astype(np.float32)) for key, own in added.items()}
        return view | added | {"detail": detail}
