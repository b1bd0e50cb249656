"""`vtbundle trace` and `vtbundle demo`."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vtbundle.datasets.scans import ScanDataset
from vtbundle.engines import TracingEvaluator
from vtbundle.errors import VtbundleError, require
from vtbundle.io.atomic import atomic_file
from vtbundle.io.nifti import write_nifti
from vtbundle.results import Analysis
from vtbundle.series import Spacing
from vtbundle.simulator import simulate
from vtbundle.tracer import Tracer


def _local(source: str | Path, downloads: ExitStack) -> str | Path | None:
    """Return an input, or the folder into which its URL was fetched, or None if that failed."""
    if not str(source).startswith(("http://", "https://")):
        return source
    folder = Path(downloads.enter_context(TemporaryDirectory(prefix="dicomweb-")))
    try:
        require("vtbundle.pacs.web", "dicom").download(source, folder)
    except VtbundleError as error:
        print(f"error: {error}", file=sys.stderr)
        return None
    return folder


def trace(
    inputs: Sequence[str | Path],
    output: Path,
    bundle: str | None = None,
    spacing_mm: Spacing | None = None,
    fps: float | None = None,
    sequence: bool = False,
    **analysis: Any,
) -> int:
    """Trace every scan among the inputs."""
    pipeline, options = Tracer(bundle).pipeline, Analysis(**analysis)
    with ExitStack() as downloads:
        found = [_local(source, downloads) for source in inputs]
        scans = ScanDataset([path for path in found if path is not None], spacing_mm, fps, sequence)
        evaluator = TracingEvaluator(pipeline, scans, output, analysis=options)
        if len(scans):
            evaluator.run()
    if evaluator.failures and len(scans) > 1:
        print(f"{len(evaluator.failures)} of {len(scans)} scans failed.", file=sys.stderr)
    return 1 if evaluator.failures or None in found else 0


def demo(output: Path) -> int:
    """Save a simulated clip, and trace that file as any other."""
    clip = output / "simulated.nii.gz"
    series, _ = simulate(20, frames=75, fps=25, spacing_mm=1.5)
    with atomic_file(clip) as file:
        write_nifti(series, file)
    status = trace([clip], output)
    if status == 0:
        print(f"Open {(output / 'simulated/report.html').absolute()}")
    return status
