"""The readers, the shipped weights and the scripts on public data."""

import shutil

import numpy as np
import pytest
from scipy.io import loadmat
from support import python, read_csv

import vtbundle
from vtbundle.cli.main import main
from vtbundle.contours.tangles import tangled
from vtbundle.datasets import TracedScans
from vtbundle.evaluation.scores import score_tracing
from vtbundle.geometry import resample
from vtbundle.simulator.speaker import SHAPE_MODEL

pytestmark = pytest.mark.external


def distances(points, line):
    return np.linalg.norm(points[:, None] - resample(line, 4000), axis=2).min(1)


@pytest.mark.parametrize(
    ("name", "shape", "period", "spacing"),
    [
        ("usc-75", (3216, 84, 84), 1 / 83.2778, None),
        ("siemens-dicom", (75, 128, 128), 0.0645, (2, 2)),
    ],
)
def test_every_frame_of_a_real_clip_is_traced_steadily(data, tracer, name, shape, period, spacing):
    tracing = tracer.trace(data / name)
    assert (tracing.frame_count, *tracing.frame_shape) == shape
    assert np.diff(tracing.time_s).mean() == pytest.approx(period, rel=0.002)
    assert tracing.spacing_mm == spacing and tracing.traced.all()
    assert not any(tangled(lines).any() for lines in tracing.contours.values())
    nose, tip, wall = (tracing.landmarks[landmark] for landmark in ("N", "TT", "NPX"))
    assert (nose[:, 0] < tip[:, 0]).all() and (tip[:, 0] < wall[:, 0]).all()
    assert nose.std(0).max() < 0.01 * shape[1] < tip.std(0).max() * 2


def test_blank_frames_of_a_real_clip(data, tracer):
    tracing = tracer.trace(data / "usc-timit/masks/Videos/F3/F3_394.avi")
    assert np.flatnonzero(~tracing.traced).tolist() == [2, 3]


def test_the_tongue_follows_peoples_tracings_from_an_unseen_site(data, tracer):
    from roifile import roiread

    errors_mm = [
        distances(
            tracer.trace(path.with_suffix(".png")).contours["tongue"][0, 7:-4], roi.coordinates()
        )
        for path in (data / "nancy").glob("*.zip")
        for roi in roiread(path)
        if roi.name.endswith("_tongue")
    ]
    assert len(errors_mm) == 4 and np.mean(errors_mm) * 220 / 480 < 1.7


def test_prepared_labels_lie_on_the_outlines_and_pass_the_check(data, tmp_path):
    for path in (data / "usc-timit/contours").glob("F1_001.*"):
        shutil.copy(path, tmp_path)
    result = python(
        "scripts/prepare_usc_timit.py",
        tmp_path,
        "--as-drawn",
        "-o",
        tmp_path / "data",
        "--bundle",
        "vocal_tract",
    )
    assert result.returncode == 0, result.stderr
    assert len(TracedScans(tmp_path / "data").training["F1"]) == 45
    labels = vtbundle.load_tracing(tmp_path / "data/F1/F1_001.tracing.npz")
    drawn = loadmat(tmp_path / "F1_001.mat", simplify_cells=True)["annotation"][20]
    assert distances(labels.contours["tongue"][20, 7:28], drawn["contour2"] - 1).max() < 0.05
    assert labels.landmarks["VT"][20] == pytest.approx(drawn["VEL"] - 1)
    assert "model-labelled" in labels.provenance["origin"]


def test_the_script_gives_the_shipped_shape_model(data, tmp_path):
    result = python("scripts/fit_shape_model.py", data / "aachen-shapes", "-o", tmp_path / "m.npz")
    assert result.returncode == 0, result.stderr
    fitted, shipped = np.load(tmp_path / "m.npz"), np.load(SHAPE_MODEL)
    np.testing.assert_allclose(fitted["mean"], shipped["mean"], atol=1e-3)
    np.testing.assert_allclose(np.abs(fitted["modes"]), np.abs(shipped["modes"]), atol=1e-3)


def test_uscs_own_files_keep_their_points_and_agree_with_our_tracing(data, tracer, tmp_path):
    track = vtbundle.read_tracing(data / "usc-span/cs_aba_track.mat")
    vtbundle.export(track, tmp_path / "a_track.mat")
    paths = (data / "usc-span/cs_aba_track.mat", tmp_path / "a_track.mat")
    for own, again in zip(
        *(loadmat(p, simplify_cells=True)["trackdata"] for p in paths), strict=True
    ):
        assert own["frameNo"] == again["frameNo"]
        for number, count in enumerate((75, 30, 60)):
            points = (frame["contours"]["segment"][number]["v"][:count] for frame in (own, again))
            np.testing.assert_allclose(*points, atol=0.001)
    apertures = vtbundle.to_pandas(track).lip_aperture_px.dropna()
    assert len(apertures) == 117 and apertures.min() < 1 and apertures.max() > 4  # It says "aba".

    templates = loadmat(data / "usc-span/template_struct.mat", simplify_cells=True)[
        "template_struct"
    ]
    found = tracer.trace(np.array([entry["template"]["MRI"] for entry in templates]))
    drawn = vtbundle.read_tracing(data / "usc-span/template_struct.mat")
    rows = score_tracing(found, drawn, (200 / 84,) * 2)
    assert len(rows) == 3 * 12 and np.median(rows["mean_mm"]) < 2.4


@pytest.mark.parametrize("ending", [".zip", ".mrk.json", ".csv", "_track.mat"])
def test_nancys_rois_keep_their_points_through_each_format(data, tmp_path, ending):
    from roifile import roiread

    for path in (data / "nancy").glob("*.zip"):
        vtbundle.export(vtbundle.read_tracing(path), tmp_path / f"a{ending}")
        (velum,) = [roi for roi in roiread(path) if roi.name.endswith("soft-palate")]
        back = vtbundle.read_tracing(tmp_path / f"a{ending}")
        drawn = velum.coordinates() - 0.5  # A freehand ROI counts from the pixel's corner.
        np.testing.assert_allclose(back.contours["velum"][0], drawn, atol=0.001)


def test_nancys_folder_is_a_reference_as_it_is(data, tmp_path):
    nancy, out = str(data / "nancy"), str(tmp_path)
    assert main(["trace", nancy, "-o", out]) == 0
    assert main(["evaluate", out, nancy, "--spacing-mm", "0.458", "-o", f"{out}/scores"]) == 0
    rows = {row["structure"]: row for row in read_csv(tmp_path / "scores/summary.csv")}
    assert rows["tongue"]["count"] == "4" and float(rows["tongue"]["mean_mm"]) < 2
