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
from vtbundle.cli.main import main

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
