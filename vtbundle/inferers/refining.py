"""Move the points that the first stage found onto the scan's edges, and tell what touches."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from monai.inferers import Inferer
from scipy.special import expit

from vtbundle.contours.layout import CONSTRICTIONS
from vtbundle.contours.pose import FROM_MM
from vtbundle.cpu import core_pool
from vtbundle.geometry import apply_affine
from vtbundle.inferers.locating import batch_length, no_vocal_tract
from vtbundle.networks.strip_net import Refined, sample_strips
from vtbundle.runtime.session import Engine
from vtbundle.transforms.detail import detailed
from vtbundle.transforms.view import above_air

Refiner = Callable[[torch.Tensor, torch.Tensor], Refined] | Engine


class RefiningInferer(Inferer):
    """Run the second stage on each frame that the first has traced, batch by batch.

    Args:
        device: Where the network is.
        batch_size: Most frames in a batch. Large ones go in smaller batches.
    """

    def __init__(self, device: torch.device | str = "cpu", batch_size: int = 32) -> None:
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
        series, poses, points = inputs["series"], inputs["poses"], inputs["points"]
        frames = np.flatnonzero(np.isfinite(poses[:, 0, 0]))
        size = batch_length(series, self.batch_size)
        batches = [
            batch
            for still in np.split(
                frames, 1 + np.flatnonzero(np.diff(poses[frames], axis=0).any((1, 2)))
            )
            for batch in np.array_split(still, -(-len(still) // size))
        ]
        shapes = [points.shape, *[points.shape[:2]] * 3, (len(series), len(CONSTRICTIONS))]
        result = [np.full(shape, np.nan, np.float32) for shape in shapes]
        progress(len(series) - len(frames))
        with core_pool() as pool:
            refine = partial(self._refine, network, inputs)
            apply = pool.map if len(batches) > 1 else map
            for batch, found in zip(batches, apply(refine, batches), strict=True):
                for whole, part in zip(result, found, strict=True):
                    whole[batch] = part
                progress(len(batch))
        found = dict(zip(Refined._fields, result, strict=True))
        if not (found["hidden"] < 0.5).any():
            raise no_vocal_tract(series)
        # Neither stage's doubt alone tells a wrong contour as well as their mean.
        found["confidence"] = (inputs["confidence"] + found.pop("near")) / 2
        return {**inputs, **found}

    @torch.inference_mode()
    def _refine(
        self, network: Refiner, item: Mapping[str, Any], frames: np.ndarray
    ) -> list[np.ndarray]:
        pose, is_engine = item["poses"][frames[0]], isinstance(network, Engine)
        images, to_image = detailed(above_air(item["series"].frames[frames], is_engine), pose)
        start = apply_affine(np.linalg.inv(pose @ FROM_MM), item["points"][frames])
        tensor = partial(torch.as_tensor, dtype=torch.float32, device=self.device)
        strips = sample_strips(tensor(images), at := tensor(start), tensor(to_image)[None])
        points, *logits = (torch.as_tensor(own).cpu().numpy() for own in network(strips, at))
        return [apply_affine(pose @ FROM_MM, points), *map(expit, logits)]
