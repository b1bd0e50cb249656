"""Trace a batch on a Dask cluster, whose workers see the same files under the same paths."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed

from vtbundle.batch import Item, Job, Outcome
from vtbundle.errors import VtbundleError
from vtbundle.io.archives import Member
from vtbundle.io.discovery import Scan
from vtbundle.tracer import Tracer


@lru_cache(maxsize=1)
def _tracer(bundle: Path, precision: str, model: str) -> Tracer:
    return Tracer(bundle, precision=precision)


def _provenances(tracer: Tracer) -> list[dict[str, Any]]:
    """Return that of the bundle's own network, and then its locator's, if it has one."""
    locator = getattr(tracer.pipeline.inferer, "locator", None)
    return [pipeline.provenance for pipeline in (tracer.pipeline, locator) if pipeline]


def _model(tracer: Tracer) -> str:
    """Return what every worker must share. Precision depends on its hardware too."""
    made = [own | {"precision": None} for own in _provenances(tracer)]
    return repr((made, (tracer.root / "configs/inference.yaml").read_bytes()))


def _run(job: Job, bundle: Path, precision: str, model: str, item: Item) -> Outcome:
    tracer = _tracer(bundle, precision, model)
    if _model(tracer) != model:
        raise VtbundleError(f"A worker has another vtbundle or {bundle}. Give all the same.")
    # A result is up to date only for the precision that it was really traced in.
    return job._replace(model=job.model and tracer.fingerprint).run(tracer.pipeline, item)


def _absolute(scan: Scan) -> Scan:
    files = (
        replace(file, archive=file.archive.absolute())
        if isinstance(file, Member)
        else file.absolute()
        for file in scan.files
    )
    return replace(scan, files=tuple(files))


def trace_on_cluster(
    address: str, job: Job, tracer: Tracer, items: Sequence[Item]
) -> Generator[tuple[Item, Outcome]]:
    """Yield each scan's outcome as it comes. Dask gives a lost worker's scans to another."""
    try:
        client = Client(address, set_as_default=False)
    except OSError, ValueError:
        raise VtbundleError(f"No Dask scheduler answers at {address}. Check the address.") from None
    textgrid = job.analysis.textgrid and Path(job.analysis.textgrid).absolute()
    job = job._replace(
        output=job.output.absolute(), analysis=replace(job.analysis, textgrid=textgrid)
    )
    with client:
        shared = job, tracer.root.absolute(), _provenances(tracer)[-1]["precision"], _model(tracer)
        scans = {
            client.submit(
                _run, *shared, {**item, "source": _absolute(item["source"])}, pure=False
            ): item
            for item in items
        }
        for future in as_completed(scans, loop=client.loop):
            item = scans.pop(future)
            try:
                yield item, future.result()
            except KilledWorker:
                cause = "ended each worker that it was given to. Give them more memory."
                yield item, Outcome("failed", f"{item['source'].source} {cause}")
