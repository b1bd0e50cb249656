"""The node and DICOMweb against a real Orthanc.

Orthanc listens on every address, so each test runs again in a network that has only loopback.
"""

import json
import os
import shutil
import subprocess
import sys

import pydicom
import pytest
import requests
from hospital import running, send, statuses, wait_for, write_config

import vtbundle
from vtbundle.cli.main import main

pytestmark = pytest.mark.external

WEB = "http://127.0.0.1:8042"
INSIDE = "VTBUNDLE_PRIVATE_NETWORK"
ORTHANC = shutil.which("Orthanc", path=f"{os.environ['PATH']}:/usr/sbin")


def answers():
    try:
        return requests.get(f"{WEB}/system").ok
    except requests.ConnectionError:
        return False


@pytest.fixture
def orthanc(tmp_path):
    settings = {
        "StorageDirectory": str(tmp_path / "db"),
        "Plugins": ["/usr/share/orthanc/plugins/libOrthancDicomWeb.so"],
        "DicomAet": "PACS",
        "DicomModalities": {"vtbundle": ["VTBUNDLE", "127.0.0.1", 11112]},
    }
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    with subprocess.Popen([ORTHANC, tmp_path / "orthanc.json"]) as process:
        wait_for(answers)
        yield
        process.terminate()


def from_pacs_to_pacs(tmp_path, data, tracer, capsys):
    for path in (data / "siemens-dicom").iterdir():
        source = requests.post(f"{WEB}/instances", data=path.read_bytes()).json()
    study = f"{WEB}/studies/{source['ParentStudy']}"
    uid = pydicom.dcmread(path).StudyInstanceUID
    kinds = ["presentation_state", "report", "capture", "cine"]
    for number, way in enumerate([{}, {"destination": {"url": f"{WEB}/dicom-web"}}]):
        for series in requests.get(f"{study}/series").json():
            if series["ID"] != source["ParentSeries"]:
                requests.delete(f"{WEB}/series/{series['ID']}")
        (home := tmp_path / str(number)).mkdir()
        config = write_config(home, 4242, listen={"port": 11112}, results=kinds, **way)
        with running(config, tracer) as node:
            assert requests.post(f"{WEB}/modalities/vtbundle/echo", data="{}").ok
            assert requests.post(f"{WEB}/modalities/vtbundle/store", data=source["ParentSeries"]).ok
            wait_for(lambda: statuses(node) == ["delivered"])
            assert requests.post(f"{WEB}/modalities/vtbundle/store", data=source["ParentStudy"]).ok
            assert sorted(statuses(node)) == ["delivered"] + ["skipped"] * 4
        found = requests.get(f"{study}/series").json()
        assert sorted(s["MainDicomTags"]["Modality"] for s in found) == [
            "MR",
            "OT",
            "OT",
            "PR",
            "SR",
        ]
        assert len(requests.get(f"{WEB}/studies").json()) == 1

    assert main(["trace", f"{WEB}/dicom-web/studies/{uid}", "-o", str(tmp_path / "out")]) == 0
    fetched = vtbundle.load_tracing(next(tmp_path.glob("out/*-series-2/tracing.npz")))
    assert (
        fetched.contours["tongue"] == tracer.trace(data / "siemens-dicom").contours["tongue"]
    ).all()
    assert main(["trace", f"{WEB}/dicom-web/studies/1.2.99", "-o", str(tmp_path / "out")]) == 1
    log = capsys.readouterr().err
    assert "HTTP 404" in log and uid not in log

    images = [pydicom.dcmread(path) for path in (data / "siemens-dicom").iterdir()]
    for image in images:
        image.PatientID = "corrected"
    with running(config, tracer) as node:
        send(node.port, images)
        wait_for(lambda: statuses(node).count("delivered") == 2)
    patients = requests.get(f"{WEB}/patients?expand").json()
    (right,) = [own["ID"] for own in patients if own["MainDicomTags"]["PatientID"] == "corrected"]
    assert len(requests.get(f"{WEB}/patients/{right}/series").json()) == 4


def test_siemens_series_goes_through_the_node_and_back_into_its_study(request, data):
    if not ORTHANC:
        pytest.skip("Orthanc is not installed")
    if os.environ.get(INSIDE):
        request.getfixturevalue("orthanc")
        names = ("tmp_path", "data", "tracer", "capsys")
        return from_pacs_to_pacs(*map(request.getfixturevalue, names))
    inside = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    again = [
        sys.executable,
        "-m",
        "pytest",
        "-m",
        "external",
        "--show-capture=log",
        request.node.nodeid,
    ]
    result = subprocess.run([*inside, *again], env=os.environ | {INSIDE: "1"}, capture_output=True)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()[-6000:]
    return None
