"""A folder of scans with tracings, checked and split by speaker.

DATA/<speaker>/<name>.avi           any scan: a file, or a folder of DICOM or image frames
DATA/<speaker>/<name>.tracing.npz   its labels, for any of its frames and structures
"""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vtbundle.anatomy import CONTOUR_INDEX
from vtbundle.contours.conform import conform
from vtbundle.contours.pose import MEAN_SHAPE, fit_pose, frame_pose, misfit
from vtbundle.errors import InputError
from vtbundle.geometry import apply_affine
from vtbundle.io.discovery import natural_key
from vtbundle.io.formats import format_of, stem
from vtbundle.io.reading import read_series
from vtbundle.io.tracing_file import load_tracing
from vtbundle.series import Series

SUFFIX = ".tracing.npz"

Item = dict[str, Any]
Names = str | int | Sequence[str | int]

_log = logging.getLogger(__name__)


def _scan_beside(label: Path) -> Path:
    name = label.name[: -len(SUFFIX)]
    scans = [
        path
        for path in label.parent.iterdir()
        if path.name == name
        or (stem(path) == name and (format_of(path) or path.suffix.lower() == ".dcm"))
    ]
    if len(scans) != 1:
        raise InputError(
            f"{label} has {len(scans)} scans named {name} beside it. Keep exactly one."
        )
    return scans[0]


def _pose(label: Path, points: np.ndarray, series: Series) -> np.ndarray:
    """Return the pose of one frame's points, having checked that they make up a vocal tract."""
    known = np.isfinite(points).all(1)
    spread = np.linalg.svd(MEAN_SHAPE[known] - MEAN_SHAPE[known].mean(0), compute_uv=False)
    spread = np.append(spread, 0) / np.sqrt(known.sum())
    if spread[0] < 0.15:  # Too little of the head to tell where the rest is.
        return frame_pose(series.frame_shape, series.pixel_aspect)
    sides = (False, True) if spread[1] > 0.08 else (False,)
    poses = [fit_pose(points, series.pixel_aspect, mirrored) for mirrored in sides]
    if not np.linalg.det(poses[0]):
        raise InputError(
            f"{label} has all points of a frame in one place. Mark what is missing with NaN."
        )
    pose = min(poses, key=lambda pose: np.nanmean(misfit(points, pose)))
    in_view = apply_affine(np.linalg.inv(pose), points)
    for name, index in CONTOUR_INDEX.items():
        inner = index[1:-1][known[index[1:-1]]]  # The ends may come from a neighbour.
        drawn, typical = in_view[inner], MEAN_SHAPE[inner]
        if len(drawn) > 3 and known.sum() > 2 * len(drawn):
            drawn, typical = drawn - drawn.mean(0), typical - typical.mean(0)
            if ((drawn[::-1] - typical) ** 2).sum() < 0.3 * ((drawn - typical) ** 2).sum():
                raise InputError(f"{label} draws {name} backwards. Reverse its points.")
    return pose


def _items(label: Path) -> list[Item]:
    tracing, scan = load_tracing(label), _scan_beside(label)
    series = read_series(scan, spacing_mm=tracing.spacing_mm, sequence=True)
    if (tracing.frame_count, *tracing.frame_shape) != series.frames.shape:
        raise InputError(
            f"{label} is for frames of shape {(tracing.frame_count, *tracing.frame_shape)}, but "
            f"{scan.name} has {series.frames.shape}. Pair it with the scan that was traced."
        )
    points, extent = conform(tracing), np.array(series.frame_shape[::-1])
    if (np.abs(points / extent - 0.5) > 0.85).any():
        raise InputError(f"{label} has points far outside the frame. Give (column, row) in pixels.")
    frames = np.flatnonzero(np.isfinite(points).any((1, 2)) & ~series.blank)
    if not len(frames):
        raise InputError(f"{label} labels no frame that shows anything. Label one, or remove it.")
    return [
        {
            "image": series.frames[i].copy(),
            "points": points[i],
            "pose": _pose(label, points[i], series),
        }
        for i in frames
    ]


def _names(names: Names, speakers: Sequence[str], folder: Path) -> list[str]:
    listed = [str(name) for name in ([names] if isinstance(names, str | int) else names)]
    for name in listed:
        if name not in speakers:
            raise InputError(f"{folder} has no speaker {name}. Use one of {', '.join(speakers)}.")
    return listed


def _labels_by_speaker(folder: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for label in sorted(folder.glob(f"*/**/*{SUFFIX}"), key=natural_key):
        parts = label.relative_to(folder).parts
        if not any(part.startswith(".") for part in parts):
            found.setdefault(parts[0], []).append(label)
    if not found or any(folder.glob(f"*{SUFFIX}")):
        raise InputError(
            f"{folder} is no training folder. Give each speaker a folder in it, "
            f"with a <name>{SUFFIX} beside each scan <name>."
        )
    return found


class TracedScans:
    """The labelled frames of a training folder, by speaker. Building it checks every file.

    Args:
        dataset_dir: The folder, or None for no traced scans.
        validation_speakers: Speakers held back for validation. None holds back every fifth,
            starting with the last, unless there is only one.
        left_out_speakers: Speakers that are not read at all, kept for a later test.

    Attributes:
        training, validation: Each speaker's items.
    """

    def __init__(
        self,
        dataset_dir: str | Path | None,
        validation_speakers: Names | None = None,
        left_out_speakers: Names = (),
    ) -> None:
        self.training: dict[str, list[Item]] = {}
        self.validation: dict[str, list[Item]] = {}
        if dataset_dir is None:
            return
        folder = Path(str(dataset_dir))
        labels = _labels_by_speaker(folder)
        left_out = _names(left_out_speakers, list(labels), folder)
        speakers = [name for name in labels if name not in left_out]
        if validation_speakers is None:
            validation_speakers = speakers[:0:-5]
        held_back = _names(validation_speakers, speakers, folder)
        if not set(speakers) - set(held_back):
            raise InputError(f"{folder} has no speaker left to train on. Hold back fewer.")
        self._read({name: labels[name] for name in speakers}, held_back)
        for part, groups in (("Training", self.training), ("Validating", self.validation)):
            if groups:
                _log.info(
                    "%s on %d traced frames of %d speakers.",
                    part,
                    sum(map(len, groups.values())),
                    len(groups),
                )

    def _read(self, labels: dict[str, list[Path]], held_back: list[str]) -> None:
        problems: list[str] = []
        owners: dict[bytes, str] = {}
        for speaker, paths in labels.items():
            items = (self.validation if speaker in held_back else self.training).setdefault(
                speaker, []
            )
            for label in paths:
                try:
                    items += (frames := _items(label))
                except InputError as error:
                    problems.append(str(error))
                    continue
                digests = (hashlib.sha256(frame["image"].tobytes()).digest() for frame in frames)
                for other in {owners.setdefault(digest, speaker) for digest in digests} - {speaker}:
                    problems.append(f"{label} labels frames that {other} has too. Keep one copy.")
        if problems:
            raise InputError("\nerror: ".join(problems))
