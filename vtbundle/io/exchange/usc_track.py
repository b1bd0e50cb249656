"""The `*_track.mat` files of USC's tracker, and the templates that it starts from."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, savemat, whosmat

from vtbundle.errors import InputError
from vtbundle.io.exchange.collected import Collected, drawn_points
from vtbundle.tracing import Tracing

# Each segment's sections. The first two segments run against our direction. None is a border.
_SEGMENTS = (
    ("epiglottis", "tongue", "incisor", "lower_lip", "jaw", "trachea"),
    ("pharynx", None, None, None),
    ("palate", "velum", "nasal_cavity", "nose", "upper_lip"),
)
_WAYS = (-1, -1, 1)
_SECTIONS = [(name, way) for names, way in zip(_SEGMENTS, _WAYS, strict=True) for name in names]


def is_usc_track(path: Path) -> bool:
    """Whether a MATLAB file holds tracks."""
    return any(name == "trackdata" for name, _, _ in whosmat(path))


def _listed(cells: Any) -> list[dict]:
    """Return the structs in a cell array. MATLAB leaves the cell of a frame it skipped empty."""
    return [cells] if isinstance(cells, dict) else [c for c in cells if isinstance(c, dict)]


def _add_template(found: Collected, frame: int, template: dict) -> None:
    rows, columns = found.frame_shape = template["MRI"].shape
    for (name, way), curve in zip(_SECTIONS, template["curves"], strict=True):
        if name:
            found.add(name, frame, curve["position"][::way] + ((columns - 1) / 2, (rows - 1) / 2))


def _add_track(found: Collected, track: dict, size: np.ndarray) -> None:
    for segment, names, way in zip(track["contours"]["segment"], _SEGMENTS, _WAYS, strict=False):
        points = np.reshape(segment["v"], (-1, 2)) * (1.0, -1.0) + (size - 1) / 2
        for section, name in enumerate(names, 1):
            if name and len(line := points[np.ravel(segment["i"]) == section]):
                found.add(name, int(track["frameNo"]) - 1, line[::way])


def read_usc_track(path: Path) -> Collected:
    """Return the 12 articulators in our direction. `frameNo` 1 is frame 0."""
    found = Collected(path, "a USC track file")
    try:
        content = loadmat(
            path, simplify_cells=True, variable_names=["trackdata", "template_struct"]
        )
    except NotImplementedError:
        raise InputError(f"{path} is a version 7.3 MAT-file. Save it again with -v7.") from None
    if not {"trackdata", "template_struct"} & set(content):
        raise InputError(f"{path} holds no trackdata. Give a *_track.mat of USC's tracker.")
    for frame, entry in enumerate(_listed(content.get("template_struct", []))):
        _add_template(found, frame, entry["template"])
    for track in _listed(content.get("trackdata", [])):
        size = np.ptp(np.array(track["contours"]["segment"][3]["v"], float), axis=0).round()
        found.frame_shape = int(size[1]), int(size[0])
        _add_track(found, track, size)
    return found


def _cells(items: list) -> np.ndarray:
    cells = np.empty((1, len(items)), object)
    cells[0] = items
    return cells


def _segment(sections: list[np.ndarray]) -> dict[str, np.ndarray]:
    numbers = np.repeat(np.arange(1.0, len(sections) + 1), [len(line) for line in sections])
    return {"v": np.concatenate(sections, dtype=float), "i": numbers[:, None]}


def _track(tracing: Tracing, frame: int) -> dict[str, Any]:
    size, nothing = np.array(tracing.frame_shape[::-1]), np.empty((0, 2))
    corners = size / 2 * np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)])
    lines = {
        name: (drawn_points(tracing, name, frame) - (size - 1) / 2) * (1, -1)
        for name in tracing.contours
    }
    segments = [
        [lines.get(name or "", nothing)[::way] for name in names]
        for names, way in zip(_SEGMENTS, _WAYS, strict=True)
    ]
    if len(wall := segments[1][0]):  # It closes along the top, the rear and the bottom border.
        rear = corners[0, 0] * (
            -1 if np.nanmean(lines.get("tongue", wall - 1)[:, 0]) > np.nanmean(wall[:, 0]) else 1
        )
        top, bottom = corners[:2, 1]
        borders = [[(wall[-1, 0], top)], [(rear, top)], [(rear, bottom), (wall[0, 0], bottom)]]
        segments[1][1:] = map(np.array, borders)
    return {
        "contours": {"segment": _cells([*map(_segment, segments), _segment([corners])])},
        "frameNo": float(frame + 1),
        "template": 1.0,
    }


def write_usc_track(tracing: Tracing, path: Path) -> None:
    """Write the contours of each traced frame. The format has no place for landmarks."""
    tracks = [_track(tracing, frame) for frame in np.flatnonzero(tracing.traced).tolist()]
    savemat(path, {"trackdata": _cells(tracks)}, appendmat=False)
