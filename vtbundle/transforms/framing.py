"""Augment how a training item is framed.

These change the item's `pose` or its borders. `SampleViewd` then resamples the image only once.
Those that cover a part of the head say so in `hidden`: 1 for a point that cannot be seen, 0 for one
that can, and NaN for one that might.
"""

import string
from collections.abc import Mapping
from typing import Any

import numpy as np
from monai.transforms import RandomizableTransform, Transform
from PIL import Image, ImageDraw
from scipy.special import expit

from vtbundle.contours.pose import ORIENTATIONS, VIEW_MM, frame_pose
from vtbundle.geometry import apply_affine, similarity
from vtbundle.simulator.brain import paint_brain
from vtbundle.simulator.tissues import smooth_noise

type Item = Mapping[str, Any]


def _hiding(data: Item, image: np.ndarray, hidden: np.ndarray) -> Item:
    before = data.get("hidden", 0)
    either = np.where((before == 1) | (hidden == 1), 1, before + hidden)
    return {**data, "image": image, "hidden": either}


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
    """Show no upright vocal tract: a turned or mirrored one, the skull, a brain or noise.

    The network learns to answer with flat maps, which is how the inferer tells poses apart.
    """

    def __call__(self, data: Item) -> Item:
        image, pose, kind = data["image"], data["pose"], self.R.uniform()
        rng, hidden = np.random.default_rng(self.R.randint(2**31)), np.nan
        if kind < 0.5:
            pose = pose @ ORIENTATIONS[self.R.randint(1, len(ORIENTATIONS))]
        elif kind < 0.62:
            away = similarity(1, self.R.uniform(-110, 30)) @ similarity(0.6, 0, (1.05, 0))
            pose = pose @ away @ ORIENTATIONS[self.R.randint(len(ORIENTATIONS))]
        elif kind < 0.9:
            image = paint_brain(rng)
            turn = similarity(
                rng.uniform(0.55, 1.2), 90 * int(rng.integers(4)), rng.normal(0, 0.15, 2)
            )
            pose = frame_pose(image.shape) @ turn
        else:
            grain, hidden = len(image) / np.exp(rng.uniform(1, 4.5, 2)), 1.0
            image = np.clip(smooth_noise(rng, image.shape, *grain), rng.uniform(-3, 0.5), 2)
        points = np.full_like(data["points"], np.nan)
        nothing = {"points": points, "hidden": np.full(len(points), hidden), "absent": True}
        return {**data, "image": image, "pose": pose, **nothing}


class RandOutOfViewd(RandomizableTransform):
    """With chance `prob`, cut off one side of the head, or let the coil's signal fade out there.

    The hidden points keep their labels, so that a network does not pull them into what is left.
    """

    # The way out of the view, its share of the cuts, and where a cut may lie along it.
    _SIDES = (
        (90, 0.55, 0.15, 0.8),
        (180, 0.25, 0.3, 0.8),
        (270, 0.12, 0.35, 0.8),
        (0, 0.08, 0.35, 0.75),
    )

    def __call__(self, data: Item) -> Item:
        self.randomize(None)
        if not self._do_transform:
            return data
        degrees, _, near, far = self._SIDES[self.R.choice(4, p=[side[1] for side in self._SIDES])]
        to_cut = similarity(VIEW_MM / 2, self.R.normal(-degrees, 9)) @ np.linalg.inv(data["pose"])
        to_cut[0, 2] -= self.R.uniform(near, far) * VIEW_MM / 2
        image = np.nan_to_num(data["image"].astype(np.float32))
        image -= image.min()
        y, x = np.ogrid[: image.shape[0], : image.shape[1]]
        beyond_mm = (to_cut[0, 0] * x + to_cut[0, 1] * y + to_cut[0, 2]).astype(np.float32)
        points_mm = apply_affine(to_cut, data["points"])[:, 0]
        if self.R.uniform() < 0.65:
            hidden = np.where(np.abs(points_mm) > 0.5, points_mm > 0, np.nan)
            return _hiding(data, image * (beyond_mm < 0), hidden)
        width, noise = self.R.uniform(2, 11), self.R.uniform(0.1, 0.24) ** 2
        rng = np.random.default_rng(self.R.randint(2**31))
        grain = self.R.uniform(1, 1.8)
        real, imaginary = (smooth_noise(rng, image.shape, grain) for _ in range(2))
        level = noise * np.quantile(image[::3, ::3], 0.98)
        image = np.hypot(image * expit(-beyond_mm / width) + level * real, level * imaginary)
        contrast = expit(-points_mm / width) / noise
        return _hiding(data, image, np.select([contrast < 2, contrast > 7], [1, 0], np.nan))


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
        edge = np.rot90(image, side := self.R.randint(4))
        edge = edge[: self.R.randint(1, int(self.share * len(edge)) + 2)]
        fills = (0.0, 0.0, self.R.uniform(), self.R.uniform(size=edge.shape))
        edge[:] = low + (high - low) * fills[self.R.randint(len(fills))]
        (x, y), (rows, columns) = data["points"].T, image.shape
        return _hiding(data, image, (y, columns - 1 - x, rows - 1 - y, x)[side] < len(edge) - 0.5)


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
