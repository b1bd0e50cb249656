import shutil

import numpy as np
import pytest
from support import python, read_csv

from vtbundle import Series, Tracing, save_tracing
from vtbundle.cli.main import main


def save(path, down=(0, 0), spacing_mm=2, shape=(40, 40), scan=None):
    """A level tongue and its tip, so many pixels down in each frame."""
    tongue = np.array([[(0, 10 + dy), (20, 10 + dy)] for dy in down], float)
    parts = {"contours": {"tongue": tongue}, "landmarks": {"TT": tongue[:, 0]}}
    parts["provenance"] = {} if scan is None else {"pixels_sha256": Series(scan).digest}
    save_tracing(
        Tracing(frame_count=len(down), frame_shape=shape, spacing_mm=spacing_mm, **parts), path
    )


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for speaker, down in {"A": (1, 1), "B": (2, 2), "C": (3, 3)}.items():
        save(f"data/{speaker}/clip.tracing.npz")
        save(f"ours/{speaker}/clip/tracing.npz", down, spacing_mm=None)
        save(f"exact/{speaker}/clip/tracing.npz")


def summary(tmp_path, *arguments):
    assert main(["evaluate", *arguments, "-o", "out"]) == 0
    rows = read_csv(tmp_path / "out/summary.csv")
    return {(r["speaker"], r["structure"]): r for r in rows if r["method"] == arguments[0]}


def test_figures_by_structure_speaker_and_frame(tmp_path, capsys):
    rows = summary(tmp_path, "ours", "data")
    tongue, tip = rows["", "tongue"], rows["", "TT"]
    assert [tongue[k] for k in ("count", "cityblock_px", "mean_mm", "hd95_mm")] == list("6244")
    assert float(tip["rmse_mm"]) == pytest.approx((56 / 3) ** 0.5, abs=1e-4)
    assert [rows[speaker, "landmarks"]["beyond_5mm"] for speaker in "ABC"] == list("001")
    last = read_csv(tmp_path / "out/errors.csv")[-1]
    assert list(last.values()) == ["ours", "C", "C/clip", "1", "TT", "0", "", "", "", "6"]
    assert "4.32" in capsys.readouterr().out


def test_a_missing_frame_or_scan_is_a_miss(tmp_path, capsys):
    shutil.rmtree("ours/C")
    save("ours/B/clip/tracing.npz", (2, np.nan))
    rows = summary(tmp_path, "ours", "data")
    for name, measure in (("tongue", "mean_mm"), ("TT", "distance_mm")):
        assert (rows["", name]["count"], rows["", name]["missed"]) == ("6", "3")
        assert float(rows["", name][measure]) == pytest.approx((2 + 2 + 4 + 60) / 6, abs=1e-4)
    assert "lacks 1 of 3 scans, such as C/clip" in capsys.readouterr().err
    only = summary(tmp_path, "ours", "data", "--speakers", "A", "--structures", "tt")
    assert set(only) == {(s, n) for s in ("", "A") for n in ("TT", "landmarks")}


def test_the_paired_t_test(tmp_path):
    summary(tmp_path, "ours", "data", "--versus", "exact")
    tests = {r["over"]: r for r in read_csv(tmp_path / "out/t_tests.csv") if r["structure"] == "TT"}
    # Differences of 2, 4 and 6 give t = 4 / (2 / 3 ** 0.5). With two degrees of freedom,
    # p = 1 - t / (2 + t * t) ** 0.5.
    found = [float(tests["speakers"][key]) for key in ("count", "difference", "t", "p")]
    assert found == pytest.approx([3, 4, 12**0.5, 1 - (12 / 14) ** 0.5], abs=1e-5)
    assert float(tests["frames"]["t"]) == pytest.approx(30**0.5, abs=1e-4)


def test_names_pair_across_layouts(tmp_path):
    save("lab/anna/day1/rest.nii.gz.tracing.npz")
    save("flat/rest/tracing.npz", (1, 1))
    save("flat/unlabelled/tracing.npz")
    assert summary(tmp_path, "flat", "lab")["anna", "TT"]["distance_mm"] == "2"
    files = "ours/B/clip/tracing.npz", "lab/anna/day1/rest.nii.gz.tracing.npz"
    assert summary(tmp_path, *files, "--spacing-mm", "3")["", "TT"]["distance_mm"] == "6"


def test_one_speaker_is_picked_among_namesakes(tmp_path):
    for arguments in ("ours data/B", "ours data/B/clip.tracing.npz", "ours/B data --speakers B"):
        assert summary(tmp_path, *arguments.split())["", "TT"]["distance_mm"] == "4"


def test_pixels_outrank_names(tmp_path, capsys):
    anna, ben = np.random.default_rng(0).random((2, 2, 40, 40))
    save("lab/ben/rest.tracing.npz")
    np.save("lab/ben/rest.npy", ben)
    save("found/rest/tracing.npz", (5, 5), scan=anna)
    assert main(["evaluate", "found", "lab"]) == 1
    save("found/rest-2/tracing.npz", (1, 1), scan=ben)
    for reference in ("lab", "lab/ben"):
        assert summary(tmp_path, "found", reference)["", "TT"]["distance_mm"] == "2"


def test_two_methods_are_never_scaled_differently(capsys):
    save("wide/A/clip/tracing.npz", spacing_mm=3)
    assert main(["evaluate", "exact", "ours", "--versus", "wide", "--speakers", "A"]) == 1
    assert "its predictions differ in theirs" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("flat data", "fits data/A/clip.tracing.npz and data/B/clip.tracing.npz"),
        ("other data", "has no tracing that goes with data/A/clip"),
        ("other/x/tracing.npz data/A", "is for frames of shape (2, 8, 8)"),
        ("ours ours", "records no pixel size. Give it with --spacing-mm"),
        ("ours data --speakers D", "has no speaker D. Use A, B, C"),
        ("ours data --structures VT", "labels nothing"),
        ("ours nowhere", "nowhere does not exist"),
        ("ours data --versus ours", "both methods"),
    ],
)
def test_what_cannot_be_scored_is_refused(arguments, message, capsys, tmp_path):
    save("flat/clip/tracing.npz")
    save("other/x/tracing.npz", shape=(8, 8))
    assert main(["evaluate", *arguments.split(), "-o", "out"]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_names_stay_text(tmp_path):
    name = "=1+<img src=x>"
    for folder in ("ours", "data"):
        shutil.move(f"{folder}/A", f"{folder}/{name}")
    assert (f"'{name}", "TT") in summary(tmp_path, "ours", "data")
    page = (tmp_path / "out/evaluation.html").read_text()
    assert "<img" not in page and "=1+&lt;img src=x&gt;" in page and page.count("<svg") == 6


def test_it_does_without_torch(tmp_path):
    code = "import sys, vtbundle.cli.main as m; m.main(['evaluate', 'ours', 'data'])\n"
    result = python("-c", code + "sys.exit('torch' in sys.modules)", cwd=tmp_path)
    assert result.returncode == 0 and "by speaker" in result.stdout
