"""ImageJ's ROI files, with the articulator names of the ArtSpeech project."""

import re
import zipfile
from pathlib import Path

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiread, roiwrite
from scipy.interpolate import CubicSpline

from vtbundle.anatomy import LANDMARKS
from vtbundle.errors import InputError
from vtbundle.io.exchange.collected import Collected, our_name
from vtbundle.tracing import Tracing

_MAX_BYTES = 2**30
_KNOWN = "known_points"  # Which of a contour's points a ROI has, if it lacks some.
_AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_DRAWN = (ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.POINT, *_AREAS)
_SPLINE_POINTS = 100


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [
        member
        for member in archive.infolist()
        if member.filename.lower().endswith(".roi")
        and not Path(member.filename).name.startswith(".")
    ]


def is_roi_zip(path: Path) -> bool:
    """Whether an archive holds ROIs."""
    with zipfile.ZipFile(path) as archive:
        return bool(_members(archive))


def _rois(path: Path) -> list[tuple[str, ImagejRoi]]:
    if path.suffix.lower() == ".roi":
        return [(path.stem, roiread(path))]  # type: ignore[list-item]
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in _members(archive)) > _MAX_BYTES:
            raise InputError(f"{path} unpacks to over 1 GiB. Split it.")
        return [
            (Path(member.filename).stem, ImagejRoi.frombytes(archive.read(member)))
            for member in _members(archive)
        ]


def _structure(label: str) -> str | None:
    """Return what a name such as 1612_P1_F0952_soft-palate ends in. ImageJ adds -1 to a copy."""
    label = re.sub(r"soft[\s_-]palate$", "velum", re.sub(r"-\d+$", "", label.strip()), flags=re.I)
    words = re.split(r"[\s_-]+", label.lower())
    if words[-1] == "incisor" and {"upper", "lower", "mandible"} & set(words):
        return None  # The outline of a tooth, which ours is not.
    return our_name("_".join(words[-2:])) or our_name(words[-1])


def _spline(knots: np.ndarray, closed: bool) -> np.ndarray:
    """Return ImageJ's fitted spline from the first knot to the last.

    It is cubic, in a parameter that grows by the root of the distance between knots.
    """
    nodes = np.vstack([knots, knots[:1]]) if closed else knots
    steps = np.maximum(np.linalg.norm(np.diff(nodes, axis=0), axis=1) ** 0.5, 0.001)
    at = np.r_[0, steps.cumsum()]
    curve = CubicSpline(at, nodes, bc_type="periodic" if closed else "natural")
    return curve(np.linspace(0, at[len(knots) - 1], max(_SPLINE_POINTS, 4 * len(knots))))


def _drawn(roi: ImagejRoi) -> np.ndarray:
    """Return the line that ImageJ draws. Areas count from pixel corners, lines from centres."""
    is_area = roi.roitype in _AREAS
    points = np.asarray(roi.coordinates(), float) - 0.5 * is_area
    fitted = roi.options & ROI_OPTIONS.SPLINE_FIT and len(points) > 2
    return _spline(points, is_area) if fitted else points


def read_imagej(path: Path) -> Collected:
    """Return the ROIs that are named after our structures, as ImageJ draws them."""
    found, rois = Collected(path, "ImageJ ROIs"), _rois(path)
    # ImageJ takes a plain stack's frames for slices, also when it splits them into channels.
    times, slices = ({getattr(roi, f"{axis}_position") for _, roi in rois} - {0} for axis in "tz")
    as_slices = times <= {1} and len(slices) > 1
    for file_name, roi in rois:
        label = roi.name or file_name
        if (name := _structure(label)) is None:
            found.skipped.add(label.rsplit("_", 1)[-1])
            continue
        if roi.roitype not in _DRAWN and not (
            roi.roitype == ROI_TYPE.LINE and name not in LANDMARKS
        ):
            raise InputError(f"{path} has {name} as a shape. Draw it as a line, or as a point.")
        position = (0 if as_slices else roi.t_position) or roi.z_position or roi.position
        found.unplaced |= not position
        points = _drawn(roi)
        if (known := str(roi.properties.get(_KNOWN, "")).strip("[]")).count("1") == len(points):
            points, drawn = np.full((len(known), 2), np.nan), points
            points[np.array(list(known)) == "1"] = drawn
        found.add(name, max(position - 1, 0), points)
    return found


def _roi(name: str, frame: int, points: np.ndarray) -> ImagejRoi:
    label = "soft-palate" if name == "velum" else name.replace("_", "-")
    known = np.isfinite(points).all(1)
    roi = ImagejRoi.frompoints(points[known], name=f"{frame + 1:04}_{label}")
    if not known.all():
        roi.properties = {_KNOWN: f"[{''.join(map(str, known.astype(int)))}]"}
    roi.roitype = ROI_TYPE.POINT if name in LANDMARKS else ROI_TYPE.POLYLINE
    roi.position = frame + 1
    return roi


def write_imagej(tracing: Tracing, path: Path) -> None:
    """Write a segmented line for each contour and a point for each landmark, on their slices."""
    rois = (
        _roi(name, int(frame), points)
        for frame in np.flatnonzero(tracing.traced)
        for name, lines in tracing.lines.items()
        if np.isfinite(points := lines[frame]).any()
    )
    roiwrite(path, list(rois), mode="w")
