"""The ignite engine that traces many scans into an output folder."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ignite.engine import Events
from monai.data import Dataset
from monai.engines import Evaluator

from vtbundle.errors import InputError, UnsuitableError, VtbundleError
from vtbundle.pipeline import Pipeline
from vtbundle.report.index import Entry, write_index
from vtbundle.results import Analysis, with_earlier_corrections, write_analysis

_log = logging.getLogger(__name__)


class TracingEvaluator(Evaluator):
    """Trace each item of a `ScanDataset` and write its results. A bad scan stops no other.

    Attributes:
        failures: After a run, the message for each scan that has no results.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        dataset: Dataset,
        output_dir: str | Path,
        val_handlers: Sequence | None = None,
        analysis: Analysis | None = None,
    ) -> None:
        items = [dataset[i] for i in range(len(dataset))]
        super().__init__(pipeline.device, items, val_handlers=val_handlers, decollate=False)
        self.pipeline, self.output_dir = pipeline, Path(output_dir)
        self.analysis = analysis or Analysis()
        wanted = sum(not item["source"].unwanted for item in items)
        if wanted > 1 and (textgrid := self.analysis.textgrid) and Path(textgrid).is_file():
            raise InputError(
                f"{textgrid} cannot belong to {wanted} scans. Give a folder with a TextGrid "
                "of each scan's name."
            )
        self.failures: list[str] = []
        self._entries: list[Entry] = []
        self._found = Counter(item["source"].found_in for item in items)
        self._skipped: Counter[Path] = Counter()
        self.add_event_handler(Events.COMPLETED, self._finish)

    def _iteration(self, engine: Any, batchdata: Mapping[str, Any]) -> dict[str, Any]:
        scan = batchdata["source"]
        folder = self.output_dir / scan.output
        try:
            series, tracing = self.pipeline(batchdata, progress=True)
            tracing = with_earlier_corrections(tracing, folder)
            write_analysis(series, tracing, folder, self.analysis, series.name)
        except UnsuitableError as error:
            if scan.found_in is None:
                return self._fail(str(error))
            self._skipped[scan.found_in] += 1
            _log.info("skipped: %s.", str(error).rpartition(". ")[0])
            return {}
        except VtbundleError as error:
            return self._fail(str(error))
        except MemoryError:
            return self._fail(f"{scan.source} does not fit in memory. Split it into shorter clips.")
        notes = [f"{tracing.traced.sum()} of {len(series)} frames traced"]
        if tracing.doubtful is not None and tracing.doubtful.any():
            notes.append(f"{tracing.doubtful.sum()} of them DOUBTFUL")
        if tracing.placed_by is not None:
            notes.append(f"{tracing.corrected.sum()} kept as they were corrected")
        if series.slice:
            notes.append(f"on {series.slice}")
        _log.info("%s: %s -> %s", scan.source, ", ".join(notes), folder)
        doubted = tracing.doubtful is not None and bool(tracing.doubtful.any())
        self._entries.append(Entry(scan.output, ", ".join(notes), doubted))
        return {"tracing": tracing}

    def _finish(self) -> None:
        for place, count in self._skipped.items():
            if count == self._found[place]:
                self._fail(
                    f"{place} holds no series that can be traced. Give a sagittal MR series."
                )
        if self._entries and len(self._entries) + len(self.failures) > 1:
            _log.info("Open %s", write_index(self._entries, self.failures, self.output_dir))

    def _fail(self, message: str) -> dict[str, Any]:
        self.failures.append(message)
        _log.error("error: %s", message)
        return {}
