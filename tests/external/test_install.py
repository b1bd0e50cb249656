"""An installed copy traces without the checkout and without a network."""

import os
import shutil

import numpy as np
import pytest
from support import ROOT, mean_distance, python

from vtbundle import load_tracing

pytestmark = pytest.mark.external

OFFLINE = """
import os, runpy, sys
network = ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in network and os._exit(99))
import vtbundle.tracer
print(vtbundle.tracer.__file__, vtbundle.tracer.bundle_root())
runpy.run_path("site/bin/vtbundle", run_name="__main__")
"""


def built_wheel(tmp_path):
    litter = shutil.ignore_patterns(".*", "build", "runs", "*.egg-info")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=litter)
    result = python("-m", "build", "--outdir", tmp_path, source)  # The wheel, by way of the sdist.
    assert result.returncode == 0, result.stderr
    return next(tmp_path.glob("*.whl"))


@pytest.mark.parametrize(
    "package", [built_wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"]
)
def test_an_installed_copy_traces_offline(tmp_path, clip, package):
    site = tmp_path / "site"
    result = python("-m", "pip", "install", "--no-deps", "--target", site, package(tmp_path))
    assert result.returncode == 0, result.stderr
    np.save(tmp_path / "scan.npy", clip[0].frames)
    environment = os.environ | {"PYTHONPATH": str(site)}
    result = python("-c", OFFLINE, "trace", "scan.npy", "-o", "out", cwd=tmp_path, env=environment)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count(str(site)) == 2
    found = load_tracing(tmp_path / "out/scan/tracing.npz")
    assert mean_distance(found.landmarks, clip[1].landmarks) < 1
    for name in (
        "overlays/finetune.yaml",
        "evaluation/page.html",
        "bundles/flatnet/models/model.pt",
        "bundles/vocal_tract/models/engine.onnx",
    ):
        assert (site / "vtbundle" / name).is_file()
