"""What released versions stored opens whole. See stored/README.md."""

import json
import shutil

import hospital
import monai.bundle
import numpy as np
import pydicom
import pytest
import torch
from hospital import running, send, statuses, wait_for, write_config
from support import ROOT, mean_distance, python

import vtbundle
from vtbundle.cli.main import main
from vtbundle.label.studies import Studies

STORED = ROOT / "tests/stored"


def copied(name, folder):
    return shutil.copytree(STORED / name, folder / name)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_tracing_of_each_format_opens_whole(version):
    tracing = vtbundle.load_tracing(path := STORED / f"tracings/format_{version}.npz")
    with np.load(path) as stored:
        assert json.loads(str(stored["header"]))["version"] == version
        for key in stored.keys() - {"header"}:
            field, _, name = key.partition("/")
            value = getattr(tracing, field)
            np.testing.assert_array_equal(value[name] if name else value, stored[key], key)
    assert (tracing.frame_count, *tracing.frame_shape) == (4, 86, 86)
    assert tracing.spacing_mm == (2.5, 2.5) and tracing.provenance == {"origin": "simulated"}
    assert len(tracing.contours) == 12 and len(tracing.landmarks) == 21
    assert tracing.flagged.tolist() == [False, False, version > 1, False]


@pytest.mark.parametrize("bundle", ["vocal_tract", "semantic_edge", "flatnet"])
def test_a_trained_bundle_traces_as_it_did(bundle, tmp_path):
    """The papers' runs name no locator, so they depend on the one that f532a98 shipped, too."""
    tracer = vtbundle.Tracer(copied(f"runs/{bundle}", tmp_path), device="cpu")
    now = tracer.trace(STORED / "runs/scan.nii.gz").lines
    then = vtbundle.load_tracing(STORED / f"runs/{bundle}.tracing.npz").lines
    assert now.keys() == then.keys()
    now, then = (np.concatenate([lines[name] for name in then], 1) for lines in (now, then))
    assert np.linalg.norm(now - then, axis=2)[np.isfinite(then[..., 0])].mean() < 0.3


def test_a_run_resumes(tmp_path):
    config = (run := copied("runs/flatnet", tmp_path)) / "configs/train.yaml"
    config.write_text(config.read_text().replace("/home/lab/vtbundle", str(ROOT)))
    options = ("--bundle_root", run, "--epochs", 2, "--cache_dir", tmp_path / "cache")
    result = python("-m", "monai.bundle", "run", "training", "--config_file", config, *options)
    assert result.returncode == 0, result.stderr
    assert "has 1 of 2 epochs" in result.stdout + result.stderr
    assert torch.load(run / "checkpoint.pt", weights_only=True)["iteration"] == 8


def test_a_node_goes_on_from_a_spool(tmp_path, tracer, capsys):
    spool, pacs = copied("spool", tmp_path), hospital.Pacs()
    (unsent,) = map(pydicom.dcmread, spool.glob("series/*/outbox/*"))
    delivered = list(map(pydicom.dcmread, spool.glob("series/eda0*/images/*")))
    config = write_config(tmp_path, pacs.port, keep_s=1e10)
    assert main(["serve", str(config), "--status"]) == 1
    shown = [line.split()[1] for line in capsys.readouterr().out.splitlines()[1:-1]]
    assert sorted(shown) == ["delivered", "delivered", "failed", "sending", "waiting"]
    for path in spool.glob("done/*"):
        path.touch()  # The node forgets after a month.
    pacs.start()
    try:
        with running(config, tracer) as node:
            assert send(node.port, delivered) == [0, 0]
            wait_for(lambda: sorted(statuses(node)) == ["delivered"] * 4 + ["failed"])
    finally:
        pacs.stop()
    assert sorted(pacs.frames()) == [3, 4]
    assert unsent.SOPInstanceUID in [dataset.SOPInstanceUID for dataset in pacs.stored]


def test_a_studies_folder_keeps_its_labels_and_its_model(tmp_path):
    root = copied("studies", tmp_path)
    shutil.copytree(STORED / "runs/vocal_tract", root / "models/vocal_tract-1")
    studies, anna = Studies(root), "anna/visit/series-7"
    assert sorted(studies.labelled()) == sorted(studies.scans) == [anna, "ben"]
    assert studies.tracer.root == root / "models/vocal_tract-1"
    offer = studies.next_scan()
    assert (offer["id"], offer["frames"]) in [(anna, [2]), ("ben", [2])]
    (withdrawn,) = root.glob("labels/withdrawn/*")
    assert studies.submit("ben", withdrawn, [2]) == list(range(8))
    label = vtbundle.load_tracing(studies.label_path(anna))
    assert np.flatnonzero(label.confirmed).tolist() == [0, 1, 3]
    assert label.placed_by[3] == "person: anna"


def test_monai_runs_a_stored_bundle_whose_config_names_steps_that_are_gone(tmp_path):
    config = (run := copied("runs/vocal_tract", tmp_path)) / "configs/inference.yaml"
    assert "BridgeLipsd" in (before := config.read_text())
    places = {"dataset_dir": STORED / "runs/scan.nii.gz", "output_dir": tmp_path / "out"}
    options = {key: str(path) for key, path in (places | {"bundle_root": run}).items()}
    monai.bundle.run("inference", config_file=str(config), logging_file=False, **options)
    now = vtbundle.load_tracing(tmp_path / "out/scan/tracing.npz")
    then = vtbundle.load_tracing(STORED / "runs/vocal_tract.tracing.npz")
    assert mean_distance(now.landmarks, then.landmarks) < 0.3 and config.read_text() == before
