import shutil
from dataclasses import replace

import numpy as np
import pytest
from support import write_training_folder

from vtbundle import VtbundleError, load_tracing, save_tracing
from vtbundle.contours.pose import is_mirrored
from vtbundle.datasets import SimulatedScans, TracedScans, TrainingSet


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_training_folder(tmp_path_factory.mktemp("data"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "data")


def edit(folder, change):
    tracing = load_tracing(path := folder / "A/scan.tracing.npz")
    save_tracing(replace(tracing, **change(tracing)), path)


@pytest.mark.parametrize(
    ("options", "training", "validation"),
    [
        ({}, "AB", "C"),
        ({"validation_speakers": "A"}, "BC", "A"),
        ({"validation_speakers": [], "left_out_speakers": ["B"]}, "AC", ""),
        ({"left_out_speakers": ["B", "C"]}, "A", ""),
    ],
)
def test_the_split_is_by_speaker(folder, options, training, validation):
    scans = TracedScans(folder, **options)
    assert ("".join(scans.training), "".join(scans.validation)) == (training, validation)


def test_partial_labels_are_kept_and_blank_or_unlabelled_frames_dropped(folder):
    frames = np.load(folder / "A/scan.npy")
    frames[0] = 0
    np.save(folder / "A/scan.npy", frames)
    edit(
        folder, lambda t: {"contours": {}, "landmarks": {"TT": [[30, 40], [np.nan] * 2, [31, 41]]}}
    )
    (item,) = TracedScans(folder).training["A"]
    assert item["points"][np.isfinite(item["points"])].tolist() == [31, 41]


def test_a_head_that_faces_right_is_mirrored_for_training(folder):
    frames = np.load(folder / "A/scan.npy")
    np.save(folder / "A/scan.npy", frames[..., ::-1])
    shift = (frames.shape[2] - 1, 0)
    edit(
        folder,
        lambda t: {
            "landmarks": {},
            "contours": {n: c * (-1, 1) + shift for n, c in t.contours.items()},
        },
    )
    assert [is_mirrored(items[0]["pose"]) for items in TracedScans(folder).training.values()] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f: (f / "A/scan.npy").unlink(), "has 0 scans named scan"),
        (lambda f: np.save(f / "A/scan.npy", np.ones((2, 30, 30))), "is for frames of shape"),
        (lambda f: shutil.copytree(f / "A", f / "D"), "frames that A has too"),
        (lambda f: shutil.copy(f / "A/scan.tracing.npz", f), "no training folder"),
        (lambda f: edit(f, lambda t: {"contours": {}, "landmarks": {}}), "labels no frame"),
        (lambda f: edit(f, lambda t: {"landmarks": {"TT": t.landmarks["TT"] * 9}}), "far outside"),
        (
            lambda f: edit(
                f, lambda t: {"contours": t.contours | {"jaw": t.contours["jaw"][:, ::-1]}}
            ),
            "draws jaw backwards",
        ),
    ],
)
def test_faults_are_found_before_training(folder, spoil, cause):
    spoil(folder)
    with pytest.raises(VtbundleError, match=cause):
        TracedScans(folder)


def test_a_mistyped_speaker_is_not_trained_on_in_silence(folder):
    with pytest.raises(VtbundleError, match="no speaker b. Use one of A, B, C"):
        TracedScans(folder, left_out_speakers=["b"])


def test_held_back_speakers_never_reach_training(folder, tmp_path):
    traced = TracedScans(folder)
    epoch = TrainingSet(SimulatedScans(0, 0, tmp_path), traced, 1.0, 200, lambda item: item)
    drawn = {id(epoch[i]["image"]) for i in range(200)}
    assert drawn == {id(item["image"]) for items in traced.training.values() for item in items}


@pytest.mark.parametrize(
    "mistake",
    [
        lambda t: {name: lines[..., ::-1] for name, lines in t.contours.items()},
        lambda t: {
            name: lines * (1, -1) + (0, t.frame_shape[0]) for name, lines in t.contours.items()
        },
        lambda t: {name: lines / t.frame_shape[0] for name, lines in t.contours.items()},
        lambda t: {"tongue": t.contours["tongue"][:, ::-2]},
    ],
    ids=["axes swapped", "y up", "from 0 to 1", "a lone tongue backwards"],
)
def test_labels_that_are_not_on_the_anatomy_are_refused(folder, tracer, mistake):
    edit(folder, lambda t: {"landmarks": {}, "contours": mistake(t)})
    with pytest.raises(VtbundleError, match="A/scan.tracing.npz"):
        TracedScans(folder, witness=tracer)


@pytest.mark.parametrize(
    ("kept", "moved", "mm"),
    [(None, None, 15), (None, "tongue", 40), (["tongue"], None, 40), (["TT"], None, 40)],
    ids=["all", "one contour of all", "a lone contour", "a lone landmark"],
)
def test_one_misplaced_frame_is_found(folder, tracer, kept, moved, mm):
    def spoilt(parts):
        parts = {name: xy.copy() for name, xy in parts.items() if name in (kept or parts)}
        for name in parts.keys() & {moved} if moved else parts:
            parts[name][2, ..., 0] += mm / 2.5
        return parts

    edit(folder, lambda t: {"contours": spoilt(t.contours), "landmarks": spoilt(t.landmarks)})
    if moved:  # Its landmarks would put some of its points back.
        edit(folder, lambda t: {"landmarks": {}})
    with pytest.raises(VtbundleError, match="A/scan.tracing.npz cannot belong .* in frame 2"):
        TracedScans(folder, witness=tracer)


def test_the_witness_locates_the_head_for_a_lone_contour(folder, tracer):
    whole = TracedScans(folder).training["A"][0]["pose"]
    edit(folder, lambda t: {"landmarks": {}, "contours": {"tongue": t.contours["tongue"]}})
    np.testing.assert_allclose(
        TracedScans(folder, witness=tracer).training["A"][0]["pose"], whole, atol=2
    )


def test_a_misnamed_label_is_not_passed_over(folder):
    (folder / "B/scan.tracing.npz").rename(folder / "B/scan_tracing.npz")
    with pytest.raises(VtbundleError, match="scan_tracing.npz is not named as a label"):
        TracedScans(folder)
