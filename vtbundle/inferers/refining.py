"""Move the points that the first stage found onto the scan's edges, and tell what touches."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from monai.inferers import Inferer
from scipy.special import expit

from vtbundle.anatomy import POINT_COUNT
from vtbundle.contours.gliding import frames_a_step, glide, like_their_neighbours
from vtbundle.contours.layout import CONSTRICTIONS
from vtbundle.contours.pose import FROM_MM, by_pose
from vtbundle.cpu import core_pool
from vtbundle.geometry import apply_affine
from vtbundle.inferers.locating import batch_length, no_vocal_tract
from vtbundle.networks.strip_net import Refined, sample_strips
from vtbundle.runtime.session import Engine
from vtbundle.transforms.detail import detailed
from vtbundle.transforms.view import above_air

Refiner = Callable[[torch.Tensor, torch.Tensor], Refined] | Engine

_CALM = 0.12  # A change in the chance of a closure that is only noise.


class RefiningInferer(Inferer):
    """Run the second stage on each frame that the first has traced, batch by batch.

    Args:
        device: Where the network is.
        batch_size: Most frames in a batch. Large ones go in smaller batches.
        max_step_s: In a fast clip, frames this far apart are read first.
        still_mm: Those between are read too, unless no point moves this far and no contact changes.
    """

    def __init__(
        self,
        device: torch.device | str = "cpu",
        batch_size: int = 32,
        max_step_s: float = 0.0,
        still_mm: float = 4.0,
    ) -> None:
        self.max_step_s, self.still_mm = max_step_s, still_mm
        self.device, self.batch_size = torch.device(device), batch_size

    def __call__(  # type: ignore[override]
        self,
        inputs: Mapping[str, Any],
        network: Refiner,
        progress: Callable[[int], Any] = lambda frames: None,
    ) -> dict[str, Any]:
        """Replace an item's `points` and `confidence`, and add three chances from 0 to 1.

        `touches` and `hidden` are of each point, and `closed` of each of `CONSTRICTIONS`.
        """
        series, poses = inputs["series"], inputs["poses"]
        frames = np.flatnonzero(np.isfinite(poses[:, 0, 0]))
        size = batch_length(series, self.batch_size)
        points = np.full_like(inputs["points"], np.nan)
        chances = np.full((len(series), 3 * POINT_COUNT + len(CONSTRICTIONS)), np.nan, np.float32)
        near, touches, hidden, closed = np.split(chances, POINT_COUNT * np.arange(1, 4), 1)
        progress(len(series) - len(frames))
        with core_pool() as pool:

            def refine(wanted: np.ndarray) -> None:
                stills = by_pose(wanted, poses)
                batches = [
                    part for own in stills for part in np.array_split(own, -(-len(own) // size))
                ]
                apply = pool.map if len(batches) > 1 else map
                parts = apply(partial(self._refine, network, inputs), batches)
                for batch, part in zip(batches, parts, strict=True):
                    points[batch], chances[batch] = part
                    progress(len(batch))

            step = frames_a_step(series.time_s, self.max_step_s)
            refine(keys := np.union1d(frames[::step], frames[-1:]))
            if len(between := np.setdiff1d(frames, keys)):
                # A closure that begins or ends is timed to the frame.
                ends = closed[keys[np.searchsorted(keys, between) - [[1], [0]]]]
                calm = ((np.ptp(ends, axis=0) < _CALM) | (ends > 0.5).all(0)).all(1)
                calm &= like_their_neighbours(series.frames)[between]
                limits = self.max_step_s, self.still_mm
                left = glide(
                    points, chances, poses.copy(), series.time_s, keys, between[calm], *limits
                )
                progress(len(between) - len(left := np.union1d(left, between[~calm])))
                if len(left):
                    refine(left)
        if not (hidden < 0.5).any():
            raise no_vocal_tract(series)
        # Neither stage's doubt alone tells a wrong contour as well as their mean.
        found = {"points": points, "confidence": (inputs["confidence"] + near) / 2}
        return {**inputs, **found, "touches": touches, "hidden": hidden, "closed": closed}

    @torch.inference_mode()
    def _refine(
        self, network: Refiner, item: Mapping[str, Any], frames: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        pose, is_engine = item["poses"][frames[0]], isinstance(network, Engine)
        images, to_image = detailed(above_air(item["series"].frames[frames], is_engine), pose)
        start = apply_affine(np.linalg.inv(pose @ FROM_MM), item["points"][frames])
        tensor = partial(torch.as_tensor, dtype=torch.float32, device=self.device)
        strips = sample_strips(tensor(images), at := tensor(start), tensor(to_image)[None])
        points, *logits = (torch.as_tensor(own).cpu().numpy() for own in network(strips, at))
        return apply_affine(pose @ FROM_MM, points), expit(np.hstack(logits))
