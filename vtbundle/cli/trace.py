"""`vtbundle trace` and `vtbundle demo`."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vtbundle.batch import Job, Tally
from vtbundle.datasets.scans import ScanDataset
from vtbundle.errors import VtbundleError, require
from vtbundle.io.atomic import atomic_file
from vtbundle.io.discovery import find_scans
from vtbundle.io.nifti import write_nifti
from vtbundle.io.places import placed
from vtbundle.io.result_names import REPORT_NAME
from vtbundle.results import Analysis
from vtbundle.series import Spacing
from vtbundle.simulator import simulate
from vtbundle.tracer import Tracer
from vtbundle.workers import trace_here


def _on_disk(inputs: Sequence[str | Path], downloads: ExitStack) -> tuple[list, list[str]]:
    """Return the inputs with each URL fetched into a folder, and why any failed."""
    paths, failures = [], []
    for source in inputs:
        try:
            if str(source).startswith(("http://", "https://")):
                url, source = (
                    source,
                    downloads.enter_context(TemporaryDirectory(prefix="dicomweb-")),
                )
                require("vtbundle.pacs.web", "dicom").download(url, Path(source))
            paths.append(source)
        except VtbundleError as error:
            failures.append(str(error))
    return paths, failures


def trace(
    inputs: Sequence[str | Path],
    output: Path,
    bundle: str | None = None,
    spacing_mm: Spacing | None = None,
    fps: float | None = None,
    sequence: bool = False,
    replace_headers: bool = False,
    again: bool = False,
    scheduler: str | None = None,
    **analysis: Any,
) -> int:
    """Trace every scan among the inputs that an earlier run has not finished."""
    tracer = Tracer(bundle)
    job = Job(output, Analysis(**analysis), tracer.fingerprint, again)
    with ExitStack() as downloads:
        paths, failures = _on_disk(inputs, downloads)
        items = job.placed(ScanDataset(paths, spacing_mm, fps, sequence, replace_headers).data)
        tally = Tally(job, [item["source"] for item in items])
        for message in failures:
            tally.fail(message)
        if scheduler:
            cluster = require("vtbundle.cluster", "cluster")
            outcomes = cluster.trace_on_cluster(scheduler, job, tracer, items)
        else:
            outcomes = trace_here(job, tracer.pipeline, items)
        for item, outcome in downloads.enter_context(closing(outcomes)):
            tally.add(item["source"], outcome)
    tally.finish()
    return 1 if tally.failures else 0


def demo(output: Path) -> int:
    """Save a simulated clip, and trace that file as any other."""
    clip = output / "simulated.nii.gz"
    series, _ = simulate(20, frames=75, fps=25, spacing_mm=1.5)
    with atomic_file(clip) as file:
        write_nifti(series, file)
    status = trace([clip], output)
    if status == 0:
        (scan,) = placed(find_scans([clip]), output)
        print(f"Open {(output / scan.output / REPORT_NAME).absolute()}")
    return status
