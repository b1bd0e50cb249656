"""Augment how a training item is framed.

These change the item's `pose` or its borders. `SampleViewd` then resamples the image only once.
"""

import string
from collections.abc import Mapping
from typing import Any

import numpy as np
from monai.transforms import RandomizableTransform, Transform
from PIL import Image, ImageDraw

from vtbundle.contours.pose import ORIENTATIONS, frame_pose
from vtbundle.geometry import similarity
from vtbundle.simulator.tissues import smooth_noise

type Item = Mapping[str, Any]


class WholeFrameViewd(Transform):
    """Show the whole frame as it is stored, as both papers do, and not the located head."""

    def __call__(self, data: Item) -> Item:
        return {**data, "pose": frame_pose(data["image"].shape, data.get("aspect", 1.0))}


class RandRotateViewd(RandomizableTransform):
    """Turn the view by up to `degrees` either way."""

    def __init__(self, degrees: float) -> None:
        super().__init__()
        self.degrees = degrees

    def __call__(self, data: Item) -> Item:
        turn = self.R.triangular(-self.degrees, 0, self.degrees)
        return {**data, "pose": data["pose"] @ similarity(1, turn)}


class RandZoomViewd(RandomizableTransform):
    """Scale the head by `min_zoom` to `max_zoom`, and each axis by a further `stretch` or so."""

    def __init__(self, min_zoom: float, max_zoom: float, stretch: float = 0.0) -> None:
        super().__init__()
        self.range, self.stretch = np.log([min_zoom, max_zoom]), stretch

    def __call__(self, data: Item) -> Item:
        zoom = np.exp(self.R.uniform(*self.range) + self.R.normal(0, self.stretch, 2))
        return {**data, "pose": data["pose"] @ np.diag([*1 / zoom, 1])}


class RandShiftViewd(RandomizableTransform):
    """Move the view by up to `share` of its side along each axis."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def __call__(self, data: Item) -> Item:
        shift = self.R.triangular(-2 * self.share, 0, 2 * self.share, 2)
        return {**data, "pose": data["pose"] @ similarity(shift=shift)}


class RandAbsentd(RandomizableTransform):
    """Show no upright vocal tract: a turned or mirrored one, another part of the head, or noise.

    The network learns to answer with flat maps, which is how the inferer tells poses apart.
    """

    def __call__(self, data: Item) -> Item:
        image, pose, kind = data["image"], data["pose"], self.R.uniform()
        if kind < 0.7:
            pose = pose @ ORIENTATIONS[self.R.randint(1, len(ORIENTATIONS))]
        elif kind < 0.85:
            away = similarity(1, self.R.uniform(-110, 30)) @ similarity(0.6, 0, (1.05, 0))
            pose = pose @ away @ ORIENTATIONS[self.R.randint(len(ORIENTATIONS))]
        else:
            rng = np.random.default_rng(self.R.randint(2**31))
            grain = len(image) / np.exp(rng.uniform(1, 4.5, 2))
            image = np.clip(smooth_noise(rng, image.shape, *grain), rng.uniform(-3, 0.5), 2)
        points = np.full_like(data["points"], np.nan)
        return {**data, "image": image, "pose": pose, "points": points, "absent": True}


class RandBorderd(RandomizableTransform):
    """With chance `prob`, cover one edge of the frame with black, grey or a band of noise."""

    def __init__(self, prob: float, share: float = 0.12) -> None:
        super().__init__(prob)
        self.share = share

    def __call__(self, data: Item) -> Item:
        self.randomize(None)
        if not self._do_transform:
            return data
        image = data["image"].astype(np.float32)
        low, high = np.nanmin(image), np.nanmax(image)
        edge = np.rot90(image, self.R.randint(4))
        edge = edge[: self.R.randint(1, int(self.share * len(edge)) + 2)]
        fills = (0.0, 0.0, self.R.uniform(), self.R.uniform(size=edge.shape))
        edge[:] = low + (high - low) * fills[self.R.randint(len(fills))]
        return {**data, "image": image}


class RandMarksd(RandomizableTransform):
    """With chance `prob`, burn lines of text into the frame or lay a band of noise across it."""

    def __call__(self, data: Item) -> Item:
        self.randomize(None)
        if not self._do_transform:
            return data
        image = data["image"].astype(np.float32)
        high = np.nanmax(image) * self.R.uniform(0.5, 1)
        if self.R.uniform() < 0.5:
            image += self._text(image.shape) * (high - image)
        else:
            lines = image if self.R.uniform() < 0.5 else image.T
            start = self.R.randint(len(lines))
            band = lines[start : start + self.R.randint(1, len(lines) // 20 + 2)]
            band[:] = np.abs(band + self.R.normal(0, self.R.uniform(0.05, 0.3) * high, band.shape))
        return {**data, "image": image}

    def _text(self, shape: tuple[int, ...]) -> np.ndarray:
        page = Image.new("L", (side := self.R.randint(200, 480), side))
        for _ in range(self.R.randint(1, 5)):
            letters = list(string.ascii_uppercase + string.digits + ":.   ")
            words = "".join(self.R.choice(letters, self.R.randint(3, 16)))
            x, y = self.R.beta(0.5, 0.5, 2) * (side - 50, side - 12)
            ImageDraw.Draw(page).text((x, y), words, 255)
        return np.asarray(page.resize((shape[1], shape[0]), Image.Resampling.BILINEAR)) / 255
