"""Run a network that cannot find the head itself, on one view of each frame."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from monai.inferers import Inferer

from vtbundle.contours.pose import by_pose, frame_pose
from vtbundle.cpu import core_pool
from vtbundle.geometry import apply_affine
from vtbundle.inferers.locating import Network, no_vocal_tract
from vtbundle.pipeline import Pipeline, Step
from vtbundle.transforms.view import sample_view


class ViewInferer(Inferer):
    """Trace a series batch by batch, in the view that another bundle chose or as whole frames.

    Args:
        view_size: Pixels along a side of the network's input.
        scaling: Scales the brightness of a batch's `image`.
        decoding: Turns a batch's `pred` into `points`, `confidence` and their `layout`.
        locator: The pipeline of a `vocal_tract` bundle. Only its pose is used, and a frame in which
            it finds no vocal tract stays empty. With None, the view is the frame as it is stored.
        device: Where the network is.
        batch_size: Frames in a batch.
    """

    def __init__(
        self,
        view_size: int,
        scaling: Step,
        decoding: Step,
        locator: Pipeline | None = None,
        device: torch.device | str = "cpu",
        batch_size: int = 16,
    ) -> None:
        self.view_size, self.scaling, self.decoding = view_size, scaling, decoding
        self.locator, self.device, self.batch_size = locator, torch.device(device), batch_size

    def __call__(  # type: ignore[override]
        self,
        inputs: Mapping[str, Any],
        network: Network,
        progress: Callable[[int], Any] = lambda frames: None,
    ) -> dict[str, Any]:
        """Add `points`, `confidence` and `layout` to an item with a `series` and `blank` frames."""
        series, poses = inputs["series"], self._poses(inputs)
        frames = np.flatnonzero(np.isfinite(poses[:, 0, 0]) & ~inputs["blank"])
        batches = np.array_split(frames, -(-len(frames) // self.batch_size))
        result: dict[str, Any] = {}
        with core_pool() as pool:
            predict = partial(self._predict, network, series.frames, poses)
            for batch, found in zip(batches, pool.map(predict, batches), strict=True):
                result["layout"] = found.pop("layout")
                for key, part in found.items():
                    if key not in result:
                        result[key] = np.full((len(series), *part.shape[1:]), np.nan, np.float32)
                    result[key][batch] = part
                progress(len(batch))
        if np.isnan(result["points"]).all():
            raise no_vocal_tract(series)
        if self.locator:
            result["provenance"] = {"located_with": self.locator.provenance}
        return {**inputs, **result}

    def _poses(self, inputs: Mapping[str, Any]) -> np.ndarray:
        if self.locator:
            return self.locator.infer(inputs)["poses"]
        series = inputs["series"]
        return np.tile(frame_pose(series.frame_shape, series.pixel_aspect), (len(series), 1, 1))

    @torch.inference_mode()
    def _predict(
        self, network: Network, pixels: np.ndarray, poses: np.ndarray, frames: np.ndarray
    ) -> dict[str, Any]:
        stills = by_pose(frames, poses)
        views = torch.cat([sample_view(pixels[i], poses[i[0]], self.view_size) for i in stills])
        image = self.scaling({"image": views.to(self.device)})["image"]
        decoded = self.decoding({"pred": network(image)})
        return {
            "points": apply_affine(poses[frames], decoded["points"].cpu().numpy()),
            "confidence": decoded["confidence"].cpu().numpy(),
            "layout": decoded["layout"],
        }
