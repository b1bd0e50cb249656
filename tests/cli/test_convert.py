from dataclasses import replace

import av
import numpy as np
import pandas
import pytest
from PIL import Image
from praatio import textgrid
from support import read_csv, write_textgrid, write_training_folder

import vtbundle
from vtbundle.cli.main import main
from vtbundle.datasets import TracedScans
from vtbundle.series import SOUND_RATE


def run(*arguments):
    return main(list(map(str, arguments)))


@pytest.fixture
def files(tmp_path, clip, monkeypatch):
    """A scan, and beside it a tracing whose lips touch in frames 4 to 6 only."""
    monkeypatch.chdir(tmp_path)
    np.save("scan.npy", clip[0].frames)
    lower = clip[1].contours["lower_lip"] + (0, 5)
    lower[4:7, 8] = clip[1].contours["upper_lip"][4:7, 9]
    tracing = replace(clip[1], contours=clip[1].contours | {"lower_lip": lower})
    vtbundle.save_tracing(tracing, "scan.tracing.npz")
    return tracing


def test_measuring_with_a_textgrid(files, tmp_path):
    phones = [(10, 10.15, "a"), (10.15, 10.27, "=p"), (10.27, 10.275, "ʰ")]
    write_textgrid(tmp_path / "scan.TextGrid", {"phones": phones, "words": [(10, 10.4, "apa")]})
    assert (
        run("measure", "scan.tracing.npz", "-o", "out", "--textgrid", ".", "--textgrid-offset", 10)
        == 0
    )
    frames = read_csv(tmp_path / "out/measures.csv")
    assert [row["phone"] for row in frames[3:8]] == ["a", "'=p", "'=p", "'=p", ""]
    _, stop, burst, word = read_csv(tmp_path / "out/intervals.csv")
    assert (stop["frames"], stop["max_lip_aperture_mm"], stop["start_s"]) == (
        "3",
        "0.000",
        "0.150000",
    )
    assert (burst["frames"], burst["mean_lip_aperture_mm"], word["frames"]) == ("0", "", "10")
    events = read_csv(tmp_path / "out/events.csv")
    (closure,) = [e for e in events if (e["event"], e["constriction"]) == ("closure", "lips")]
    assert [closure[k] for k in ("start_frame", "end_frame", "duration_s")] == [
        "4",
        "6",
        "0.120000",
    ]
    grid = textgrid.openTextgrid("out/closures.TextGrid", False)
    assert grid.getTier("lips").entries[0][:2] == pytest.approx((10.14, 10.26))
    assert run("measure", "scan.tracing.npz", "-o", "out") == 1
    assert run("measure", "scan.tracing.npz", "-o", "out", "--overwrite") == 0
    assert not (tmp_path / "out/intervals.csv").exists()


def test_a_textgrid_beside_the_clips_time_is_refused(files, tmp_path, capsys):
    write_textgrid(tmp_path / "a.TextGrid", {"phones": [(10, 11, "a")]})
    assert run("measure", "scan.tracing.npz", "-o", "out", "--textgrid", "a.TextGrid") == 1
    assert "--textgrid-offset" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_figures_and_parquet(files, tmp_path):
    for name in ("a.png", "a.svg", "a.parquet", "a.measures.parquet"):
        assert run("convert", "scan.tracing.npz", "-o", name, "--frames", 5) == 0
    picture = np.asarray(Image.open("a.png").convert("RGB"))
    red = np.argwhere((picture == (255, 77, 77)).all(2))[:, ::-1] / len(picture)
    tongue = (files.contours["tongue"][5] + 0.5) / files.frame_shape[0]
    np.testing.assert_allclose([red.min(0), red.max(0)], [tongue.min(0), tongue.max(0)], atol=0.006)
    assert 'id="tongue"' in (tmp_path / "a.svg").read_text()
    points = pandas.read_parquet("a.parquet").query("frame == 5 and structure == 'TT'")
    assert np.array_equal(points[["x_px", "y_px"]], files.landmarks["TT"][[5]])
    assert pandas.read_parquet("a.measures.parquet").lip_aperture_mm[5] == 0


def test_a_video_keeps_its_sound_in_step(tmp_path, clip):
    time = np.arange(round(0.48 * SOUND_RATE)) / SOUND_RATE
    beep = (9000 * np.sin(3000 * time) * (np.abs(time - 0.3) < 0.02)).astype(np.int16)
    vtbundle.export(clip[1].only(range(2, 12)), tmp_path / "a.mp4", replace(clip[0], sound=beep))
    video = vtbundle.read_series(tmp_path / "a.mp4")
    np.testing.assert_allclose(video.time_s, clip[0].time_s[:10], atol=1e-4)
    assert np.flatnonzero(video.sound > 4000).mean() / SOUND_RATE == pytest.approx(0.22, abs=0.003)
    with av.open(tmp_path / "a.mp4") as container:
        assert container.streams.video[0].codec_context.name == "h264"
    assert vtbundle.read_series(tmp_path / "a.mp4", fps=5).sound is None


def test_nothing_is_overwritten_unasked(files, tmp_path):
    (tmp_path / "a.zip").write_text("mine")
    assert run("convert", "scan.tracing.npz", "-o", "a.zip") == 1
    assert (tmp_path / "a.zip").read_text() == "mine"


@pytest.mark.parametrize("ending", ["_track.mat", ".zip", ".mrk.json", ".csv"])
def test_any_format_is_a_training_label_and_a_reference(tmp_path, ending, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_training_folder(tmp_path / "data", ["A"])
    assert run("convert", "data", "-o", "data", "--to", ending) == 0
    (tmp_path / "data/A/notes.csv").write_text("age,sex\n")
    (tmp_path / "data/A/scan.tracing.npz").rename("own.npz")
    (item, *_) = TracedScans("data").training["A"]
    tongue = vtbundle.load_tracing("own.npz").contours["tongue"][0]
    np.testing.assert_allclose(item["tracing"].contours["tongue"][0], tongue, atol=0.001)
    assert run("evaluate", "own.npz", "data", "-o", "scores") == 0
    rows = read_csv(tmp_path / "scores/summary.csv")
    assert float(next(r for r in rows if r["structure"] == "contours")["mean_mm"]) < 0.01


@pytest.mark.parametrize("name", ["a.npz", "a.zip", "a.mp4"])
def test_a_full_disk_is_one_error(files, tmp_path, capsys, name):
    resource = pytest.importorskip("resource")
    assert run("measure", "scan.tracing.npz", "-o", "out") == 0
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        status = run("convert", "out", "-o", name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1 and f"error: {name} cannot be written" in capsys.readouterr().err
    assert not (tmp_path / name).exists() and not list(tmp_path.glob(".partial*"))
