"""`vtbundle convert` and `vtbundle measure`. They do without torch."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from vtbundle.errors import InputError, OutputError, VtbundleError
from vtbundle.exchange import TABLES, ending_of, export, read_with_scan
from vtbundle.io.tracing_folder import RESULT_NAME, find_tracings, scan_name
from vtbundle.results import Analysis, write_analysis

_log = logging.getLogger(__name__)


def _convert(
    source: Path, output: Path, frames: list[range] | None, overwrite: bool, reading: dict
) -> None:
    ending_of(output)
    if output.exists() and not overwrite:
        raise OutputError(f"{output} exists. Give another name, or add --overwrite.")
    series, tracing = read_with_scan(source, **reading)
    if series and output.exists() and output.samefile(series.name):
        raise OutputError(f"{output} is the scan itself. Give another name.")
    if frames:
        if (last := max(part[-1] for part in frames)) >= tracing.frame_count:
            raise InputError(f"{source} has no frame {last}. Use 0 to {tracing.frame_count - 1}.")
        tracing = tracing.only(np.concatenate(frames))
    export(tracing, output, series)
    _log.info("%s: %d traced frames -> %s", source, tracing.traced.sum(), output)


def convert(
    source: Path,
    output: Path,
    to: str | None = None,
    frames: list[range] | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> int:
    """Convert one tracing or, with `to`, each one in a folder. A bad one stops no other."""
    if to is None:
        _convert(source, output, frames, overwrite, reading)
        return 0
    found, ending, failed = find_tracings(source), to if to[:1] in "._" else f".{to}", False
    if reading.get("scan") and len(found) > 1:
        raise InputError(f"{source} holds {len(found)} tracings, and --scan is for one. Name it.")
    ending_of(Path(f"scan{ending}"))
    for name, path in found.items():
        try:
            path = path.parent if path.name == RESULT_NAME else path
            _convert(path, output / f"{name}{ending}", frames, overwrite, reading)
        except VtbundleError as error:
            _log.error("error: %s", error)
            failed = True
    return int(failed)


def measure(
    source: Path,
    output: Path,
    textgrid: Path | None,
    offset_s: float,
    area_model: tuple[float, float],
    dicom: bool = False,
    overwrite: bool = False,
    **reading: Any,
) -> int:
    """Write a results folder for a tracing that was corrected or made elsewhere."""
    analysis = Analysis(textgrid=textgrid, offset_s=offset_s, area_model=area_model, dicom=dicom)
    if not overwrite and any(
        any(output.glob(name))
        for name in (RESULT_NAME, "report.html", *(f"{t}.csv" for t in TABLES))
    ):
        raise OutputError(f"{output} holds results. Give another folder, or add --overwrite.")
    series, tracing = read_with_scan(source, **reading)
    name = series.name if series else str(scan_name(source.absolute()))
    write_analysis(series, tracing, output, analysis, name)
    print(f"Open {(output / 'report.html').absolute()}")
    return 0
