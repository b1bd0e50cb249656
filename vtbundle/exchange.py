"""Tracings from and to other programs: files, and pandas."""

import filecmp
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from vtbundle.contours.conform import conform
from vtbundle.contours.head_size import with_human_size
from vtbundle.errors import InputError, OutputError, require
from vtbundle.io.atomic import atomic_file
from vtbundle.io.exchange import deeplabcut, imagej, label_map, slicer, usc_track
from vtbundle.io.exchange.importing import import_tracing, on_scan
from vtbundle.io.options import pixel_size
from vtbundle.io.reading import Source, read_series
from vtbundle.io.receipts import corrected_table
from vtbundle.io.tables import is_flag, write_table
from vtbundle.io.tracing_file import save_tracing
from vtbundle.io.tracing_folder import RESULT_NAME, find_tracings, is_result, scans_beside
from vtbundle.measures.measuring import CIRCLE, measure
from vtbundle.measures.tables import Table, all_tables
from vtbundle.report.figure import write_figure
from vtbundle.report.video import write_video
from vtbundle.results import Analysis
from vtbundle.series import Series, Spacing
from vtbundle.tracing import Tracing

_log = logging.getLogger(__name__)

TABLES = ("measures", "events", "tract", "landmarks", "contours", "intervals")


def _one_tracing(folder: Path) -> Path:
    """Return the tracing in a results folder, having checked that its tables were not edited."""
    if len(found := list(find_tracings(folder).values())) > 1:
        raise InputError(f"{folder} holds {len(found)} tracings. Name one of them.")
    if (path := found[0]).name == RESULT_NAME:
        saved = import_tracing(path)
        tables = all_tables(measure(saved))
        for name in ("contours", "landmarks"):
            if not (file := path.with_name(f"{name}.csv")).is_file() or _holds(file, tables[name]):
                continue
            if not np.array_equal(conform(import_tracing(file)), conform(saved), True):
                raise InputError(
                    f"{file} no longer agrees with {path}. Name the one that you mean."
                )
    return path


def _holds(path: Path, table: Table) -> bool:
    """Whether a file is as we write that table, which is far quicker to tell than to read it."""
    with suppress(OSError), TemporaryDirectory() as folder:  # Without room for it, it is read.
        write_table(table, again := Path(folder, path.name))
        return filecmp.cmp(path, again, shallow=False)
    return False


def read_with_scan(
    source: str | Path,
    *,
    scan: Source | None = None,
    spacing_mm: Spacing | None = None,
    fps: float | None = None,
    shift_frames: int | None = None,
    landmarks: Sequence[str] = (),
) -> tuple[Series | None, Tracing]:
    """Return a tracing's scan, if one is given or lies beside it, and the tracing."""
    path = _one_tracing(Path(source)) if Path(source).is_dir() else Path(source)
    if (
        scan is None
        and path.is_file()
        and not is_result(path)
        and len(own := scans_beside(path)) == 1
    ):
        scan = own[0]
    series = None
    if scan is not None:
        series = read_series(scan, spacing_mm=spacing_mm, fps=fps, sequence=True)
    tracing = import_tracing(path, series, shift_frames, landmarks)
    if path == Path(source):
        with suppress(InputError):
            if table := corrected_table(path):
                _log.warning("%s lacks the corrections in %s. Name that to use them.", path, table)
    if series and tracing.provenance.get("pixels_sha256", series.digest) != series.digest:
        _log.warning("%s was traced on other pixels than %s.", path, series.name)
    if spacing_mm is not None:
        size = pixel_size(str(path), spacing_mm, tracing.pixel_aspect)
        tracing = replace(tracing, spacing_mm=size)
    if fps is not None:
        if not 0 < fps < np.inf:
            raise InputError(f"{path}: the frame rate must be a positive number.")
        tracing = replace(
            tracing, time_s=series.time_s if series else np.arange(tracing.frame_count) / fps
        )
    return series, with_human_size(tracing, str(path))


def read_tracing(source: str | Path, **options: Any) -> Tracing:
    """Return the tracing in a file of any known format, or in a results folder.

    Args:
        scan: Its scan, which tells the size and number of frames. By default, one beside it.
        spacing_mm, fps: These replace the file's and the scan's own.
        shift_frames: Added to the file's frame numbers.
        landmarks: The name of each line of a Flat-net file, or "-" to skip it.
    """
    return read_with_scan(source, **options)[1]


def _data_frame(table: Table) -> Any:
    pandas, shape = (
        require("pandas", "analysis"),
        np.broadcast_shapes(*map(np.shape, table.values())),
    )
    columns = {name: np.broadcast_to(values, shape).ravel() for name, values in table.items()}
    return pandas.DataFrame(columns).astype(
        {name: "boolean" for name, values in table.items() if is_flag(name, values)}
    )


def to_pandas(
    tracing: Tracing,
    table: str = "measures",
    *,
    textgrid: str | Path | None = None,
    textgrid_offset_s: float = 0.0,
    area_model: tuple[float, float] = CIRCLE,
) -> Any:
    """Return one of the tables of a results folder, such as "landmarks", as a data frame."""
    analysis = Analysis(textgrid=textgrid, offset_s=textgrid_offset_s, area_model=area_model)
    tables = all_tables(measure(tracing, area_model), analysis.tiers("The tracing", tracing.time_s))
    if table not in tables:
        raise InputError(
            f"There is no table {table!r}. Use {', '.join(TABLES)}; the last needs a textgrid."
        )
    return _data_frame(tables[table])


def _table_named(path: Path) -> str | None:
    """Return the table that a name such as measures.csv or anna_measures.parquet asks for."""
    name = next(
        (word for word in re.split(r"[\W_]+", path.stem.lower())[::-1] if word in TABLES), None
    )
    if name == "intervals":
        raise InputError(
            "The table of intervals needs a TextGrid. Use vtbundle measure --textgrid."
        )
    return name


def _write_parquet(tracing: Tracing, path: Path) -> None:
    require("pyarrow", "analysis")
    if name := _table_named(path):
        return to_pandas(tracing, name).to_parquet(path, index=False)
    tables = all_tables(measure(tracing))
    contours = _data_frame(tables["contours"]).rename(columns={"articulator": "structure"})
    marks = _data_frame(tables["landmarks"]).rename(columns={"landmark": "structure"})
    points = require("pandas", "analysis").concat([contours, marks.assign(point=0)])
    return points.sort_values("frame", kind="stable").to_parquet(path, index=False)


def _write_csv(tracing: Tracing, path: Path) -> None:
    if name := _table_named(path):
        write_table(all_tables(measure(tracing))[name], path)
    else:
        deeplabcut.write_deeplabcut(tracing, path)


_WRITERS: dict[str, Callable[[Tracing, Path], None]] = {
    ".npz": save_tracing,
    ".mat": usc_track.write_usc_track,
    ".zip": imagej.write_imagej,
    ".json": slicer.write_slicer,
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".nii": label_map.write_label_map,
    ".nii.gz": label_map.write_label_map,
}
_PICTURES = {".mp4": write_video, ".png": write_figure, ".svg": write_figure, ".pdf": write_figure}
_ON_THE_GRID = (".mat", ".nii", ".nii.gz")


def ending_of(path: Path) -> str:
    """Return the ending by which a file's format is chosen."""
    endings = (*_WRITERS, *_PICTURES)
    if ending := next((end for end in endings if path.name.lower().endswith(end)), None):
        return ending
    raise OutputError(
        f"{path} names no format that can be written. End it in {', '.join(endings)}."
    )


def export(tracing: Tracing, path: str | Path, series: Series | None = None) -> None:
    """Write a tracing in the format that the file's name ends in. Pictures show the `series`."""
    ending = ending_of(path := Path(path))
    tracing = on_scan(tracing, series) if series else tracing
    if not tracing.traced.any() or (ending in _ON_THE_GRID and not tracing.contours):
        raise InputError(f"The tracing has nothing that {path} could hold. Give another.")
    if ending in _ON_THE_GRID and tracing.provenance.get("size_unknown"):
        raise InputError(f"{path} needs the size of the frames. Give the scan with --scan.")
    unconfirmed = tracing.traced.sum() - tracing.labels.traced.sum()
    if unconfirmed and ending not in (".npz", *_PICTURES):
        _log.warning("%s cannot say that %d of its frames are not confirmed.", path, unconfirmed)
    if ending == ".npz":
        return save_tracing(tracing, path)
    with atomic_file(path) as scratch:
        if ending in _PICTURES:
            _PICTURES[ending](series, tracing, scratch)
        else:
            _WRITERS[ending](tracing, scratch)
