"""Trace the scans of a batch one by one, wherever that runs, and sum up what became of them."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from vtbundle.errors import InputError, UnsuitableError, VtbundleError
from vtbundle.io.atomic import remove_abandoned
from vtbundle.io.discovery import Scan, natural_key
from vtbundle.io.exchange.own_csv import NAMES as POINT_TABLES
from vtbundle.io.formats import format_of
from vtbundle.io.places import placed
from vtbundle.io.receipts import changed_files, read_receipt
from vtbundle.io.result_names import REPORT_NAME, RESULT_NAME
from vtbundle.io.tracing_file import load_tracing
from vtbundle.io.tracing_folder import label_beside
from vtbundle.report.facts import Summary, summary_of
from vtbundle.report.index import Entry, mixtures, write_index
from vtbundle.results import (
    Analysis,
    check_unchanged,
    how_to_use,
    in_place_of_earlier,
    write_analysis,
)
from vtbundle.series import Series
from vtbundle.tracing import Tracing

Item = Mapping[str, Any]
_Pipeline = Callable[[Item, bool], tuple[Series, Tracing]]

_log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """What became of a scan: "traced", "kept" from an earlier run, "skipped" or "failed"."""

    status: str
    note: str


class Job(NamedTuple):
    """What is done with each scan.

    Attributes:
        model: Stands for all of the bundle that bears on a result. With None, nothing is resumed.
        again: Trace also what an earlier run has finished.
    """

    output: Path
    analysis: Analysis
    model: str | None = None
    again: bool = False

    def _fingerprint(self, item: Item) -> str:
        scan = item["source"]
        options = {key: value for key, value in item.items() if key != "source"}
        inputs = scan.stamp, self.analysis.stamp(str(scan.source))
        return hashlib.sha256(repr((self.model, options, inputs)).encode()).hexdigest()

    def placed(self, items: Sequence[Item]) -> list[Item]:
        """Return a batch's items, each with a results folder that is its scan's own."""
        scans = placed([item["source"] for item in items], self.output)
        return [{**item, "source": scan} for item, scan in zip(items, scans, strict=True)]

    def _trace(self, pipeline: _Pipeline, item: Item, progress: bool) -> Outcome:
        folder, made, changed = self.output / item["source"].output, {}, []
        with suppress(OSError, VtbundleError):  # Reading and writing will say what is wrong.
            changed = [] if item["source"].unwanted else changed_files(folder)
            made["scan"] = item["source"].stamp
            made["fingerprint"] = self.model and self._fingerprint(item)
        receipt = read_receipt(folder)
        is_same = made.get("fingerprint") and made["fingerprint"] == receipt.get("fingerprint")
        if is_same and not self.again and changed != [RESULT_NAME] and "summary" in receipt:
            note = Summary(*receipt["summary"]).note
            if points := [name for name in changed if name in POINT_TABLES]:
                use = how_to_use(folder / points[0])
                note += f", and {points[0]} was changed since (to measure that: {use})"
            if changed or all((folder / name).exists() for name in receipt["files"]):
                return Outcome("kept", note)
        check_unchanged(folder, [name for name in changed if name != RESULT_NAME])
        series, tracing = pipeline(item, progress)
        tracing = in_place_of_earlier(tracing, tracing.provenance["pixels_sha256"], folder)
        write_analysis(series, tracing, folder, self.analysis, series.name, made)
        return Outcome("traced", summary_of(tracing).note)

    def run(self, pipeline: _Pipeline, item: Item, progress: bool = True) -> Outcome:
        """Trace a scan and write its results, unless that is done. A bad scan raises nothing."""
        scan = item["source"]
        try:
            return self._trace(pipeline, item, progress)
        except UnsuitableError as error:
            if scan.found_in is None:
                return Outcome("failed", str(error))
            return Outcome("skipped", f"{str(error).rpartition('. ')[0]}.")
        except VtbundleError as error:
            return Outcome("failed", str(error))
        except MemoryError:
            return Outcome(
                "failed", f"{scan.source} does not fit in memory. Split it into shorter clips."
            )


def _entries(output: Path) -> Iterator[Entry]:
    """Yield the results in an output folder, of whichever run, and tidy up after killed ones."""
    for folder, folders, files in output.walk():
        if any(name.startswith(".partial-") for name in folders):
            remove_abandoned(folder)
        folders[:] = [name for name in folders if not name.startswith(".")]
        if folder != output and REPORT_NAME in files and RESULT_NAME in files:
            with suppress(InputError):
                stored = read_receipt(folder).get("summary")
                summary = stored or summary_of(load_tracing(folder / RESULT_NAME))
                yield Entry(folder.relative_to(output), Summary(*summary))


def _unused_correction(scan: Scan) -> Path | None:
    """Return the tracing beside a scan. Merged in, a label would be scored as a prediction."""
    if not scan.files or not isinstance(first := scan.files[0], Path):
        return None
    is_alone = len(scan.files) == 1
    homes = [first] * is_alone + [first.parent] * (not is_alone or format_of(first) is None)
    return next((label for label in map(label_beside, homes) if label.is_file()), None)


class Tally:
    """Logs each outcome, and in the end writes the index.

    Attributes:
        failures: The message for each scan that has no results.
    """

    def __init__(self, job: Job, scans: Sequence[Scan]) -> None:
        wanted = sum(not scan.unwanted for scan in scans)
        if wanted > 1 and (textgrid := job.analysis.textgrid) and Path(textgrid).is_file():
            raise InputError(
                f"{textgrid} cannot belong to {wanted} scans. Give a folder with a TextGrid "
                "of each scan's name."
            )
        self.failures: list[str] = []
        self._output, self._textgrid, self._listed = job.output, job.analysis.textgrid, list[str]()
        self._useful, self._counts = Counter(scan.found_in for scan in scans), Counter[str]()

    def _without_paths(self, message: str, scan: Scan) -> str:
        """Return a scan's failure for the index, which does not tell where anything lies."""
        files = [Path(str(scan.source)), *(Path(getattr(f, "archive", f)) for f in scan.files)]  # type: ignore[arg-type]
        folders = {self._output, *(path.parent for path in files)}
        if self._textgrid:
            folders |= {Path(self._textgrid), Path(self._textgrid).parent}
        folders |= {folder.absolute() for folder in folders}
        for folder in sorted((f"{own}{os.sep}" for own in folders if own.name), key=len)[::-1]:
            message = message.replace(folder, "")
        return f"{scan.output.as_posix()}: {message}" if scan.output.parent.name else message

    def fail(self, message: str, scan: Scan | None = None) -> None:
        """Note a failure."""
        self.failures.append(message)
        self._listed.append(self._without_paths(message, scan) if scan else "A download failed.")
        _log.error("error: %s", message)

    def add(self, scan: Scan, outcome: Outcome) -> None:
        """Note what became of a scan."""
        self._counts[outcome.status] += 1
        if outcome.status == "failed":
            self.fail(outcome.note, scan)
        elif outcome.status == "skipped":
            _log.info("skipped: %s", outcome.note)
            self._useful[scan.found_in] -= 1
            if not self._useful[scan.found_in]:
                cause = "holds no series that can be traced. Give a sagittal one."
                self.fail(f"{scan.found_in} {cause}", Scan(str(scan.found_in), (), Path()))
        else:
            earlier = ", by an earlier run" if outcome.status == "kept" else ""
            _log.info(
                "%s: %s%s -> %s", scan.source, outcome.note, earlier, self._output / scan.output
            )
            if outcome.status == "traced" and scan.asked_for not in (None, scan.output):
                _log.info("  %s is not this scan's folder.", self._output / str(scan.asked_for))
            if label := _unused_correction(scan):
                _log.warning(
                    "  These results lack the corrections in %s. To measure those: "
                    "vtbundle measure %s -o FOLDER",
                    *(label, label),
                )

    def finish(self) -> None:
        """Sum up a batch of several scans, and list all results in the output folder."""
        if self._counts.total() - self._counts["skipped"] > 1 or self.failures[1:]:
            counts = ", ".join(f"{n} {status}" for status, n in sorted(self._counts.items()))
            _log.info("\nScans: %s.%s", counts, "".join(f"\n  {own}" for own in self.failures))
        entries = sorted(_entries(self._output), key=lambda entry: natural_key(entry.folder))
        if entries and len(entries) + len(self.failures) > 1:
            if mixed := mixtures(entries):
                _log.warning("%s The index gives each one's.", mixed)
            _log.info("Open %s", write_index(entries, self._listed, self._output))
