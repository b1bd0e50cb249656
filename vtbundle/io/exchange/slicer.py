"""3D Slicer's markups: a curve for each contour and a list of points for the landmarks."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vtbundle.anatomy import ARTICULATORS, COLOURS, LANDMARKS
from vtbundle.errors import InputError
from vtbundle.io.exchange.collected import Collected, drawn_points, our_name
from vtbundle.io.exchange.spreadsheet import Row, check_length, number, rows
from vtbundle.series import Series
from vtbundle.tracing import Tracing

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)
MAX_FRAMES = 1000
_OFF_PLANE_MM = 8.0
_NAME = re.compile(r"(.*?)(?:[\s_-]*frame[\s_-]*(\d+))?(?:_\d+)?", re.IGNORECASE | re.DOTALL)
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_TO_LPS = {"LPS": (1, 1, 1), "RAS": (-1, -1, 1)}


def placement(known: Any) -> np.ndarray:
    """Return a `Series.to_patient`. Slicer shows an image without one in its pixels, on z = 0."""
    return np.diag([1.0, 1, 0, 0])[:3] if known is None else np.array(known, float)


def _named(label: str) -> tuple[str | None, int | None]:
    """Return the structure and the frame in a name such as "tongue frame 12", or "tongue_1"."""
    parts = _NAME.fullmatch(label.strip()[:200])
    assert parts
    return our_name(parts[1]), int(parts[2]) if parts[2] else None


def _positions(path: Path, markup: dict) -> np.ndarray:
    if (system := str(markup.get("coordinateSystem", "LPS")).upper()) not in _TO_LPS:
        raise InputError(f"{path} has the coordinate system {system}. Save it as LPS or RAS.")
    positions = [
        point["position"] if point.get("positionStatus", "defined") == "defined" else [np.nan] * 3
        for point in markup.get("controlPoints", [])
    ]
    scale = 1e-3 if np.ravel(markup.get("coordinateUnits", "mm"))[0] == "um" else 1
    return np.array(positions, float).reshape(-1, 3) * _TO_LPS[system] * scale


def _add(
    found: Collected, name: str, frame: int | None, positions: np.ndarray, affine: np.ndarray
) -> None:
    offsets, known = positions - affine[:, 3], np.isfinite(positions).all(1)
    if frame is None and affine[:, 2].any() and known.any():  # Its frames are stacked as slices.
        frame = round(np.median(np.linalg.solve(affine[:, :3], offsets[known].T)[2]))
    found.unplaced |= frame is None and bool(known.any())
    # A clip's markups lie on its first slice if they were made for a viewer that does not stack it.
    normal = np.cross(affine[:, 0], affine[:, 1])
    normal /= np.linalg.norm(normal)
    own = offsets - (frame or 0) * affine[:, 2]
    pixels = own @ np.linalg.pinv(affine[:, :2]).T
    if (np.minimum(np.abs(own @ normal), np.abs(offsets @ normal)) > _OFF_PLANE_MM).any():
        raise InputError(f"{found.path} has {name} outside the scan's plane. Give its own scan.")
    found.add(name, frame or 0, pixels)


def _fcsv_point(path: Path, row: Row, columns: list[str]) -> dict:
    check_length(path, row, Row(0, [*columns, "status", "made by Slicer"]))
    # Slicer 5 adds those two cells without naming them. A point that nobody placed is not 2.
    is_placed = row.cell(len(columns)) not in ("0", "1", "3")
    position = [number(path, row, columns.index(axis)) if is_placed else np.nan for axis in "xyz"]
    return {"label": row.cell(columns.index("label")), "position": position}


def _content(path: Path) -> dict:
    """Return a file's content. One in Slicer's older .fcsv format holds a single list or curve."""
    if path.suffix.lower() != ".fcsv":
        return json.loads(path.read_bytes())
    lines = "\n".join(",".join(row.cells).rstrip(", ") for row in rows(path, comments=True))
    head = dict(re.findall(r"^# *(\w+) *= *(.*\S)", lines, re.MULTILINE))
    columns = head.get("columns", _FCSV_COLUMNS).replace(" ", "").lower().split(",")
    if lacking := [name for name in (*"xyz", "label") if name not in columns]:
        raise InputError(f"{path} has no column {lacking[0]}. Keep the header that Slicer wrote.")
    points = [_fcsv_point(path, row, columns) for row in rows(path)]
    system = head.get("CoordinateSystem", "RAS")
    names = {our_name(str(point["label"])) for point in points}
    markup = {
        "type": "Fiducial" if names & set(LANDMARKS) else "Curve",
        "name": path.stem,
        "coordinateSystem": {"0": "RAS", "1": "LPS"}.get(system, system),
        "controlPoints": points,
    }
    return {"markups": [markup]}


def _markups(path: Path, content: dict) -> list[dict]:
    """Return a file's markups with their names. Slicer saves each alone, in a file of its name."""
    name = path.name.removesuffix(".json").removesuffix(".mrk")
    return [markup | {"name": markup.get("name") or name} for markup in content["markups"]]


def join_markups(paths: Sequence[Path], joined: Path) -> None:
    """Write the markups of several files into one."""
    markups: list[dict] = []
    content: dict = {}
    for path in paths:
        try:
            content |= (own := _content(path))
            markups += _markups(path, own)
        except ValueError, KeyError, TypeError:
            raise InputError(f"{path} holds no markups. Give .mrk.json files.") from None
    joined.write_text(json.dumps(content | {"markups": markups}))


def read_slicer(path: Path, scan: Series | None = None) -> Collected:
    """Return the markups that are named after our structures, in the pixels of their scan."""
    found, content = Collected(path, "Slicer markups"), _content(path)
    if not scan and "vtbundle" not in content:
        raise InputError(f"{path} is in the patient's coordinates. Give its scan with --scan.")
    own = content.get("vtbundle", {})
    # A file that Slicer has not saved again says itself where its scan was placed.
    as_written = scan and own and own.get("pixels_sha256") == scan.digest
    affine = placement(own["to_patient"] if as_written or not scan else scan.to_patient)
    if own.get("frame_shape"):
        found.frame_shape, found.frame_count = tuple(own["frame_shape"]), own["frame_count"]
    found.digest = own.get("pixels_sha256")
    for markup in _markups(path, content):
        label = markup["name"]
        (name, frame), positions = _named(label), _positions(path, markup)
        labels = [str(point.get("label", "")) for point in markup.get("controlPoints", [])]
        if markup["type"] == "Fiducial":
            for point_label, position in zip(labels, positions, strict=True):
                if (landmark := our_name(point_label) or "") in LANDMARKS:
                    _add(found, landmark, frame, position[None], affine)
                else:
                    found.skipped.add(point_label)
            continue
        if name not in ARTICULATORS and labels:
            name, frame = _named(labels[0].rpartition("-")[0])
        if name and name in ARTICULATORS and len(positions):
            _add(found, name, frame, positions, affine)
        else:
            found.skipped.add(label)
    return found


def _markup(kind: str, name: str, labels: list[str], positions: np.ndarray, colour: str) -> dict:
    points = [
        {"id": str(i), "label": label}
        | (
            {"position": position.round(5).tolist(), "positionStatus": "defined"}
            if np.isfinite(position).all()
            else {"position": [0.0, 0.0, 0.0], "positionStatus": "undefined"}
        )
        for i, (label, position) in enumerate(zip(labels, positions, strict=True), 1)
    ]
    display = {
        "selectedColor": [round(level / 255, 3) for level in bytes.fromhex(colour[1:])],
        "pointLabelsVisibility": kind == "Fiducial",
        "propertiesLabelVisibility": False,
        "glyphScale": 1.0,
    }
    head = {"type": kind, "name": name, "coordinateSystem": "LPS", "coordinateUnits": "mm"}
    return head | {"locked": False, "controlPoints": points, "display": display}


def write_slicer(tracing: Tracing, path: Path) -> None:
    """Write each traced frame's markups in LPS, where Slicer shows the scan."""
    if len(frames := np.flatnonzero(tracing.traced).tolist()) > MAX_FRAMES:
        raise InputError(
            f"The tracing has {len(frames)} frames, and Slicer gets 13 markups for each. "
            f"Choose up to {MAX_FRAMES} with --frames."
        )
    affine, markups = placement(tracing.provenance.get("to_patient")), []
    for frame in frames:
        origin, suffix = affine[:, 3] + frame * affine[:, 2], ""
        if tracing.frame_count > 1:
            suffix = f" frame {frame}"
        for name in tracing.contours:
            if len(line := drawn_points(tracing, name, frame) @ affine[:, :2].T + origin):
                labels = [f"{name}{suffix}-{i}" for i in range(len(line))]
                markups.append(_markup("Curve", name + suffix, labels, line, COLOURS[name]))
        if marks := tracing.landmarks:
            points = np.array([xy[frame] for xy in marks.values()]) @ affine[:, :2].T + origin
            markups.append(
                _markup("Fiducial", "landmarks" + suffix, list(marks), points, "#ffffff")
            )
    own = {"to_patient": affine.tolist(), "frame_count": tracing.frame_count}
    own["pixels_sha256"] = tracing.provenance.get("pixels_sha256")
    if not tracing.provenance.get("size_unknown"):
        own["frame_shape"] = tracing.frame_shape
    path.write_text(json.dumps({"@schema": SCHEMA, "markups": markups, "vtbundle": own}))
