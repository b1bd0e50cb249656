import shutil

import numpy as np
import pytest
import torch
from support import landmark_array, python

import vtbundle
from vtbundle.contours.pose import VIEW_MM, fit_pose
from vtbundle.networks import PointNet
from vtbundle.runtime import building
from vtbundle.runtime.loading import load_engine
from vtbundle.runtime.rounding import LEVELS, round_weights
from vtbundle.simulator.scans import simulate_points
from vtbundle.tracer import bundle_root
from vtbundle.transforms.view import sample_view


@pytest.fixture(scope="module")
def views():
    scans = [simulate_points(seed) for seed in range(30, 35)]
    return torch.cat([sample_view(scan.frames, fit_pose(xy[0]), 96) for scan, xy in scans])


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/vtbundle/engines"


@pytest.fixture
def shifted(tmp_path):
    """A copy of the shipped bundle, with its engine, in which each point is the next one."""
    root = shutil.copytree(bundle_root(), tmp_path / "mine")
    weights = torch.load(root / "models/model.pt")
    weights["head.weight"] = weights["head.weight"].roll(-1, 0)
    torch.save(weights, root / "models/model.pt")
    return root


def shift_mm(pipeline, views):
    with torch.no_grad():
        exact = pipeline.inferer.decoding({"pred": pipeline.network(views)})
    points, confidence = pipeline.engine(views)
    assert np.abs(confidence - exact["confidence"].numpy()).mean() < 0.01
    return np.linalg.norm(points - exact["points"].numpy(), axis=-1).mean() * VIEW_MM / 2


@pytest.mark.parametrize(("precision", "most_mm"), [("int8", 0.12), ("float32", 0.001)])
def test_the_engine_gives_torchs_points(tracers, views, precision, most_mm):
    assert tracers[precision].pipeline.provenance["precision"] == precision
    assert shift_mm(tracers[precision].pipeline, views) < most_mm


def test_the_shipped_engine_is_of_the_shipped_weights(tracer):
    shipped = (bundle_root() / "models/engine.onnx").read_bytes()
    assert tracer.pipeline.engine.graph == shipped, "Run scripts/build_engine.py."
    second = tracer.pipeline.refiner_engine
    assert second.graph == (bundle_root() / "models/refiner.onnx").read_bytes()
    assert second.precision == "int8"


def test_other_weights_get_an_engine_of_their_own_once(shifted, cache, views, monkeypatch):
    first = vtbundle.Tracer(shifted, device="cpu").pipeline
    assert first.engine.precision == "int8" and shift_mm(first, views) < 0.2
    (stored,) = cache.iterdir()
    zeroed = bytearray(first.engine.graph)
    zeroed[57344:61440] = bytes(4096)  # It is among the weights, so the file still loads.
    stored.write_bytes(zeroed)
    assert vtbundle.Tracer(shifted, device="cpu").pipeline.engine.graph == first.engine.graph
    monkeypatch.delattr(building, "build_engine")
    assert vtbundle.Tracer(shifted, device="cpu").pipeline.engine.graph == first.engine.graph


def test_weights_that_rounding_would_harm_stay_exact_even_without_a_cache(shifted, cache, views):
    weights = torch.load(shifted / "models/model.pt")
    weights["stem.1.weight"][0] *= 300  # One channel takes up the whole 8-bit range.
    weights["stem.1.bias"][0] *= 300
    weights["stages.0.down.0.weight"][:, 0] /= 300
    torch.save(weights, shifted / "models/model.pt")
    cache.parents[1].write_text("a file in the way")
    pipeline = vtbundle.Tracer(shifted, device="cpu").pipeline
    assert pipeline.provenance["precision"] == "float32" and shift_mm(pipeline, views) < 0.001


def test_a_layers_setting_gets_an_engine_of_its_own(tracer, cache, tmp_path, views):
    decoding, head = tracer.pipeline.inferer.decoding, torch.nn.Conv2d(1, 3, 4, 4)
    for low in (0.0, 0.5):
        network = torch.nn.Sequential(torch.nn.Hardtanh(low, 1.0), head).eval()
        engine = load_engine(network, decoding, 96, "float32", tmp_path / "model.pt", "same")
        with torch.no_grad():
            exact = decoding({"pred": network(views)})["confidence"]
        np.testing.assert_allclose(engine(views)[1], exact, atol=1e-4)
    assert len(list(cache.iterdir())) == 2


@pytest.mark.parametrize("bundle", ["flatnet", "semantic_edge"])
def test_the_precision_reaches_the_locator(bundle):
    locator = vtbundle.Tracer(bundle, device="cpu", precision="float32").pipeline.inferer.locator
    assert locator.provenance["precision"] == "float32"


def test_a_users_own_network_runs_in_torch(tracer):
    class Mine(PointNet):
        pass

    weights, decoding = bundle_root() / "models/model.pt", tracer.pipeline.inferer.decoding
    assert load_engine(Mine(192), decoding, 96, "int8", weights, "") is None


def test_torch_takes_over_if_the_export_fails(shifted, cache, tracers, clip, monkeypatch, caplog):
    shutil.copy(bundle_root() / "models/model.pt", shifted / "models")
    monkeypatch.delattr(torch.onnx, "export")
    slow = vtbundle.Tracer(shifted, device="cpu", precision="float32")
    assert slow.pipeline.engine is None and "slower" in caplog.text
    found = (landmark_array(own.trace(clip[0]).landmarks) for own in (slow, tracers["float32"]))
    np.testing.assert_allclose(*found, atol=0.05)


def test_an_unknown_precision_is_refused():
    with pytest.raises(vtbundle.VtbundleError, match="no precision int4. Give int8 or float32"):
        vtbundle.Tracer(precision="int4")


def test_usage_reports_are_off_before_the_runtime_loads():
    code = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(watch)
import vtbundle.tracer
"""
    assert python("-c", code).stdout.split() == ["1"]


@pytest.mark.parametrize("seed", range(3))
def test_rounded_weights_lie_on_the_grid_and_beat_the_nearest(seed):
    random = torch.Generator().manual_seed(seed)
    weights = torch.randn(8, 30, generator=random)
    inputs = torch.randn(500, 30, generator=random).cumsum(1)  # Alike, as neighbouring pixels are.
    step = weights.abs().amax(1, keepdim=True) / LEVELS
    rounded, nearest = round_weights(weights, inputs), (weights / step).round() * step
    torch.testing.assert_close(rounded / step, (rounded / step).round())
    torch.testing.assert_close(rounded.abs().amax(1), weights.abs().amax(1))
    assert (inputs @ (rounded - weights).T).norm() < 0.6 * (inputs @ (nearest - weights).T).norm()
