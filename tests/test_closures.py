"""The shipped weights on simulated scans whose closures, gaps and framing are known."""

from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pytest
from scipy.special import expit

import vtbundle
from vtbundle.contours.conform import conform
from vtbundle.measures.measuring import measure
from vtbundle.simulator.people import Person
from vtbundle.simulator.posture import Posture
from vtbundle.simulator.scans import simulate_points

VOWEL = Posture(jaw_down=4, lips_apart=3, body_down=5, velum_raised=1.1, velum_knee=3)
SEEDS = range(700, 705)


def scan(seed, *postures, spacing_mm=2.0, **options):
    options |= {"spacing_mm": spacing_mm, "person": Person(), "postures": postures}
    series, points = simulate_points(seed, **options)
    return replace(series, time_s=None), vtbundle.Tracing.from_points(series, points)


@pytest.mark.parametrize(
    ("name", "stop"),
    [
        ("lip_aperture", {"lips_closed": 1.1}),
        ("tongue_tip_degree", {"tip_closed": 1.2}),
        ("tongue_body_degree", {"body_closed": 1.3, "body_down": 0}),
    ],
)
def test_a_stop_closes_and_a_vowel_does_not(tracer, name, stop):
    scans = [scan(seed, VOWEL._replace(**stop), VOWEL)[0] for seed in SEEDS]
    stops, vowels = np.transpose([measure(tracer.trace(own)).values[name] for own in scans])
    assert (stops == 0).all() and (vowels > 0).all()


def test_a_port_has_its_width(tracer):
    postures = [VOWEL._replace(port_left=width) for width in (0, 2.2, 3, 4, 6)]
    scans = [scan(seed, *postures, spacing_mm=1.6) for seed in SEEDS]
    found, true = np.transpose(
        [
            [measure(own).values["velopharyngeal_gap"] for own in (tracer.trace(series), truth)]
            for series, truth in scans
        ],
        (1, 0, 2),
    )
    assert (found[true < 0.2] == 0).all() and (found[true > 1.8] > 0).all()
    assert (true < 0.2).sum() > 3 and np.abs(found - true)[true > 1.8].mean() < 0.45


def test_a_t2_tongue_at_rest_lies_along_the_palate(tracer):
    rest = Posture(jaw_down=-2, lips_closed=1.1, mouth_filled=1.1, velum_raised=-0.5)
    for seed in SEEDS:
        series, truth = scan(seed, rest, spacing_mm=1.0, contrast="T2")
        apart = tracer.trace(series).contours["tongue"][0, 7:30, None] - truth.contours["tongue"][0]
        assert np.linalg.norm(apart, axis=2).min(1).mean() < 1.8


@pytest.mark.parametrize("how", ["cut", "black", "faded"])
@pytest.mark.parametrize(
    ("lost", "gone", "kept"),
    [
        ("EG", ["larynx_height", "tract_length"], ["lip_aperture", "tongue_tip_degree"]),
        ("ULV", ["lip_aperture", "lip_protrusion"], ["velopharyngeal_gap", "tongue_body_degree"]),
    ],
)
def test_what_is_out_of_view_is_empty_and_the_rest_stays(tracer, how, lost, gone, kept):
    series, truth = scan(703, VOWEL._replace(port_left=4))
    frame, (x, y) = series.frames[0], truth.landmarks[lost][0]
    rows, columns = np.indices(frame.shape)
    beyond = rows - (y - 9) if lost == "EG" else (x + 3) - columns
    if how == "cut":
        frame = frame[beyond[:, 0] < 0] if lost == "EG" else frame[:, beyond[0] < 0]
    elif how == "black":
        frame = frame * (beyond < 0)
    else:
        noise = np.random.default_rng(0).normal(0, 0.03 * frame.max(), (2, *frame.shape))
        frame = np.hypot(frame * expit(-beyond / 1.2 - 3) + noise[0], noise[1])
    whole, part = (tracer.trace(own, spacing_mm=2) for own in (series.frames, frame))
    before, after = measure(whole).values, measure(part).values
    assert (
        np.isnan(part.landmarks["EG" if lost == "EG" else "ULPV"]).all()
        and np.isfinite(conform(whole)[0, 20:60]).all()
    )
    assert all(np.isfinite(before[name]) and np.isnan(after[name]) for name in gone)
    for name in kept:
        assert after[name] == pytest.approx(before[name], abs=1.0)


def test_axial_slices_of_a_brain_are_refused(tracer):
    path = Path(nibabel.__file__).parent / "tests/data/example4d.nii.gz"
    for image in nibabel.load(path).get_fdata()[..., ::3, 0].T:
        with pytest.raises(vtbundle.VtbundleError, match="no vocal tract"):
            tracer.trace(image)


@pytest.mark.parametrize("change", [np.s_[7, 0], np.s_[::2, 0], np.s_[-1, 5:9]])
def test_a_grey_level_in_a_black_edge_moves_nothing(tracer, clip, change):
    frame = np.pad(clip[0].frames[0] // 2 + 30, 1)
    changed = frame.copy()
    changed[change] += 1
    moved = conform(tracer.trace(changed)) - conform(tracer.trace(frame))
    assert np.nanmax(np.linalg.norm(moved, axis=2)) < 0.3


def test_a_fast_clip_is_traced_as_if_each_frame_were_located(tracer, monkeypatch):
    series, _ = vtbundle.simulate(21, frames=14, fps=83, spacing_mm=2.4)
    frames = series.frames.copy()
    frames[5] = np.random.default_rng(0).integers(0, 256, frames.shape[1:])  # Between two keys.
    fast = tracer.trace(replace(series, frames=frames))
    monkeypatch.setattr(tracer.pipeline.inferer, "max_step_s", 0)
    monkeypatch.setattr(tracer.pipeline.refining, "max_step_s", 0)
    full = tracer.trace(replace(series, frames=frames))
    assert np.flatnonzero(~fast.traced).tolist() == np.flatnonzero(~full.traced).tolist() == [5]
    assert 2.4 * np.nanmean(np.linalg.norm(conform(fast) - conform(full), axis=2)) < 0.35
