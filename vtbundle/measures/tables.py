"""A tracing and its measures as tables. CSV files, data frames and Parquet all come from these.

A table maps column names to arrays that broadcast to one shape, which is read row by row. So
what is the same all over a frame is held, and formatted, once.
"""

from collections.abc import Sequence

import numpy as np

from vtbundle.anatomy import ARTICULATORS, FREE_LANDMARKS
from vtbundle.geometry import mean_of_known
from vtbundle.measures.events import CONSTRICTIONS
from vtbundle.measures.intervals import Tier
from vtbundle.measures.measuring import Measures
from vtbundle.tracing import Tracing

type Table = dict[str, np.ndarray]


def _times(tracing: Tracing) -> np.ndarray:
    return np.full(tracing.frame_count, np.nan) if tracing.time_s is None else tracing.time_s


def _flags(tracing: Tracing, doubts: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return doubts as 1 or 0, and NaN for what is missing or has not been judged."""
    return np.where(present & (tracing.doubtful is not None), doubts, np.float32(np.nan))


def _doubted(tracing: Tracing, parts: Sequence[str]) -> np.ndarray:
    """Return the names of those of the parts that are in doubt, as a text for each frame."""
    frames, kinds = np.unique(
        sum(tracing.doubt(part) << bit for bit, part in enumerate(parts)),
        return_index=True,
        return_inverse=True,
    )[1:]
    texts = [" ".join(part for part in tracing.doubted(int(f)) if part in parts) for f in frames]
    return np.where(tracing.traced, np.array(texts, object)[kinds], "")


def _by_frame(tracing: Tracing, columns: Table) -> Table:
    first = {"frame": np.arange(tracing.frame_count)[:, None], "time_s": _times(tracing)[:, None]}
    return first | columns


def _points(measures: Measures, names: Table, lines: Table, confidence: Table) -> Table:
    shapes, tracing = measures.shapes, measures.shapes.tracing
    xy = np.concatenate([np.empty((tracing.frame_count, 0, 2), "f"), *lines.values()], 1)
    rated, flags, start = np.empty(xy.shape[:2], "f"), np.empty(xy.shape[:2], "f"), 0
    for name, line in lines.items():
        own, start = slice(start, start + line.shape[1]), start + line.shape[1]
        rated[:, own] = np.reshape(confidence.get(name, np.nan), (-1, 1))
        present = np.isfinite(line[..., 0]).any(1)
        flags[:, own] = _flags(tracing, tracing.doubt(name), present)[:, None]
    head = measures.head.coordinates(shapes.in_units(xy))
    columns = {"x_px": xy[..., 0], "y_px": xy[..., 1], "confidence": rated, "doubtful": flags}
    columns |= {f"head_x_{shapes.unit}": head.real, f"head_y_{shapes.unit}": head.imag}
    return _by_frame(tracing, names | columns)


def contour_table(measures: Measures) -> Table:
    """Return a row for each frame and contour point."""
    tracing = measures.shapes.tracing
    counts = [lines.shape[1] for lines in tracing.contours.values()]
    names = {
        "articulator": np.repeat(np.array(list(tracing.contours), object), counts),
        "point": np.array([point for count in counts for point in range(count)], int),
    }
    return _points(measures, names, tracing.contours, tracing.contour_confidence)


def landmark_table(measures: Measures) -> Table:
    """Return a row for each frame and landmark."""
    tracing = measures.shapes.tracing
    return _points(
        measures,
        {"landmark": np.array(list(tracing.landmarks), object)},
        {name: xy[:, None] for name, xy in tracing.landmarks.items()},
        tracing.confidence,
    )


def measure_table(measures: Measures, tiers: Sequence[Tier] = ()) -> Table:
    """Return a row for each frame, with its label in each tier."""
    tracing = measures.shapes.tracing
    columns = measures.columns | {"doubtful": _flags(tracing, tracing.flagged, tracing.traced)}
    columns |= {tier.name: tier.by_frame(_times(tracing)) for tier in tiers}
    columns["doubtful_contours"] = _doubted(tracing, ARTICULATORS)
    columns["doubtful_landmarks"] = _doubted(tracing, FREE_LANDMARKS)
    for name, values in measures.values.items():
        columns[f"doubtful_{name}"] = _flags(tracing, measures.doubts[name], np.isfinite(values))
    return _by_frame(tracing, {name: column[:, None] for name, column in columns.items()})


def tract_table(measures: Measures) -> Table:
    """Return a row for each frame and station of the centreline."""
    shapes, tract = measures.shapes, measures.tract
    xy, unit = shapes.in_pixels(tract.centre), shapes.unit
    columns = {"station": np.arange(xy.shape[1]), "x_px": xy[..., 0], "y_px": xy[..., 1]}
    columns |= {f"distance_{unit}": tract.distance, f"width_{unit}": tract.width}
    flags = _flags(
        shapes.tracing, measures.doubts["tract_length"], np.isfinite(tract.distance[:, -1])
    )
    columns |= {f"estimated_area_{unit}2": measures.area, "doubtful": flags[:, None]}
    return _by_frame(shapes.tracing, columns)


def event_table(measures: Measures, tiers: Sequence[Tier] = ()) -> Table:
    """Return a row for each closure and gesture, with the labels at its greatest constriction."""
    events, tracing, unit = measures.events, measures.shapes.tracing, measures.shapes.unit
    times, period = _times(tracing), measures.period_s or np.nan
    start, end, narrowest = (
        np.array([getattr(event, name) for event in events], int)
        for name in ("start", "end", "narrowest")
    )
    fastest = np.array([event.fastest for event in events], float)
    gaps = [measures.values[CONSTRICTIONS[e.constriction]][e.narrowest] for e in events]
    return {
        "event": np.array([event.kind for event in events], object),
        "constriction": np.array([event.constriction for event in events], object),
        "start_frame": start,
        "end_frame": end,
        "start_s": times[start],
        "end_s": times[end],
        "duration_s": times[end] - times[start] + period * np.isnan(fastest),
        "narrowest_frame": narrowest,
        "narrowest_s": times[narrowest],
        f"narrowest_gap_{unit}": np.array(gaps, float),
        "peak_speed_frame": fastest,
        "peak_speed_time_s": np.interp(fastest, np.arange(len(times)), times),
        f"peak_speed_{unit}_per_s": np.array([event.speed for event in events]) / period,
        "doubtful": _flags(tracing, np.array(list(map(measures.is_doubtful, events))), start >= 0),
    } | {tier.name: tier.by_frame(times)[narrowest] for tier in tiers}


def interval_table(measures: Measures, tiers: Sequence[Tier]) -> Table:
    """Return a row for each labelled interval, with each measure's summary over its frames."""
    tracing, names = measures.shapes.tracing, list(measures.columns)
    times, values = _times(tracing), np.stack(list(measures.columns.values()), 1)
    spans = np.concatenate([np.empty((0, 2), int), *(tier.frames(times) for tier in tiers)])
    start, end = (np.r_[(*(getattr(t, name) for t in tiers), [])] for name in ("start_s", "end_s"))
    summaries = np.full((len(spans), len(names), 4), np.nan)
    for row, (first, stop), middle in zip(summaries, spans, (start + end) / 2, strict=True):
        if len(own := values[first:stop]):
            row[:, 0] = mean_of_known(own, 0)
            row[:, 1], row[:, 2] = np.fmin.reduce(own), np.fmax.reduce(own)
            row[:, 3] = own[np.abs(times[first:stop] - middle).argmin()]

    def count(doubts: np.ndarray) -> np.ndarray:
        total = np.r_[0, doubts.cumsum()] + (np.nan if tracing.doubtful is None else 0.0)
        return total[spans[:, 1]] - total[spans[:, 0]]

    table = {
        "tier": np.array([tier.name for tier in tiers for _ in tier.labels], object),
        "label": np.array([label for tier in tiers for label in tier.labels], object),
        "start_s": start,
        "end_s": end,
        "frames": spans[:, 1] - spans[:, 0],
        "doubtful_frames": count(tracing.flagged & tracing.traced),
    }
    for i, name in enumerate(names):
        kinds = enumerate(("mean", "min", "max", "mid"))
        table |= {f"{kind}_{name}": summaries[:, i, k] for k, kind in kinds}
    return table | {f"doubtful_{name}_frames": count(own) for name, own in measures.doubts.items()}


def all_tables(measures: Measures, tiers: Sequence[Tier] = ()) -> dict[str, Table]:
    """Return every table by its name. Without tiers there is none of intervals."""
    return {
        "contours": contour_table(measures),
        "landmarks": landmark_table(measures),
        "measures": measure_table(measures, tiers),
        "tract": tract_table(measures),
        "events": event_table(measures, tiers),
    } | ({"intervals": interval_table(measures, tiers)} if tiers else {})
