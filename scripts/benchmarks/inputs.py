"""The scans that every part is timed on."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import zoom

import vtbundle

FPS = 83.2778
SHORT_FRAMES = 20


class Input(NamedTuple):
    """A folder of one or more scans, and the frames of each."""

    title: str
    folder: Path
    scans: list[np.ndarray]

    @property
    def frames(self) -> int:
        return sum(map(len, self.scans))


def usc_clip(data: Path) -> Path:
    return data / "usc-75/sub001_2drt_01_vcv1_r1_video.mp4"


def as_arrays(title: str, folder: Path, scans: list[np.ndarray]) -> Input:
    folder.mkdir()
    for number, frames in enumerate(scans):
        np.save(folder / f"{folder.name}{number}.npy", frames)
    return Input(title, folder, scans)


def _as_it_is(title: str, folder: Path, path: Path) -> Input:
    folder.mkdir()
    shutil.copyfile(path, folder / f"{folder.name}{path.suffix}")
    return Input(title, folder, [vtbundle.read_series(path).frames.round().astype(np.uint8)])


def make_inputs(data: Path, scratch: Path, clips: int) -> list[Input]:
    """Return a still, a real-time clip, a clip of large frames, and many short clips."""
    clip = _as_it_is("3,216 × 84², MP4", scratch / "clip", usc_clip(data))
    head = zoom(vtbundle.read_series(data / "siemens-dicom").frames / 1.0, (1, 2, 2), order=1)
    head = (255 * head / head.max()).astype(np.uint8)
    starts = np.linspace(0, clip.frames - SHORT_FRAMES, clips).astype(int)
    return [
        _as_it_is("A still of 480², PNG", scratch / "still", min(data.glob("nancy/*.png"))),
        clip,
        as_arrays("2,000 × 256²", scratch / "large", [np.resize(head, (2000, 256, 256))]),
        as_arrays(
            f"{clips:,} clips of {SHORT_FRAMES} × 84²",
            scratch / "short",
            [clip.scans[0][start : start + SHORT_FRAMES] for start in starts],
        ),
    ]
