"""Write one scan's results folder."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vtbundle.contours.corrections import differing_frames, merged
from vtbundle.contours.head_size import with_human_size
from vtbundle.dicom_results.writing import write_dicom_results
from vtbundle.errors import InputError, OutputError, require
from vtbundle.io.atomic import atomic_folder
from vtbundle.io.discovery import walk
from vtbundle.io.exchange.importing import on_scan
from vtbundle.io.exchange.own_csv import NAMES as POINT_TABLES
from vtbundle.io.formats import stem
from vtbundle.io.receipts import changed_files, pixels_of, write_receipt
from vtbundle.io.result_names import REPORT_NAME, RESULT_NAME, result_files
from vtbundle.io.sound import sound_file
from vtbundle.io.tables import write_table
from vtbundle.io.textgrid import read_textgrid, write_textgrid
from vtbundle.io.tracing_file import LaterFormatError, load_tracing, save_tracing
from vtbundle.measures.events import CONSTRICTIONS
from vtbundle.measures.intervals import Tier
from vtbundle.measures.measuring import CIRCLE, Measures, check_area_model, measure
from vtbundle.measures.tables import all_tables
from vtbundle.report.facts import summary_of
from vtbundle.report.masking import as_shown
from vtbundle.report.overlay import write_preview
from vtbundle.report.page import write_report
from vtbundle.report.sheets import contact_sheets
from vtbundle.series import Series
from vtbundle.tracing import Tracing


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What a user may add to the measures.

    Attributes:
        textgrid: A TextGrid, or a folder that holds one of each scan's name.
        offset_s: The TextGrid's time at the first frame.
        area_model: alpha and beta of the area function.
        dicom: Also write the results as DICOM objects.
    """

    textgrid: str | Path | None = None
    offset_s: float = 0.0
    area_model: tuple[float, float] = CIRCLE
    dicom: bool = False

    def __post_init__(self) -> None:
        check_area_model(self.area_model)
        if self.dicom:
            require("vtbundle.dicom_results.report", "dicom")
        if not isinstance(self.offset_s, int | float) or not math.isfinite(self.offset_s):
            raise InputError("The TextGrid's offset must be a number of seconds.")
        if self.textgrid is not None and not Path(self.textgrid).exists():
            raise InputError(
                f"{self.textgrid} does not exist. Give a TextGrid, or a folder of them."
            )

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in walk(Path(self.textgrid or "")):
            files[path.name.casefold()].append(path)
        return files

    def _path_for(self, folder: Path, name: str) -> Path:
        """Return the scan's TextGrid. Of several, it is the one in folders named as the scan's."""
        scan = Path(name).absolute()
        wanted = f"{stem(scan) if scan.is_file() else scan.name}.textgrid".casefold()
        found = self._files.get(wanted, [])
        below = {path: path.parent.relative_to(folder).parts for path in found}
        alike = [p for p, own in below.items() if not own or scan.parent.parts[-len(own) :] == own]
        if len(found) != 1 and not alike:
            raise InputError(
                f"{folder} has {len(found)} TextGrids named as {name}. Give it exactly one."
            )
        return max(alike or found, key=lambda path: len(path.parts))

    def _textgrid_for(self, name: str) -> Path | None:
        path = None if self.textgrid is None else Path(self.textgrid)
        return self._path_for(path, name) if path and path.is_dir() else path

    def stamp(self, name: str) -> str:
        """Return a text that changes with anything here that bears on a scan's results."""
        path = self._textgrid_for(name)
        read = path and (path.absolute(), path.stat().st_mtime_ns)
        return repr((read, self.offset_s, tuple(self.area_model), self.dicom))

    def tiers(self, name: str, time_s: np.ndarray | None) -> list[Tier]:
        """Return the tiers for the scan of that name, having checked that they overlap it."""
        if (path := self._textgrid_for(name)) is None:
            return []
        if time_s is None:
            raise InputError(f"{name} has no frame times to match {path} with. Give --fps.")
        tiers = read_textgrid(path, self.offset_s)
        if not any(np.diff(tier.frames(time_s)).any() for tier in tiers):
            raise InputError(
                f"No interval of {path} falls within the {time_s[-1]:.2f} s of {name}. "
                "Give the first frame's time in the TextGrid as --textgrid-offset."
            )
        return tiers


def _write_closures(measures: Measures, offset_s: float, path: Path) -> None:
    """Write a tier for each constriction. A frame lasts from halfway to the one before it."""
    times, period = measures.shapes.tracing.time_s, measures.period_s
    if times is None or not period or (np.diff(times) <= 0).any() or times[-1] + offset_s <= 0:
        return
    edges = np.r_[times[0], (times[1:] + times[:-1]) / 2, times[-1] + period / 2] + offset_s
    tiers: dict[str, list[tuple]] = {name: [] for name in CONSTRICTIONS}
    for event in measures.events:
        if event.kind == "closure":
            label = "closed?" if measures.is_doubtful(event) else "closed"
            tiers[event.constriction].append((edges[event.start], edges[event.end + 1], label))
    write_textgrid(tiers, edges[-1], path)


def how_to_use(correction: Path) -> str:
    """Return the command that measures a corrected file of a results folder."""
    # Measuring in place rewrites the other files, so it must be the only change.
    own = POINT_TABLES if correction.name in POINT_TABLES else (RESULT_NAME,)
    in_place = set(changed_files(correction.parent)) <= set(own)
    place = f"{correction.parent} --overwrite" if in_place else "FOLDER"
    return f"vtbundle measure {correction} --scan SCAN -o {place}"


def check_unchanged(folder: Path, changed: Sequence[str]) -> None:
    """Refuse to write over a folder's `changed_files`."""
    if changed:
        remedy = f"move {'them' if changed[1:] else 'it'} away"
        if points := [name for name in changed if name in (*POINT_TABLES, RESULT_NAME)]:
            remedy = f"measure the correction: {how_to_use(folder / points[0])}"
        raise OutputError(
            f"{folder} has changes to {', '.join(changed)} that new results would replace. "
            f"Give another -o, or {remedy}"
        )


def in_place_of_earlier(tracing: Tracing, digest: str, folder: Path) -> Tracing:
    """Return what may replace a folder's results: a tracing with the frames corrected there.

    Results of another scan, and changes that cannot be carried over, are refused.
    """
    if not result_files(folder):
        return tracing
    if pixels_of(folder) not in (None, digest):
        raise OutputError(f"{folder} holds the results of another scan. Give another folder.")
    changed = changed_files(folder)
    check_unchanged(folder, [name for name in changed if name != RESULT_NAME])
    if not (path := folder / RESULT_NAME).is_file():
        return tracing
    try:
        earlier = load_tracing(path)
    except LaterFormatError as error:
        raise OutputError(str(error)) from None
    except InputError:
        return tracing
    if changed and not earlier.claimed.any() and differing_frames(earlier, tracing).any():
        raise OutputError(
            f"{path} has changed points that new results would replace. Give another -o, or "
            f"measure those points: {how_to_use(path)}"
        )
    if not (corrected := earlier.corrected).any():
        return tracing
    if earlier.frame_count != tracing.frame_count:
        raise OutputError(f"{path} holds points of other frames. Give another -o.")
    # A program that shifts all of a model's points has not seen what a person corrected.
    if not (lost := (corrected & ~tracing.corrected) | (earlier.claimed & ~tracing.claimed)).any():
        return tracing
    if earlier.placed_by is None or earlier.own_points or not pixels_of(folder):
        raise OutputError(f"{path} holds points that tracing again would lose. Give another -o.")
    times = earlier.time_s if tracing.time_s is None else tracing.time_s
    tracing = replace(tracing, spacing_mm=tracing.spacing_mm or earlier.spacing_mm, time_s=times)
    return merged(tracing, earlier, lost)


def write_analysis(
    series: Series | None,
    tracing: Tracing,
    folder: Path,
    analysis: Analysis,
    name: str,
    receipt: Mapping[str, Any] | None = None,
) -> None:
    """Write a results folder, over any that is there. Without a scan, the report has no images."""
    if analysis.dicom and not series:
        raise InputError(f"DICOM results of {name} need its images. Give them with --scan.")
    tiers = analysis.tiers(name, tracing.time_s)
    shown, digest = as_shown(series, tracing), tracing.provenance.get("pixels_sha256")
    facts = {"pixels_sha256": digest or (series and series.digest), "summary": summary_of(tracing)}
    with atomic_folder(folder) as scratch, ThreadPoolExecutor(2) as pool:
        sheets = pool.submit(contact_sheets, shown) if shown else None
        sound = (
            pool.submit(sound_file, series.sound) if series and series.sound is not None else None
        )
        measures = measure(tracing, analysis.area_model)
        jobs = [
            pool.submit(write_table, table, scratch / f"{title}.csv")
            for title, table in all_tables(measures, tiers).items()
        ]
        pictures, audio = sheets.result() if sheets else None, sound.result() if sound else None
        write_report(series, measures, tiers, pictures, audio, scratch / REPORT_NAME)
        write_preview(shown, tracing, scratch / "preview.jpg")
        _write_closures(measures, analysis.offset_s, scratch / "closures.TextGrid")
        save_tracing(tracing, scratch / RESULT_NAME)
        if analysis.dicom and series:
            write_dicom_results(series, measures, scratch)
        for job in jobs:
            job.result()
        write_receipt(scratch, {**facts, **(receipt or {})})
        stale = [path for path in result_files(folder) if not (scratch / path.name).exists()]
    for path in stale:
        path.unlink(missing_ok=True)


def write_results(
    series: Series,
    tracing: Tracing,
    folder: str | Path,
    *,
    textgrid: str | Path | None = None,
    textgrid_offset_s: float = 0.0,
    area_model: tuple[float, float] = CIRCLE,
    dicom: bool = False,
) -> None:
    """Write the tables, the report and the tracing file. None appears before all are whole."""
    analysis = Analysis(
        textgrid=textgrid, offset_s=textgrid_offset_s, area_model=area_model, dicom=dicom
    )
    tracing = on_scan(tracing, series)
    tracing = in_place_of_earlier(
        with_human_size(tracing, series.name), digest := series.digest, Path(folder)
    )
    write_analysis(series, tracing, Path(folder), analysis, series.name, {"pixels_sha256": digest})
