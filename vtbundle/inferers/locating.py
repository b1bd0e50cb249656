"""Locate the head, then trace each frame in the standard view."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import torch
from monai.inferers import Inferer
from scipy.linalg import block_diag

from vtbundle.anatomy import POINT_COUNT
from vtbundle.contours.gliding import frames_a_step, glide
from vtbundle.contours.pose import (
    MEAN_SHAPE,
    ORIENTATIONS,
    VIEW_MM,
    fit_pose,
    frame_pose,
    is_mirrored,
)
from vtbundle.cpu import core_pool
from vtbundle.errors import InputError
from vtbundle.geometry import apply_affine, similarity
from vtbundle.runtime.session import Engine
from vtbundle.series import Series
from vtbundle.transforms.view import sample_view

type Network = Callable[[torch.Tensor], torch.Tensor]

_KEY_FRAMES, _SHORT = 9, 64
_STRETCH = 256  # Frames between looks at the pose. Fixed, so that results do not depend on cores.
_BATCH_PIXELS = 2**20
_UNSHARED = 4  # So few frames are not worth a hand-over to other threads.
_SHIFTS = (-0.4, 0.0, 0.4)
# Parts of the frame to search: all of it, and only if that fails, smaller and larger ones.
_SEARCHES = (
    [similarity()],
    [similarity(1.4), *(similarity(0.6, 0, (x, y)) for x in _SHIFTS for y in _SHIFTS)],
)


class Found(NamedTuple):
    """Points (N, POINT_COUNT, 2) in frame pixels, their confidence, and each view's pose."""

    points: np.ndarray
    confidence: np.ndarray
    poses: np.ndarray

    @property
    def score(self) -> np.ndarray:
        """Mean confidence of each frame."""
        return self.confidence.mean(1)

    def take(self, rows: np.ndarray, other: Found, chosen: np.ndarray) -> None:
        """Overwrite some rows with the chosen ones of `other`."""
        for own, new in zip(self, other, strict=True):
            own[rows] = new[chosen]


class LocatingInferer(Inferer):
    """Trace a series batch by batch, decoding at once so that heat maps never pile up.

    The head is searched for as the header has it, or upright and facing left, and failing that in
    every orientation. The mean shape is fitted to the surest answer. That pose serves the whole
    clip, except for frames in which the head has left it.

    Args:
        view_size: Pixels along a side of the network's input.
        decoding: Turns a batch's `pred` into `points` and `confidence`.
        device: Where the network is.
        batch_size: Most frames in a batch. Large ones go in smaller batches.
        min_confidence: A frame with a lower mean confidence shows no vocal tract.
        sure_confidence: A search that reaches this looks no further.
        max_drift_mm: How far the head may move before it is located again.
        max_step_s: In a fast clip only frames this far apart are traced, and the points glide from
            one to the next. That is for a second stage to put right.
        looks: A still is traced in so many slightly different views, and their points are averaged.
            The frames of a shorter clip than this share them.
    """

    takes_engine = True

    def __init__(
        self,
        view_size: int,
        decoding: Callable[[Mapping[str, Any]], Mapping[str, Any]],
        device: torch.device | str = "cpu",
        batch_size: int = 32,
        min_confidence: float = 0.45,
        sure_confidence: float = 0.7,
        max_drift_mm: float = 7.0,
        max_step_s: float = 0.0,
        looks: int = 1,
    ) -> None:
        self.max_step_s, self.looks = max_step_s, looks
        self.view_size, self.decoding, self.device = view_size, decoding, torch.device(device)
        self.batch_size, self.max_drift_mm = batch_size, max_drift_mm
        self.min_confidence, self.sure_confidence = min_confidence, sure_confidence

    def __call__(  # type: ignore[override]
        self,
        inputs: Mapping[str, Any],
        network: Network | Engine,
        progress: Callable[[int], Any] = lambda frames: None,
    ) -> dict[str, Any]:
        """Add `points`, `confidence` and `poses` to an item with a `series` and `blank` frames."""
        series, usable = inputs["series"], np.flatnonzero(~inputs["blank"])
        result = Found(
            np.full((len(series), POINT_COUNT, 2), np.nan, np.float32),
            np.full((len(series), POINT_COUNT), np.nan, np.float32),
            np.full((len(series), 3, 3), np.nan),
        )
        with core_pool() as pool:
            follower = _Follower(self, network, series, pool)
            follower.start(usable)
            progress(len(series) - len(usable))

            def trace(wanted: np.ndarray) -> None:
                stretches = np.split(wanted, 1 + np.flatnonzero(np.diff(wanted // stretch)))
                for frames, found in zip(stretches, follower.follow(stretches), strict=True):
                    sure = found.score >= self.min_confidence
                    result.take(frames[sure], found, sure)
                    progress(len(frames))

            step = frames_a_step(series.time_s, self.max_step_s)
            stretch, keys = _STRETCH * step, np.union1d(usable[::step], usable[-1:])
            trace(keys)
            if len(between := np.setdiff1d(usable, keys)):
                left = glide(*result, series.time_s, keys, between, self.max_step_s)
                progress(len(between) - len(left))
                if len(left):
                    trace(left)
            for frame in np.flatnonzero(result.score > 0) if self.looks > len(series) else ():
                follower.look_again(result, int(frame), self.looks // len(series))
        if np.isnan(result.confidence).all():
            raise no_vocal_tract(series)
        return {**inputs, **result._asdict()}


def batch_length(series: Series, most: int) -> int:
    """Return how many frames make a batch: fewer than `most` if they are large."""
    return min(most, _BATCH_PIXELS // series.frames[0].size + 1)


def no_vocal_tract(series: Series) -> InputError:
    return InputError(
        f"{series.name} shows no vocal tract that the model can find. "
        "Give reconstructed midsagittal MRI that reaches from the lips to the pharynx."
    )


class _Follower:
    """Keeps the pose of the head through one series."""

    def __init__(
        self, inferer: LocatingInferer, network: Network | Engine, series: Series, pool: Executor
    ) -> None:
        self.settings, self.network, self.series, self.pool = inferer, network, series, pool
        self.whole = self.pose = frame_pose(series.frame_shape, series.pixel_aspect)

    def start(self, usable: np.ndarray) -> None:
        """Find the pose that suits frames from all over the clip."""
        evenly = np.linspace(0, len(self.series) - 1, _KEY_FRAMES).round()
        keys = np.unique(usable[np.searchsorted(usable, evenly).clip(max=len(usable) - 1)])
        for frame in np.roll(keys, len(keys) // 2):
            if (pose := self._search(frame)) is not None:
                # All the key frames would take a short clip half as long again.
                few = np.unique([keys[0], frame, keys[-1]])
                found = self._predict(few if len(usable) < _SHORT else keys, [pose])
                sure = found.points[
                    found.score >= min(self.settings.min_confidence, found.score.max())
                ]
                self.pose = self._refit(np.median(sure, axis=0), pose)
                return
        raise no_vocal_tract(self.series)

    def follow(self, stretches: list[np.ndarray]) -> Iterator[Found]:
        """Trace stretch after stretch. The cores go on to the next while one is checked."""
        begun = self._begin(stretches[0], [self.pose])
        for frames, later in zip_longest(stretches, stretches[1:]):
            pose, finish = self.pose, begun
            if later is not None:
                begun = self._begin(later, [pose])
            yield self._mend(frames, finish(), pose)
            if later is not None and self.pose is not pose:
                begun = self._begin(later, [self.pose])

    def look_again(self, found: Found, frame: int, looks: int) -> None:
        """Replace a frame's points by their mean over views that are turned, scaled and shifted."""
        pose = self._refit(found.points[frame], found.poses[frame])
        spiral = np.exp(2.4j * np.arange(looks))  # The golden angle spreads any number evenly.
        shifts = 0.045 * spiral**3 * np.sqrt(np.linspace(0.2, 1, looks))
        views = [
            pose @ similarity(1 + 0.03 * way.real, 4 * way.imag, (shift.real, shift.imag))
            for way, shift in zip(spiral, shifts, strict=True)
        ]
        again = self._predict(np.array([frame]), views)
        found.points[frame], found.confidence[frame] = (
            again.points.mean(0),
            again.confidence.mean(0),
        )
        found.poses[frame] = self._refit(found.points[frame], pose)

    def _mend(self, frames: np.ndarray, found: Found, pose: np.ndarray) -> Found:
        """Give the frames that do not fit the pose one of their own."""
        # The surest go first, so that once a few show no head, the rest need not be searched.
        astray = np.argsort(-found.score, kind="stable")
        astray = astray[self._astray(found, pose)[astray]]
        guesses, failures, reach = found.points.copy(), 0, len(frames)
        while len(astray) and failures < 3:
            own = self._relocate(frames[astray[0]], self._refit(guesses[astray[0]], pose))
            if own is None:
                astray, failures = astray[1:], failures + 1
                continue
            tried = astray[:reach]
            again = self._predict(frames[tried], [own])
            better = again.score > found.score[tried]
            found.take(tried[better], again, better)
            settled = ~self._astray(again, own)
            settled[0] = True
            if settled.sum() > len(frames) / 2:
                self.pose = own
            astray = np.delete(astray, np.flatnonzero(settled))
            reach = 4 * settled.sum()  # Keeps the work linear if no two frames share a pose.
        return found

    def _relocate(self, frame: int, guess: np.ndarray) -> np.ndarray | None:
        pose, score = self._refine(frame, guess)
        if score < self.settings.sure_confidence and (searched := self._search(frame)) is not None:
            return self._refine(frame, searched)[0]
        return pose if score >= self.settings.min_confidence else None

    def _predict(self, frames: np.ndarray, poses: list[np.ndarray]) -> Found:
        """Run the network on many frames in one pose, or on one frame in many."""
        return self._begin(frames, poses)()

    def _begin(self, frames: np.ndarray, poses: list[np.ndarray]) -> Callable[[], Found]:
        """Set the cores to `_predict`, and return what waits for them."""
        size = batch_length(self.series, self.settings.batch_size)
        if len(frames) <= min(size, _UNSHARED):
            return partial(self._predict_batch, frames, poses)
        batches = np.array_split(frames, max(-(-len(frames) // size), 2))
        parts = self.pool.map(lambda batch: self._predict_batch(batch, poses), batches)
        return lambda: Found(*map(np.concatenate, zip(*parts, strict=True)))

    @torch.inference_mode()
    def _predict_batch(self, frames: np.ndarray, poses: list[np.ndarray]) -> Found:
        pixels, settings = self.series.frames[frames], self.settings
        size, unitless = settings.view_size, isinstance(self.network, Engine)
        # This changes a view's last bits, so it must not depend on how frames are batched.
        recurring = len(poses) == 1 and len(self.series) >= _SHORT
        view = partial(sample_view, pixels, size=size, unitless=unitless, recurring=recurring)
        views = torch.cat(list(map(view, poses)))
        if isinstance(self.network, Engine):
            points, confidence = self.network(views)
        else:
            decoded = settings.decoding({"pred": self.network(views.to(settings.device))})
            points, confidence = (decoded[key].cpu().numpy() for key in ("points", "confidence"))
        points = apply_affine(np.array(poses), points)
        return Found(points, np.fmax(confidence, 0), np.repeat(poses, len(frames), 0))

    def _refit(self, points: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """Return the pose that `points` imply, or `pose` if they are too scattered to imply one."""
        fitted = fit_pose(points, self.series.pixel_aspect, is_mirrored(pose))
        return fitted if np.linalg.det(fitted) / np.linalg.det(pose) > 0.1 else pose

    def _astray(self, found: Found, pose: np.ndarray) -> np.ndarray:
        fitted = fit_pose(found.points, self.series.pixel_aspect, is_mirrored(pose))
        moved = apply_affine(np.linalg.inv(pose) @ fitted, MEAN_SHAPE) - MEAN_SHAPE
        drift_mm = np.sqrt(2 * (moved**2).mean((1, 2))) * VIEW_MM / 2
        lost = found.score < self.settings.min_confidence
        return lost | (drift_mm > self.settings.max_drift_mm)

    def _refine(self, frame: int, pose: np.ndarray) -> tuple[np.ndarray, float]:
        for _ in range(2):
            found = self._predict(np.array([frame]), [pose])
            pose = self._refit(found.points[0], pose)
        return pose, float(found.score[0])

    def _search(self, frame: int) -> np.ndarray | None:
        best, best_score = None, self.settings.min_confidence
        likeliest = np.eye(2) if self.series.orientation is None else self.series.orientation
        searches = [(_SEARCHES[0], block_diag(likeliest, 1)[None])]
        searches += [(parts, ORIENTATIONS) for parts in _SEARCHES]
        for parts, turns in searches:
            poses = [self.whole @ part @ turn for part in parts for turn in turns]
            found = self._predict(np.array([frame]), poses)
            if found.score[surest := found.score.argmax()] >= self.settings.sure_confidence:
                return self._refit(found.points[surest], poses[surest])
            if len(poses) == 1:
                continue
            for i in np.argsort(-found.score)[: 2 + len(parts) // 3]:
                pose, score = self._refine(frame, self._refit(found.points[i], poses[i]))
                if score >= best_score:
                    best, best_score = pose, score
            if best_score >= self.settings.sure_confidence:
                break
        return best
