"""The ignite engine that traces many scans into an output folder."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ignite.engine import Events
from monai.data import Dataset
from monai.engines import Evaluator

from vtbundle.batch import Item, Job, Tally
from vtbundle.pipeline import Pipeline
from vtbundle.results import Analysis
from vtbundle.workers import trace_here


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
        job = Job(Path(output_dir), analysis or Analysis())
        self._items = items = job.placed([dataset[i] for i in range(len(dataset))])
        super().__init__(pipeline.device, items, val_handlers=val_handlers, decollate=False)
        self.pipeline, self._job = pipeline, job
        self._tally = Tally(self._job, [item["source"] for item in items])
        self.failures = self._tally.failures
        self.add_event_handler(Events.COMPLETED, self._tally.finish)

    def run(self, global_epoch: int = 1) -> None:  # type: ignore[override]
        with closing(trace_here(self._job, self.pipeline, self._items)) as self._outcomes:
            super().run(global_epoch)

    def _iteration(self, engine: Any, batchdata: Item) -> dict[str, Any]:
        _, outcome = next(self._outcomes)
        self._tally.add(batchdata["source"], outcome)
        return outcome._asdict()
