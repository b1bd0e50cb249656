"""Write a tracing's CSV files. What is missing or unknown is an empty cell."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vtbundle.tracing import Tracing


def _write(path: Path, tracing: Tracing, columns: str, rows: list[str], values: np.ndarray) -> None:
    """Write `rows` for each frame, filling their % fields from that frame's `values`.

    Formatting a whole frame at once is several times faster than the csv module.
    """
    template = "".join(f"@,{row},#\n" for row in rows)
    flags = np.full(tracing.frame_count, "")
    if tracing.doubtful is not None:
        flags = np.where(tracing.traced, tracing.doubtful.astype(int).astype("U1"), "")
    with path.open("w", encoding="ascii", newline="") as file:
        file.write(f"frame,time_s,{columns},doubtful\n")
        for frame, numbers in enumerate(values.reshape(tracing.frame_count, -1)):
            time = "" if tracing.time_s is None else f"{tracing.time_s[frame]:.6f}"
            text = (template % tuple(numbers.tolist())).replace(",nan", ",")
            file.write(text.replace("@", f"{frame},{time}").replace("#", flags[frame]))


def write_contours(tracing: Tracing, path: Path) -> None:
    """Write one row for each frame and contour point."""
    rows, values = [], [np.empty((tracing.frame_count, 0, 3), "f")]
    for name, points in tracing.contours.items():
        rows += [f"{name},{point},%.3f,%.3f,%.3f" for point in range(points.shape[1])]
        values.append(np.pad(points, ((0, 0), (0, 0), (0, 1))))
        values[-1].T[2] = tracing.contour_confidence.get(name, np.nan)
    _write(path, tracing, "articulator,point,x_px,y_px,confidence", rows, np.concatenate(values, 1))


def write_landmarks(tracing: Tracing, path: Path) -> None:
    """Write one row for each frame and landmark."""
    values = np.empty((tracing.frame_count, len(tracing.landmarks), 3))
    for i, (name, points) in enumerate(tracing.landmarks.items()):
        values[:, i, :2], values[:, i, 2] = points, tracing.confidence.get(name, np.nan)
    rows = [f"{name},%.3f,%.3f,%.3f" for name in tracing.landmarks]
    _write(path, tracing, "landmark,x_px,y_px,confidence", rows, values)


def write_measures(tracing: Tracing, measures: Mapping[str, np.ndarray], path: Path) -> None:
    """Write one row for each frame, with a column for each measure."""
    row = ",".join(["%.3f"] * len(measures))
    _write(path, tracing, ",".join(measures), [row], np.stack(list(measures.values()), 1))
