from dataclasses import replace

import numpy as np
import pytest

import vtbundle
from vtbundle.cli.main import main
from vtbundle.editor.draft import Draft
from vtbundle.editor.sources import LocalScan


@pytest.fixture
def draft(clip):
    made = {"origin": "model", "bundle": "b", "weights_sha256": "f" * 64}
    return Draft(replace(clip[1], provenance=made, doubtful=np.arange(12) == 9), "anna")


def handle(draft, frame, slot):
    return next(i for i, own in enumerate(draft.handles(frame)) if slot in own.slots)


def test_a_joint_moves_as_one_and_pulls_its_neighbours(draft, clip):
    target = clip[1].landmarks["TE"][2] + (4, 0)
    draft.move(2, {handle(draft, 2, ("TE", 0)): target}, reach=1)
    moved = {n: (xy - clip[1].contours[n])[2, :, 0] for n, xy in draft.tracing.contours.items()}
    np.testing.assert_allclose(
        [moved["tongue"][-3:], moved["epiglottis"][2::-1]], [[0, 2, 4]] * 2, atol=1e-4
    )
    assert draft.tracing.landmarks["TE"][2] == pytest.approx(target)
    assert draft.tracing.placed_by[1:3].tolist() == ["model: b ffffffff", "person: anna"]
    assert draft.undo() == 2 and not draft.tracing.corrected.any()
    assert np.array_equal(draft.tracing.contours["tongue"], clip[1].contours["tongue"])


def test_confirming_clears_a_doubt_and_a_later_change_needs_confirming_again(draft):
    draft.suggested = [4]
    assert [draft.next_to_check(frame) for frame in (0, 4, 9)] == [4, 9, 4]
    draft.confirm(9)
    assert draft.next_to_check(4) == 4 and not draft.tracing.doubtful.any()
    draft.remove(9, [handle(draft, 9, ("UT", 0))])
    assert np.isnan(draft.tracing.landmarks["UT"][9]).all() and not draft.confirmed[9]


def test_tracing_again_keeps_corrections_in_the_editor_and_in_a_results_folder(tmp_path, clip):
    np.save(scan := tmp_path / "scan.npy", clip[0].frames[:3])
    command = ["trace", str(scan), "-o", str(tmp_path / "out")]
    assert main(command) == 0
    source = LocalScan(scan, tmp_path / "out/scan/tracing.npz")
    draft = Draft(source.open(), "anna")
    draft.move(1, {handle(draft, 1, ("TT", 0)): np.array([40, 50])})
    draft.trace_again(source.trace())
    source.save(draft.tracing, source.path)
    assert main(command) == 0
    again = vtbundle.load_tracing(source.path)
    assert again.landmarks["TT"][1].tolist() == [40, 50] and again.corrected.tolist() == [0, 1, 0]
    with pytest.raises(vtbundle.VtbundleError, match="has changed since"):
        source.save(draft.tracing, source.path)
    np.save(scan, clip[0].frames[3:6])
    assert main(command) == 0 and vtbundle.load_tracing(source.path).corrected.any()


def test_correcting_a_contour_clears_its_own_doubt(clip):
    ninth = np.arange(12) == 9
    draft = Draft(clip[1].with_doubts({"tongue": ninth, "velum": ninth}), "anna")
    draft.move(9, {handle(draft, 9, ("TT", 0)): np.array([40, 50])})
    assert draft.doubted(9) == draft.tracing.doubted(9) == ["velum"]
    draft.move(9, {handle(draft, 9, ("velum", 3)): np.array([60, 50])})
    assert not draft.tracing.doubtful.any() and not draft.tracing.doubted(9)
    draft.undo()
    assert draft.tracing.doubted(9) == ["velum"]
