from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import STUDY, write_dicom_folder, write_video

import vtbundle
from vtbundle import VtbundleError
from vtbundle.editor.draft import Draft
from vtbundle.editor.sources import ServedScan
from vtbundle.label.studies import Studies
from vtbundle.label.viewing import as_viewed


@pytest.fixture
def studies(tmp_path, clip):
    (root := tmp_path / "studies").mkdir()
    noise = np.random.default_rng(0).normal(0, 45, clip[0].frames.shape)
    write_video(root / "noisy.mkv", (clip[0].frames + noise).clip(0, 255).astype(np.uint8))
    write_dicom_folder(root / "anna/visit", clip[0].frames, **STUDY)
    return Studies(root)


def saved(tracing, path):
    vtbundle.export(tracing, path)
    return path


def test_the_least_sure_scan_comes_first_and_then_the_other(studies):
    offers = [studies.next_scan() for _ in range(3)]
    assert [offer["id"] for offer in offers] == ["noisy", "anna/visit", "noisy"]
    assert offers[0]["confidence"] < offers[1]["confidence"] and len(offers[0]["frames"]) == 5


def test_only_confirmed_frames_are_kept_and_later_ones_join_them(studies, tmp_path, clip):
    label = saved(replace(clip[1], confirmed=np.arange(12) == 3), tmp_path / "a.npz")
    assert studies.submit("anna/visit", label) == [3]
    series = as_viewed(vtbundle.read_series(studies.scan("anna/visit")))
    vtbundle.export(clip[1].only([7, 11]), markups := tmp_path / "a.mrk.json", series)
    assert studies.submit("anna/visit", markups, [11], "ben") == [3, 11]
    stored = vtbundle.load_tracing(studies.label_path("anna/visit"))
    assert stored.placed_by[11] == "person: ben" and stored.confirmed.sum() == 2
    np.testing.assert_allclose(
        stored.contours["velum"][11], clip[1].contours["velum"][11], atol=1e-3
    )


def test_a_label_with_some_contours_leaves_the_others(studies, tmp_path, clip):
    studies.submit("anna/visit", saved(clip[1], tmp_path / "a.npz"), [3, 4])
    tongue = clip[1].contours["tongue"] + 0.5
    part = replace(clip[1], contours={"tongue": tongue}, landmarks={}).only([3])
    assert studies.submit("anna/visit", saved(part, tmp_path / "b.npz")) == [3, 4]
    stored = vtbundle.load_tracing(studies.label_path("anna/visit"))
    for name in ("velum", "UT", "VT"):
        assert np.array_equal(stored.lines[name][3:5], clip[1].lines[name][3:5])
    assert np.array_equal(stored.contours["tongue"][3], tongue[3])
    assert np.array_equal(stored.landmarks["TT"][3:5], [tongue[3, 7], clip[1].landmarks["TT"][4]])


def test_a_landmark_that_the_editor_deletes_leaves_the_label(studies, tmp_path, clip):
    studies.submit("anna/visit", saved(clip[1], tmp_path / "a.npz"), [3, 4])
    server = SimpleNamespace(
        image=lambda name, _: studies.image(name),
        label=lambda name, _: studies.label_path(name),
        trace=lambda *_: tmp_path / "a.npz",
        submit=studies.submit,
        withdraw=studies.withdraw,
    )
    draft = Draft((scan := ServedScan(server, "anna/visit")).open(), "anna")
    draft.remove(3, [i for i, own in enumerate(draft.handles(3)) if ("UT", 0) in own.slots])
    draft.confirm(3)
    assert scan.submit(draft.tracing, "anna") == (1, 0)
    stored = vtbundle.load_tracing(studies.label_path("anna/visit"))
    assert np.isnan(stored.landmarks["UT"][3:5, 0]).tolist() == [True, False]
    assert np.flatnonzero(stored.traced).tolist() == [3, 4]


def test_a_bad_label_is_refused_and_changes_nothing(studies, tmp_path, clip):
    studies.submit("anna/visit", saved(clip[1], good := tmp_path / "good.npz"), [0])
    before = studies.label_path("anna/visit").read_bytes()
    swapped = {name: lines[..., ::-1] for name, lines in clip[1].contours.items()}
    (tmp_path / "cut.npz").write_bytes(good.read_bytes()[:999])
    cases = [
        (good, None, "confirms no frame"),
        (good, [12], "from 0 to 11"),
        (tmp_path / "cut.npz", [1], "no readable tracing"),
        (
            saved(studies.tracer.trace(studies.scan("noisy")), tmp_path / "b.npz"),
            [1],
            "other pixels",
        ),
        (saved(clip[1].of_frame(0), tmp_path / "c.npz"), None, "frames of shape"),
        (
            saved(replace(clip[1], contours=swapped, landmarks={}), tmp_path / "d.npz"),
            [1],
            "mm from",
        ),
    ]
    for path, frames, cause in cases:
        with pytest.raises(VtbundleError, match=cause):
            studies.submit("anna/visit", path, frames)
    with pytest.raises(VtbundleError, match="no scan"):
        studies.submit("../x", good, [1])
    with pytest.raises(VtbundleError, match="too few"):
        studies.train()
    assert studies.label_path("anna/visit").read_bytes() == before and len(studies.models()) == 1


def test_a_clip_is_served_as_slices_that_read_back_as_frames(studies, clip):
    served = vtbundle.read_series(studies.image("anna/visit"))
    assert np.array_equal(served.frames, clip[0].frames) and served.spacing_mm == (2, 2)
    assert np.array_equal(served.to_patient[:, 2], [-1, 0, 0])


def test_an_upload_replaces_nothing_and_stays_in_the_folder(studies, tmp_path, frames):
    np.save(upload := tmp_path / "upload.npy", frames)
    assert studies.add_scan("new", upload) in studies.scans
    for name in ("new", "noisy", "../out"):
        with pytest.raises(VtbundleError):
            studies.add_scan(name, upload)
