"""Trace the scans of a batch one by one, wherever that runs, and sum up what became of them."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from vtbundle.errors import InputError, UnsuitableError, VtbundleError
from vtbundle.io.atomic import atomic_file
from vtbundle.io.discovery import Scan
from vtbundle.report.index import Entry, write_index
from vtbundle.report.page import doubt_counts
from vtbundle.results import Analysis, with_earlier_corrections, write_analysis
from vtbundle.series import Series
from vtbundle.tracing import Tracing

type Item = Mapping[str, Any]
_Pipeline = Callable[[Item, bool], tuple[Series, Tracing]]

_RECEIPT = ".finished"
_log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """What became of a scan: "traced", "kept" from an earlier run, "skipped" or "failed"."""

    status: str
    note: str
    doubtful: bool = False


def _files(folder: Path) -> dict[str, list[int]]:
    stats = {path.name: path.stat() for path in folder.iterdir() if path.name != _RECEIPT}
    return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()}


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

    def finished(self, item: Item) -> Outcome | None:
        """Return a scan's earlier outcome, if nothing has changed since and its files are whole."""
        folder = self.output / item["source"].output
        with suppress(OSError, ValueError, KeyError, VtbundleError):
            receipt = json.loads((folder / _RECEIPT).read_bytes())
            same = self.model and receipt["fingerprint"] == self._fingerprint(item)
            if same and not self.again and receipt["files"].items() <= _files(folder).items():
                return Outcome("kept", receipt["note"], receipt["doubtful"])
        return None

    def _trace(self, pipeline: _Pipeline, item: Item, progress: bool) -> Outcome:
        folder, fingerprint = self.output / item["source"].output, None
        with suppress(OSError, VtbundleError):  # Reading will say what is wrong.
            fingerprint = self.model and self._fingerprint(item)
        series, tracing = pipeline(item, progress)
        tracing = with_earlier_corrections(tracing, folder)
        write_analysis(series, tracing, folder, self.analysis, series.name)
        notes = [f"{tracing.traced.sum()} of {len(series)} frames traced"]
        if doubts := int(tracing.flagged.sum()):
            parts = list(doubt_counts(tracing))
            named = ", ".join(parts[:3]) + (f" and {len(parts) - 3} more" if parts[3:] else "")
            notes.append(f"{doubts} of them DOUBTFUL ({named})")
        if tracing.placed_by is not None:
            notes.append(f"{tracing.corrected.sum()} kept as they were corrected")
        if series.slice:
            notes.append(f"on {series.slice}")
        outcome = Outcome("traced", ", ".join(notes), doubts > 0)
        if fingerprint:
            receipt = outcome._asdict() | {"fingerprint": fingerprint, "files": _files(folder)}
            with atomic_file(folder / _RECEIPT) as file:
                file.write_text(json.dumps(receipt))
        return outcome

    def run(self, pipeline: _Pipeline, item: Item, progress: bool = True) -> Outcome:
        """Trace a scan and write its results, unless that is done. A bad scan raises nothing."""
        scan = item["source"]
        try:
            return self.finished(item) or self._trace(pipeline, item, progress)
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
        self._output, self._entries = job.output, list[Entry]()
        self._useful, self._counts = Counter(scan.found_in for scan in scans), Counter[str]()

    def fail(self, message: str) -> None:
        """Note a failure."""
        self.failures.append(message)
        _log.error("error: %s", message)

    def add(self, scan: Scan, outcome: Outcome) -> None:
        """Note what became of a scan."""
        self._counts[outcome.status] += 1
        if outcome.status == "failed":
            self.fail(outcome.note)
        elif outcome.status == "skipped":
            _log.info("skipped: %s", outcome.note)
            self._useful[scan.found_in] -= 1
            if not self._useful[scan.found_in]:
                self.fail(
                    f"{scan.found_in} holds no series that can be traced. Give a sagittal one."
                )
        else:
            earlier = ", by an earlier run" if outcome.status == "kept" else ""
            _log.info(
                "%s: %s%s -> %s", scan.source, outcome.note, earlier, self._output / scan.output
            )
            self._entries.append(Entry(scan.output, outcome.note, outcome.doubtful))

    def finish(self) -> None:
        """Sum up a batch of several scans."""
        if len(self._entries) + len(self.failures) < 2:
            return
        counts = ", ".join(f"{count} {status}" for status, count in sorted(self._counts.items()))
        _log.info("\nScans: %s.%s", counts, "".join(f"\n  {message}" for message in self.failures))
        if self._entries:
            _log.info("Open %s", write_index(sorted(self._entries), self.failures, self._output))
