"""`vtbundle trace` and `vtbundle demo`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vtbundle.datasets.scans import ScanDataset
from vtbundle.engines import TracingEvaluator
from vtbundle.io.atomic import atomic_file
from vtbundle.io.nifti import write_nifti
from vtbundle.results import Analysis
from vtbundle.series import Spacing
from vtbundle.simulator import simulate
from vtbundle.tracer import Tracer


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
    pipeline = Tracer(bundle).pipeline
    scans = ScanDataset(inputs, spacing_mm, fps, sequence)
    evaluator = TracingEvaluator(pipeline, scans, output, analysis=Analysis(**analysis))
    evaluator.run()
    if evaluator.failures and len(scans) > 1:
        print(f"{len(evaluator.failures)} of {len(scans)} scans failed.", file=sys.stderr)
    return 1 if evaluator.failures else 0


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
