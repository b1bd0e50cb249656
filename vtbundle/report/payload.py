"""Pack a tracing and its measures for the report's scripts, for every `stride`th frame."""

import base64
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from vtbundle.anatomy import COLOURS, PARTS_OF
from vtbundle.measures.events import CONSTRICTIONS
from vtbundle.measures.intervals import Tier
from vtbundle.measures.measuring import Measures
from vtbundle.series import SOUND_RATE
from vtbundle.tracing import Tracing

_MISSING = -(2**15)
_CURVES = {
    "lip_aperture": "#ff8fb0",
    "tongue_tip_degree": "#ffd166",
    "tongue_body_degree": "#ff8a5c",
    "velopharyngeal_gap": "#4cc9f0",
}
_OTHER_COLOURS = ("#b8f2a0", "#c3b5ff", "#7ee8d8", "#f5f5f5", "#f3c4a0")
_ON_A_STILL = ("jaw_opening", "velar_length", "pharyngeal_depth", "larynx_height")


def _packed(array: np.ndarray | bytes) -> str:
    return base64.b64encode(array if isinstance(array, bytes) else array.tobytes()).decode()


def _bits(flags: np.ndarray) -> str:
    return _packed(np.packbits(flags, bitorder="little")) if flags.any() else ""


def _close_up(points: np.ndarray, shape: tuple[int, int]) -> list[float] | None:
    """Return the corner and size of the part around the points, if that is well under the frame."""
    sample = points[:: len(points) // 16 + 1].reshape(-1, 2)
    if len(sample := sample[np.isfinite(sample).all(1)]) < 20:
        return None
    low, high, extent = sample.min(0), sample.max(0), np.array(shape[::-1])
    size = np.minimum(1.3 * (high - low).max() + 8, extent)
    corner = np.clip((low + high - size) / 2, 0, extent - size)
    return [*corner.tolist(), *size.tolist()] if size.prod() < 0.7 * extent.prod() else None


def overlay_data(measures: Measures, stride: int) -> dict[str, Any]:
    """Return all that is drawn on the scan, as 16-bit multiples of `step` pixels."""
    tracing, parts = measures.shapes.tracing, []

    def add(points: np.ndarray) -> tuple[int, int]:
        parts.append(points[::stride])
        return sum(part.shape[1] for part in parts[:-1]), points.shape[1]

    def entry(name: str, lines: np.ndarray) -> dict[str, Any]:
        named = any(part == name or part not in tracing.contours for part in PARTS_OF[name])
        doubts = _bits(tracing.doubt(name)[::stride])
        return {"name": name, "at": add(lines), "doubts": doubts, "named": named}

    data: dict[str, Any] = {
        "contours": [entry(n, xy) | {"colour": COLOURS[n]} for n, xy in tracing.contours.items()],
        "landmarks": [entry(n, xy[:, None]) for n, xy in tracing.landmarks.items()],
        "centreline": add(measures.shapes.in_pixels(measures.tract.centre)),
        "lines": {n: add(measures.shapes.in_pixels(line)) for n, line in measures.lines.items()},
    }
    points, step = np.concatenate(parts, 1, dtype=np.float32), max(tracing.frame_shape) / 2**14
    packed = np.nan_to_num((points / step).round().clip(_MISSING + 1, -_MISSING - 1), nan=_MISSING)
    return data | {
        "points": _packed(packed.astype("<i2")),
        "step": step,
        "missing": _MISSING,
        "count": len(points),
        "closeUp": _close_up(points, tracing.frame_shape),
        "times": None if tracing.time_s is None else tracing.time_s[::stride].round(4).tolist(),
        "doubtful": np.flatnonzero(tracing.doubt(*tracing.lines)[::stride]).tolist(),
        "untraced": np.flatnonzero(~tracing.traced[::stride]).tolist(),
    }


def _range(name: str, values: np.ndarray) -> list[int]:
    if not len(known := values[np.isfinite(values)]):
        return [0, 1]
    low = 0 if name.endswith(("gap", "degree", "aperture")) else int(np.floor(known.min()))
    return [low, max(int(np.ceil(known.max())), low + 1)]


def measure_data(measures: Measures, stride: int, lines: dict[str, Any]) -> dict[str, Any]:
    """Return each measure's course, its closures and its line, and the area function."""
    still, colours, entries = measures.shapes.tracing.frame_count == 1, cycle(_OTHER_COLOURS), []
    for (name, values), column in zip(measures.values.items(), measures.columns, strict=True):
        closures = [
            (int(event.start // stride), int(event.end // stride))
            for event in measures.events
            if event.kind == "closure" and CONSTRICTIONS[event.constriction] == name
        ]
        chosen = name in _CURVES or (still and name in _ON_A_STILL)
        entries.append(
            {
                "name": name.replace("_", " "),
                "unit": column.removeprefix(name).strip("_"),
                "values": _packed(values[::stride].astype("<f4")),
                "range": _range(name, values),
                "colour": _CURVES.get(name) or next(colours),
                "shown": chosen and bool(np.isfinite(values).any()),
                "closures": closures,
                "doubts": _bits(measures.doubts[name][::stride]),
                "line": lines.get(name),
            }
        )
    areas = measures.area[::stride]
    known = areas[np.isfinite(areas)]
    return {
        "measures": entries,
        "unit": measures.shapes.unit,
        "area": _packed(areas.astype("<f4")),
        "mostArea": float(1.1 * np.quantile(known, 0.999)) if len(known) else 0,
    }


def tier_data(tiers: Sequence[Tier], tracing: Tracing) -> list[list[tuple]]:
    """Return each tier's intervals that reach into the clip."""
    last = 0 if tracing.time_s is None else tracing.time_s[-1]
    return [
        [
            (round(start, 4), round(end, 4), label[:80])
            for start, end, label in zip(*tier[1:], strict=True)
            if end > 0 and start <= last
        ]
        for tier in tiers
    ]


def sound_data(sound: np.ndarray, media_type: str, content: bytes) -> dict[str, Any]:
    """Return the sound's file, and its loudness every few ms."""
    step = max(SOUND_RATE // 200, len(sound) // 100_000)
    peaks = np.maximum.reduceat(np.abs(sound.astype(np.float32)), np.arange(0, len(sound), step))
    return {
        "sound": _packed(content),
        "soundType": media_type,
        "loudness": _packed((255 * peaks / peaks.max(initial=1)).astype(np.uint8)),
        "loudnessStep": step / SOUND_RATE,
    }
