"""The real MONAI Label server through its own client, and the editor in a real window."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pytest
import requests
from hospital import wait_for
from support import STUDY, write_dicom_folder, write_video

import vtbundle
from vtbundle.cli.main import main
from vtbundle.io.nifti import write_nifti
from vtbundle.label import environment

pytestmark = pytest.mark.external


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server on a video, a NIfTI file and a DICOM series, and each one's true tracing."""
    try:
        python = environment.python()
    except vtbundle.VtbundleError as error:
        pytest.skip(str(error))
    root, truths = tmp_path_factory.mktemp("studies"), {}
    for seed, name in enumerate(["video", "nifti", "dicom"], 20):
        series, truths[name] = vtbundle.simulate(seed, frames=8, spacing_mm=2)
        if name == "video":
            write_video(root / "video.mkv", series.frames)
        elif name == "nifti":
            write_nifti(series, root / "nifti.nii.gz")
        else:
            write_dicom_folder(root / "dicom", series.frames, **STUDY)
    command = [sys.executable, "-m", "vtbundle", "label", root, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        url = next(line for line in process.stdout if "listens" in line).split()[-1]
        folder, script = (
            tmp_path_factory.mktemp("client"),
            Path(__file__).with_name("label_client.py"),
        )

        def call(method, *arguments):
            line = [python, script, url, folder, method, json.dumps(arguments, default=str)]
            return json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)

        call.url, call.root, call.truths = url, root, truths
        yield call
        process.terminate()


def test_infer_gives_the_points_of_vtbundle_trace_in_each_format(server, tracer, tmp_path):
    for name, source in (("video", "video.mkv"), ("nifti", "nifti.nii.gz"), ("dicom", "dicom")):
        own = tracer.trace(server.root / source).contours["tongue"]
        for kind in ("tracing", "markups"):
            path, _ = server("infer", "vocal_tract", name, {"format": kind})
            np.testing.assert_allclose(
                vtbundle.read_tracing(path).contours["tongue"], own, atol=0.005
            )
    labels = nibabel.load(server("infer", "vocal_tract", "dicom", {"format": "labelmap"})[0])
    image = nibabel.Nifti1Image.from_bytes(
        requests.get(f"{server.url}/datastore/image?image=dicom").content
    )
    assert labels.shape == image.shape and np.allclose(labels.affine, image.affine)
    assert server("infer", "vocal_tract", "dicom", {"result_extension": ".nrrd"})[0].endswith(
        ".nrrd"
    )
    uploaded, _ = server("infer", "vocal_tract", "", {}, None, server.root / "video.mkv")
    assert vtbundle.load_tracing(uploaded).traced.all()


def test_other_files_and_web_pages_get_nothing(server):
    assert "no scan" in server("infer", "vocal_tract", server.root / "video.mkv", {})["refused"]
    for headers in ({"Origin": "http://page.example"}, {"Host": "page.example"}):
        assert requests.get(f"{server.url}/info/", headers=headers).status_code == 403


def trained(server, params):
    server("train_start", "vocal_tract", params)
    wait_for(
        lambda: requests.get(f"{server.url}/train/").json()["status"] in ("DONE", "ERROR"), 600
    )
    return server("train_status")


def in_convention(truth):
    """A lab that draws the tongue 3 mm further out."""
    return replace(truth, contours={"tongue": truth.contours["tongue"] - (0, 1.5)}, landmarks={})


def test_corrections_train_a_better_model_and_a_failed_run_changes_nothing(server, tmp_path):
    def error():
        tracings = [vtbundle.load_tracing(server("infer", "vocal_tract", n, {})[0]) for n in labels]
        pairs = zip(tracings, labels.values(), strict=True)
        return np.mean(
            [abs(a.contours["tongue"] - b.contours["tongue"])[7:, :, 1] for a, b in pairs]
        )

    labels = {name: in_convention(truth) for name, truth in server.truths.items()}
    before, offer = error(), server("next_sample", "least_confident", {})
    assert offer["id"] in labels and len(offer["frames"]) == 5
    failed = trained(server, {})
    assert failed["status"] == "ERROR" and "No scan has a label" in str(failed["details"])
    assert error() == before

    for name, label in labels.items():
        vtbundle.export(label, path := tmp_path / f"{name}.tracing.npz")
        assert "confirms no frame" in server("save_label", name, path)["refused"]
        assert server("save_label", name, path, "", {"frames": [0, 1, 2, 3]})["frames"] == [
            0,
            1,
            2,
            3,
        ]
    markups = Path(server("infer", "vocal_tract", "dicom", {"format": "markups", "frames": [5]})[0])
    (tongue,) = [m for m in json.loads(markups.read_text())["markups"] if "tongue" in m["name"]]
    for point in tongue["controlPoints"]:
        point["position"][2] += 3
    (saved := tmp_path / f"{tongue.pop('name')}.mrk.json").write_text(
        json.dumps({"markups": [tongue]})
    )
    assert main(["submit", str(saved), "--scan", "dicom", "--server", server.url]) == 0
    assert server("datastore")["objects"]["dicom"]["labels"]

    run = trained(server, {"max_epochs": 2})
    assert run["status"] == "DONE", run["details"]
    assert error() < 0.7 * before  # On each clip's last frame, which was never submitted.


def test_the_editor_in_a_window(server):
    if not shutil.which("xvfb-run"):
        pytest.skip("xvfb-run is not on the PATH")
    inner = [sys.executable, "-m", "pytest", "-x", Path(__file__).with_name("editor_window.py")]
    environ = os.environ | {"VTBUNDLE_SERVER": server.url}
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1400x900x24", "timeout", "240"]
    result = subprocess.run([*screen, *inner], env=environ, capture_output=True, text=True)
    assert result.returncode == 0, (result.stdout + result.stderr)[-6000:]
