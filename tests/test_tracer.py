import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, rotate
from support import landmark_array, mean_distance

import vtbundle
from vtbundle.contours.tangles import tangled
from vtbundle.measures.measuring import measure
from vtbundle.simulator.people import Person
from vtbundle.simulator.posture import Posture
from vtbundle.simulator.scans import simulate_points
from vtbundle.tracer import bundle_root


@pytest.fixture(scope="module")
def traced(tracer, clip):
    return tracer.trace(clip[0])


def test_the_shipped_weights_trace_an_unseen_simulated_clip(traced, clip):
    assert tuple(traced.contours) == vtbundle.ARTICULATORS
    assert traced.landmarks["TT"].shape == (12, 2) and traced.contours["tongue"].shape == (
        12,
        40,
        2,
    )
    assert 2 * mean_distance(traced.landmarks, clip[1].landmarks) < 2  # mm
    assert not any(tangled(lines).any() for lines in traced.contours.values())
    assert all(((values > 0) & (values <= 1)).all() for values in traced.confidence.values())


@pytest.mark.parametrize("fill", ["zeros", "nan", "noise"])
def test_a_frame_without_a_head_is_empty_and_leaves_its_neighbours_alone(tracer, clip, fill):
    frames = clip[0].frames.astype(float)
    noise = np.random.default_rng(0).uniform(0, 255, frames.shape[1:])
    frames[[0, 5]] = {"zeros": 0, "nan": np.nan, "noise": noise}[fill]
    points, before = (landmark_array(tracer.trace(f).landmarks) for f in (frames, clip[0].frames))
    assert np.isnan(points[[0, 5]]).all()
    change = np.abs(np.delete(points - before, [0, 5], 0))
    assert change.mean() < 0.05 and change.max() < 0.5


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("precision", "most_px"), [("float32", 0.05), ("int8", 0.25)])
def test_points_come_back_in_the_stored_frame(tracers, clip, turns, mirrored, precision, most_px):
    tracer = tracers[precision]
    frame = clip[0].frames[0]
    stored = np.rot90(np.dstack([frame, *np.indices(frame.shape)[::-1]]), turns)
    stored = stored[:, ::-1] if mirrored else stored
    found = landmark_array(tracer.trace(stored[..., 0]).landmarks)[0]
    origin, across, down = stored[0, 0, 1:], stored[0, 1, 1:], stored[1, 0, 1:]
    back = origin + found @ np.array([across - origin, down - origin])
    change = np.abs(back - landmark_array(tracer.trace(frame).landmarks)[0])
    assert change.mean() < 0.05 and change.max() < most_px


def test_a_small_head_in_a_corner_is_found(tracer, clip):
    frame = np.pad(clip[0].frames[0], ((0, 90), (0, 130)))
    truth = {name: xy[:1] for name, xy in clip[1].landmarks.items()}
    assert mean_distance(tracer.trace(frame).landmarks, truth) < 1


def test_a_head_that_jumps_is_followed(tracer, clip):
    frames = np.pad(clip[0].frames, ((0, 0), (0, 20), (0, 20)))
    frames[7:] = np.roll(frames[7:], (18, 12), (1, 2))
    frames[2] = rotate(frames[2], 180)
    truth = landmark_array(clip[1].landmarks)
    truth[7:] += (12, 18)
    truth[2] = np.array(frames.shape[:0:-1]) - 1 - truth[2]
    errors = np.linalg.norm(landmark_array(tracer.trace(frames).landmarks) - truth, axis=2)
    assert errors.mean(1).max() < 1.2


def test_what_lies_beyond_the_frame_is_missing(tracer, clip):
    bottom = int(clip[1].landmarks["TE"][0, 1]) + 3
    tracing = tracer.trace(clip[0].frames[0, :bottom])
    assert np.isnan(tracing.contours["trachea"][0, 0]).all()
    assert np.isfinite(tracing.contours["palate"]).all()


def test_images_without_a_vocal_tract_are_refused(tracer, clip):
    noise = np.random.default_rng(0).random((100, 100))
    k_space = np.abs(np.fft.fftshift(np.fft.fft2(clip[0].frames[0])))
    for image in (noise, gaussian_filter(noise, 4), k_space, np.log1p(k_space)):
        with pytest.raises(vtbundle.VtbundleError, match="no vocal tract"):
            tracer.trace(image)
    with pytest.raises(vtbundle.VtbundleError, match="blank in every frame"):
        tracer.trace(np.zeros((3, 50, 50)))


def test_a_bundle_without_weights_fails(tmp_path):
    shutil.copytree(bundle_root() / "configs", tmp_path / "configs")
    with pytest.raises(vtbundle.VtbundleError, match="model.pt is missing"):
        vtbundle.Tracer(tmp_path)


def test_a_folder_named_like_a_shipped_bundle_is_not_passed_over(tmp_path, monkeypatch):
    shutil.copytree(bundle_root(), tmp_path / "vocal_tract")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(vtbundle.VtbundleError, match="both a shipped bundle and a folder"):
        bundle_root("vocal_tract")
    assert bundle_root("./vocal_tract").samefile(tmp_path / "vocal_tract")


def test_an_offset_a_border_or_a_stray_low_pixel_moves_nothing(tracer, clip, traced):
    frames = np.pad(clip[0].frames + 1000.0, ((0, 0), (0, 0), (0, 12)))
    frames[:, 0, 0] = -5000
    assert mean_distance(tracer.trace(frames).landmarks, traced.landmarks) < 0.15


def test_a_frame_whose_mouth_is_wiped_out_has_it_empty_or_in_doubt(tracer, clip):
    frames, tip = clip[0].frames[:3].copy(), clip[1].landmarks["TT"][1]
    y, x = np.indices(frames.shape[1:])
    frames[1, np.hypot(x - tip[0], y - tip[1]) < 18] = 0
    tracing = tracer.trace(frames)
    assert not tracing.doubtful[[0, 2]].any() and tracing.traced.all()
    assert tracing.doubt("lower_lip")[1] or np.isnan(tracing.landmarks["LLV"][1]).all()
    assert not tracing.doubt("pharynx").any()


def test_a_clip_is_steadied_only_if_its_times_are_known(tracer, clip, traced):
    loose = tracer.trace(clip[0].frames)
    steps = [np.abs(np.diff(t.landmarks["N"], axis=0)).mean() for t in (traced, loose)]
    assert steps[0] < steps[1] / 3


@pytest.mark.parametrize("seed", range(3))
def test_a_closure_of_40_ms_survives_at_83_frames_a_second(tracer, seed):
    closed = np.interp(np.arange(15), [2, 6, 8, 12], [0, 1.25, 1.25, 0])
    postures = [Posture(jaw_down=3, lips_apart=4, lips_closed=share) for share in closed]
    series, _ = simulate_points(seed, fps=83, spacing_mm=2.4, person=Person(), postures=postures)
    events = measure(tracer.trace(series)).events
    (closure,) = [event for event in events if event[:2] == ("closure", "lips")]
    assert closure.start in (5, 6) and closure.end in (8, 9)


@pytest.mark.parametrize("degrees", [-30, 30])
def test_a_tilted_head_is_traced(tracer, clip, degrees):
    frame, middle = clip[0].frames[0], (np.array(clip[0].frame_shape) - 1) / 2
    turned = rotate(frame, degrees)
    found = landmark_array(tracer.trace(turned).landmarks)[0] - (np.array(turned.shape) - 1) / 2
    back = (found @ [1, 1j]) * np.exp(1j * np.radians(degrees))
    assert np.abs(back - (landmark_array(clip[1].landmarks)[0] - middle) @ [1, 1j]).mean() < 1


def test_a_wrong_header_does_not_stop_the_search(tracer, clip, traced):
    upside_down = np.array([[0, 0, 0, 0], [-2, 0, 0, 0], [0, 2, 0, 0.0]])
    tracing = tracer.trace(replace(clip[0], to_patient=upside_down))
    assert mean_distance(tracing.landmarks, traced.landmarks) < 0.05
