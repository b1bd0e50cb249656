"""Simulated stills for training, made once and kept on disk."""

import hashlib
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import DataLoader, Dataset
from tqdm import tqdm

from vtbundle.contours.pose import fit_pose
from vtbundle.io.atomic import atomic_file
from vtbundle.simulator.scans import simulate_points

_SHARD = 50


def _shard_path(folder: Path, shard: int) -> Path:
    return folder / f"{shard:05}.npz"


def _make_shard(folder: Path, seed: int, shard: int) -> int:
    # Three numbers, so that no training scan equals one from `simulate(seed)`.
    scans = [simulate_points((seed, shard, 1 + i), stills=2) for i in range(_SHARD // 2)]
    with atomic_file(_shard_path(folder, shard)) as file:
        np.savez(
            file,
            pixels=np.concatenate([series.frames.ravel() for series, _ in scans]),
            sizes=[len(frame) for series, _ in scans for frame in series.frames],
            points=np.concatenate([points for _, points in scans]).astype(np.float32),
        )
    return shard


class SimulatedScans:
    """Training items, in pairs that each show a new simulated speaker on a new scanner.

    Args:
        count: Number of stills.
        seed: Sets with different seeds share no speaker.
        cache_dir: Where the stills are kept. It may be deleted between runs.
    """

    def __init__(self, count: int, seed: int, cache_dir: str | Path) -> None:
        self.count, self.seed, self.cache_dir = int(count), seed, Path(cache_dir).expanduser()

    @cached_property
    def items(self) -> list[dict[str, Any]]:
        """The stills, simulated on all cores as far as the cache lacks them."""
        # A sample names the folder, so that a changed simulator never finds stale scans.
        series, points = simulate_points(self.seed, stills=2)
        sample = series.frames.tobytes() + points.round(2).tobytes()
        folder = self.cache_dir / f"simulated-{hashlib.sha256(sample).hexdigest()[:12]}"
        shards = range(-(-self.count // _SHARD))
        if missing := [shard for shard in shards if not _shard_path(folder, shard).exists()]:
            jobs = Dataset(missing, partial(_make_shard, folder, self.seed))
            workers = min(torch.get_num_threads(), len(missing))
            loader = DataLoader(jobs, num_workers=workers if workers > 1 else 0)
            for _ in tqdm(loader, "simulating", unit_scale=_SHARD, unit="scan", disable=None):
                pass
        items = []
        for shard in shards:
            with np.load(_shard_path(folder, shard)) as stored:
                sizes, points = stored["sizes"], stored["points"]
                images = np.split(stored["pixels"], np.cumsum(sizes**2)[:-1])
            items += [
                {"image": image.reshape(size, size), "points": xy, "pose": pose}
                for image, size, xy, pose in zip(
                    images, sizes, points, fit_pose(points), strict=True
                )
            ]
        return items[: self.count]
