"""Points that someone changed in Python are theirs, though the provenance names a model."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from support import ROOT

import vtbundle
from vtbundle.cli.main import main
from vtbundle.editor.draft import Draft


def shifted(tracing, frames):
    tips = tracing.landmarks["TT"].copy()
    tips[frames] += 1
    return replace(tracing, landmarks=tracing.landmarks | {"TT": tips})


@pytest.fixture
def traced(clip):
    made = {"origin": "model", "pixels_sha256": clip[0].digest}
    return replace(clip[1], provenance=made).as_the_models()


def tips_in(folder):
    return vtbundle.load_tracing(folder / "tracing.npz").landmarks["TT"]


@pytest.mark.parametrize("value", [30, np.nan])
def test_tracing_again_leaves_what_write_results_saved(tmp_path, clip, tracer, value, caplog):
    np.save(scan := tmp_path / "scan.npy", clip[0].frames[0])
    tracing = tracer.trace(series := vtbundle.read_series(scan))
    vtbundle.write_results(series, tracing, folder := tmp_path / "out/scan")
    assert not tracing.corrected.any()
    tracing.landmarks["UT"][0] = value
    vtbundle.write_results(series, tracing, folder)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(["trace", str(scan), "-o", str(folder.parent)]) == 1
    assert "would lose" in caplog.text
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


def test_a_script_replaces_its_own_changes_and_not_the_editors(tmp_path, clip, traced):
    draft = Draft(traced, "anna")
    draft.confirm(3)
    vtbundle.write_results(clip[0], draft.tracing, tmp_path)
    for tracing in (once := shifted(traced, slice(6)), shifted(once, slice(6))):
        vtbundle.write_results(clip[0], tracing, tmp_path)
    vtbundle.write_results(clip[0], traced, tmp_path)
    moved = (tips_in(tmp_path) - traced.landmarks["TT"])[:, 0]
    np.testing.assert_allclose(moved, [2, 2, 2, 0, 2, 2, *[0] * 6], atol=1e-4)


def test_only_the_changed_frames_count(traced):
    assert np.flatnonzero(shifted(traced, 4).corrected).tolist() == [4]
    assert not traced.only([2]).corrected.any() and not traced.of_frame(2).corrected.any()


def test_changes_to_an_earlier_releases_tracing_count_too():
    tracing = vtbundle.load_tracing(ROOT / "tests/stored/runs/vocal_tract.tracing.npz")
    assert not tracing.corrected.any() and shifted(tracing, 0).corrected[0]


def test_naming_the_tracing_tells_of_a_corrected_table(tmp_path, clip, traced, caplog):
    vtbundle.write_results(clip[0], traced, tmp_path / "a")
    vtbundle.write_results(clip[0], shifted(traced, 4), tmp_path / "b")
    vtbundle.read_tracing(tmp_path / "a/tracing.npz")
    assert not caplog.text
    shutil.copy(tmp_path / "b/landmarks.csv", tmp_path / "a")
    vtbundle.read_tracing(tmp_path / "a/tracing.npz")
    assert "lacks the corrections in" in caplog.text
