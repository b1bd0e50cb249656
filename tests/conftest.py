import os
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

import vtbundle


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("VTBUNDLE_FORBID_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def tracer():
    return vtbundle.Tracer(device="cpu")


@pytest.fixture(scope="session")
def tracers(tracer):
    return {"int8": tracer, "float32": vtbundle.Tracer(device="cpu", precision="float32")}


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def clip():
    """A simulated clip of 12 frames with 2 mm pixels, and its true tracing."""
    return vtbundle.simulate(20, frames=12, fps=25, spacing_mm=2.0)


@pytest.fixture(scope="session")
def oblong(clip):
    """Five frames of the clip with pixels 2 mm wide and 2.5 mm high, and their true landmarks."""
    series, truth = clip
    rows, columns = series.frame_shape
    at = np.meshgrid(np.arange(0, rows - 1, 1.25), np.arange(columns), indexing="ij")
    frames = np.stack([map_coordinates(frame, at, order=1) for frame in series.frames[:5]])
    landmarks = {name: xy[:5] / (1, 1.25) for name, xy in truth.landmarks.items()}
    return vtbundle.Series(frames, (2.0, 2.5), series.time_s[:5]), landmarks


@pytest.fixture
def frames():
    """Four random frames of 20 rows and 28 columns: no two axes can be confused."""
    return np.random.default_rng(0).integers(0, 256, (4, 20, 28), dtype=np.uint8)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("VTBUNDLE_DATA"):
        pytest.skip("VTBUNDLE_DATA does not name the public data")
    return Path(os.environ["VTBUNDLE_DATA"]).resolve()
