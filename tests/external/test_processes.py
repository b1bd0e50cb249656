"""A real Dask cluster, and torchrun."""

import os
import signal
import threading

import numpy as np
import pytest
import torch
from hospital import free_port, wait_for
from support import python

import vtbundle
from vtbundle.batch import Job
from vtbundle.cli.main import main
from vtbundle.datasets import ScanDataset
from vtbundle.results import Analysis

pytestmark = pytest.mark.external


def test_a_cluster_finishes_every_scan_though_a_worker_is_killed(
    tmp_path, clip, tracer, monkeypatch
):
    from distributed import Client, LocalCluster

    (tmp_path / "in").mkdir()
    for number in range(12):
        np.save(tmp_path / f"in/{number}.npy", np.roll(clip[0].frames, number, 0).repeat(4, 0))
    (tmp_path / "in/empty.npy").touch()
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        victim, done_before = next(iter(client.run(os.getpid).values())), []

        def kill():
            done_before.extend(wait_for(lambda: list(tmp_path.glob("out/*/.finished"))))
            os.kill(victim, signal.SIGKILL)

        (killer := threading.Thread(target=kill)).start()
        monkeypatch.chdir(tmp_path)
        assert main(["trace", "in", "-o", "out", "--scheduler", cluster.scheduler_address]) == 1
        killer.join()
    assert len(done_before) < 12 == len(list(tmp_path.glob("out/*/.finished")))
    found = vtbundle.load_tracing("out/7/tracing.npz").landmarks["TT"]
    np.testing.assert_allclose(found, tracer.trace("in/7.npy").landmarks["TT"], atol=0.01)
    assert "empty.npy is empty" in (tmp_path / "out/index.html").read_text()


def test_a_result_is_up_to_date_only_for_the_precision_of_its_worker(tmp_path, clip, tracers):
    from distributed import LocalCluster

    from vtbundle.cluster import trace_on_cluster

    np.save(tmp_path / "scan.npy", clip[0].frames[:2])
    items = list(ScanDataset([tmp_path / "scan.npy"]).data)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}
    with LocalCluster(n_workers=1, protocol="tcp", **options) as cluster:
        for precision, status in (("float32", "traced"), ("float32", "kept"), ("int8", "traced")):
            job = Job(tmp_path / "out", Analysis(), tracers["int8"].fingerprint)
            address, tracer = cluster.scheduler_address, tracers[precision]
            ((_, outcome),) = trace_on_cluster(address, job, tracer, items)
            made = vtbundle.load_tracing(tmp_path / "out/scan/tracing.npz").provenance
            assert (outcome.status, made["precision"]) == (status, precision)


def test_training_with_loader_processes(tmp_path):
    options = ("--epochs", 2, "--steps_per_epoch", 2, "--batch_size", 2, "--cache_dir", tmp_path)
    options += ("--simulated_scans", 51, "--validation_scans", 2, "--output_dir", tmp_path / "run")
    run = ("run", "training", "--config_file", "bundles/vocal_tract/configs/train.yaml")
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    result = python("-m", "monai.bundle", *run, *options, "--workers", 2, env=environment)
    assert result.returncode == 0, result.stderr[-4000:]


def test_two_processes_train_one_bundle(tmp_path):
    configs = ["bundles/vocal_tract/configs/train.yaml", "configs/finetune.yaml"]
    options = ("--epochs", 2, "--steps_per_epoch", 3, "--batch_size", 4, "--cache_dir", tmp_path)
    options += ("--simulated_scans", 8, "--validation_scans", 8, "--output_dir", tmp_path / "run")
    launch = ("--nproc_per_node", 2, "--master_addr", "127.0.0.1", "--master_port", free_port())
    run = ("run", "training", "--config_file", [*configs, "configs/several_devices.yaml"])
    result = python("-m", "torch.distributed.run", *launch, "-m", "monai.bundle", *run, *options)
    assert result.returncode == 0, result.stderr[-4000:]
    assert torch.load(tmp_path / "run/checkpoint.pt", weights_only=True)["iteration"] == 6
    assert sorted(path.name for path in (tmp_path / "run/tensorboard").iterdir()) == ["0", "1"]
    assert vtbundle.Tracer(tmp_path / "run").trace(vtbundle.simulate(1)[0]).traced.all()
