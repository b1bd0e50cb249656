import os
import shutil
import signal
import sys

import numpy as np
import pytest
import torch
from support import write_dicom_folder

import vtbundle
from vtbundle.batch import Job
from vtbundle.datasets import ScanDataset
from vtbundle.results import Analysis
from vtbundle.workers import trace_here

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")


class Watched:
    """A pipeline that notes its process in each result, and whose workers die of one scan."""

    def __init__(self, pipeline, deadly):
        self.pipeline, self.deadly, self.device, self.parent = pipeline, deadly, "cpu", os.getpid()

    def __call__(self, item, progress):
        if item["source"].output.name == self.deadly and os.getpid() != self.parent:
            os.kill(os.getpid(), signal.SIGKILL)
        series, tracing = self.pipeline(item)
        tracing.provenance["process"] = os.getpid()
        return series, tracing


@pytest.fixture(autouse=True)
def _two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("deadly", [None, "3"])
def test_workers_give_each_scan_its_own_points_once(tmp_path, tracer, clip, deadly, caplog):
    frames = clip[0].frames[:6]
    for number, frame in enumerate([*frames, 0 * frames[0]]):
        np.save(tmp_path / f"{number}.npy", frame)
    items, job = ScanDataset(tmp_path).data, Job(tmp_path / "out", Analysis())
    done = list(trace_here(job, Watched(tracer.pipeline, deadly), items))
    statuses = [(item["source"].output.name, outcome.status) for item, outcome in done]
    assert statuses == [*((str(number), "traced") for number in range(6)), ("6", "failed")]
    stored = [vtbundle.load_tracing(tmp_path / f"out/{number}/tracing.npz") for number in range(6)]
    for tracing, frame in zip(stored, frames, strict=True):
        assert np.array_equal(tracing.landmarks["TT"], tracer.trace(frame).landmarks["TT"])
    processes = {tracing.provenance["process"] for tracing in stored}
    assert len(processes) > 1
    assert (os.getpid() in processes) == ("one by one" in caplog.text) == bool(deadly)


def test_workers_read_the_series_of_one_zip_file_side_by_side(tmp_path, tracer, clip):
    frames = (clip[0].frames[:4] / clip[0].frames.max() * 4000).astype(np.uint16)
    for n in range(1, 7):
        own = np.roll(frames, n, 0)
        write_dicom_folder(tmp_path / f"in/{n}", own, SeriesNumber=n, SeriesInstanceUID=f"1.2.{n}")
    archive = shutil.make_archive(tmp_path / "export", "zip", tmp_path / "in")
    items, job = ScanDataset(archive).data, Job(tmp_path / "out", Analysis())
    notes = [outcome.note for _, outcome in trace_here(job, tracer.pipeline, items)]
    assert notes == ["4 of 4 frames traced"] * 6


def test_a_batch_is_traced_where_no_process_can_be_started(tmp_path, tracer, clip, monkeypatch):
    def refuse():
        raise BlockingIOError

    for number in range(4):
        np.save(tmp_path / f"{number}.npy", clip[0].frames[number])
    monkeypatch.setattr(os, "fork", refuse)
    items, job = ScanDataset(tmp_path).data, Job(tmp_path / "out", Analysis())
    assert [own.status for _, own in trace_here(job, tracer.pipeline, items)] == ["traced"] * 4
