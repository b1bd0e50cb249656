"""A results folder belongs to one scan, and what a person changed in it stays."""

import logging
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import support
from PIL import Image

import vtbundle
from vtbundle.batch import Job, Tally
from vtbundle.cli.main import main
from vtbundle.datasets import ScanDataset
from vtbundle.results import Analysis


@pytest.fixture
def trace(tmp_path, clip, caplog, monkeypatch):
    """Run a batch into out/ with the truth for a model, and return the failures."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "vtbundle")

    def pipeline(item, progress):
        series = vtbundle.read_series(item["source"], spacing_mm=item["spacing_mm"])
        made = {"origin": "model", "pixels_sha256": series.digest}
        return series, replace(clip[1].of_frame(0), spacing_mm=series.spacing_mm, provenance=made)

    def run(*inputs, out="out", spacing_mm=None):
        job = Job(tmp_path / out, Analysis(), "model")
        items = job.placed(ScanDataset([tmp_path / own for own in inputs], spacing_mm).data)
        tally = Tally(job, [item["source"] for item in items])
        for item in items:
            tally.add(item["source"], job.run(pipeline, item))
        tally.finish()
        return tally.failures

    return run


@pytest.fixture
def scan(tmp_path, clip):
    def save(name, frame=0):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(path, clip[0].frames[frame])
        return vtbundle.read_series(path).digest

    return save


def owners(out):
    found = {path.parent: vtbundle.load_tracing(path) for path in out.rglob("tracing.npz")}
    return {p.relative_to(out).as_posix(): t.provenance["pixels_sha256"] for p, t in found.items()}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def move_a_point(table):
    rows = [line.split(",") for line in table.read_text().splitlines()]
    row = next(row for row in rows if row[2:4] == ["tongue", "20"])
    row[5] = f"{float(row[5]) + 2:.3f}"
    table.write_text("".join(",".join(row) + "\n" for row in rows))
    return float(row[5])


def test_each_scan_keeps_its_folder_whatever_is_traced_with_it(trace, scan, tmp_path):
    expected = {"scan": scan("ben/scan.npy", 1), "scan-2": scan("anna/scan.npy", 2)}
    assert not trace("ben/scan.npy") + trace("anna/scan.npy")
    (tmp_path / "anna").rename(tmp_path / "aaron")
    assert not trace("aaron/scan.npy", "ben/scan.npy", spacing_mm=2)
    assert owners(tmp_path / "out") == expected
    expected["scan-3"] = scan("ben/scan.npy", 3)  # As from the next patient's disc.
    assert not trace("ben/scan.npy") and owners(tmp_path / "out") == expected


def test_python_refuses_the_folder_of_another_scan(tmp_path, clip):
    vtbundle.write_results(vtbundle.Series(clip[0].frames[0]), clip[1].of_frame(0), tmp_path)
    with pytest.raises(vtbundle.VtbundleError, match="another scan"):
        vtbundle.write_results(vtbundle.Series(clip[0].frames[1]), clip[1].of_frame(1), tmp_path)


def test_dicom_folders_mirror_the_tree_and_no_page_holds_a_path(trace, tmp_path, clip):
    for number, name in enumerate(("anna", "ben")):
        folder, frames = tmp_path / "Ward7" / name / "DICOM", clip[0].frames[[number]]
        support.write_dicom_folder(folder, frames, SeriesInstanceUID=f"1.{number}")
    (tmp_path / "Ward7/ben/empty.mp4").touch()
    assert len(trace("Ward7")) == 1 and set(owners(tmp_path / "out")) == {"anna/DICOM", "ben/DICOM"}
    index = (tmp_path / "out/index.html").read_text()
    assert "ben/empty: empty.mp4 is empty" in index
    assert "Ward7" not in index and str(tmp_path) not in index


def test_the_index_lists_every_run_with_its_scale(trace, scan, tmp_path):
    for number, size in enumerate((2, 2.2, None)):
        scan(f"in{number}/deep/{number}.npy", number)
        trace(f"in{number}", spacing_mm=size)
    index = (tmp_path / "out/index.html").read_text()
    for words in (">2 mm pixels", "2.2 mm pixels", "pixel size unknown", "differ in pixel size"):
        assert index.count(words) == 1


@pytest.mark.parametrize("receipt", [True, False])
def test_a_corrected_table_stays_and_is_used(trace, scan, tmp_path, caplog, receipt, clip):
    scan("scan.npy")
    trace("scan.npy")
    folder = tmp_path / "out/scan"
    y = move_a_point(folder / "contours.csv")
    if receipt:
        assert not trace("scan.npy") and "contours.csv was changed since" in caplog.text
    else:
        (folder / ".finished").unlink()
    before = contents(folder)
    (failure,) = trace("scan.npy", spacing_mm=2)
    assert contents(folder) == before
    vtbundle.save_tracing(clip[1].of_frame(0), "truth.tracing.npz")
    assert main(["evaluate", "out", "truth.tracing.npz"]) == 0 and "scored in place" in caplog.text
    assert main(failure.split("vtbundle ")[-1].replace("SCAN", "scan.npy").split()) == 0
    assert not trace("scan.npy", spacing_mm=2)
    again = vtbundle.load_tracing(folder / "tracing.npz")
    assert again.contours["tongue"][0, 20, 1] == pytest.approx(y) and again.spacing_mm == (2, 2)


@pytest.mark.parametrize("name", ["tracing.npz", "measures.csv"])
def test_any_other_change_stays_too(trace, scan, tmp_path, name):
    scan("scan.npy")
    trace("scan.npy")
    if (path := tmp_path / "out/scan" / name).suffix == ".npz":
        (tracing := vtbundle.load_tracing(path)).landmarks["UT"][0] += 1
        vtbundle.save_tracing(tracing, path)
    else:
        path.write_text(path.read_text().replace("frame,", "FRAME,"))
    before = contents(path.parent)
    assert name in trace("scan.npy", spacing_mm=2)[0] and contents(path.parent) == before


def test_a_copy_of_the_results_counts_as_unchanged(trace, scan, tmp_path):
    scan("scan.npy")
    trace("scan.npy")
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    assert not trace("scan.npy", out="copy", spacing_mm=2) and len(owners(tmp_path / "copy")) == 1


def test_a_correction_beside_the_scan_is_named(trace, scan, tmp_path, clip, caplog):
    scan("scan.npy")
    vtbundle.save_tracing(clip[1].of_frame(0), label := tmp_path / "scan.tracing.npz")
    assert not trace("scan.npy") and f"vtbundle measure {label} -o" in caplog.text


@pytest.mark.parametrize("out", ["in/results", "in"])
def test_results_among_the_scans_are_no_scans(trace, scan, tmp_path, out):
    scan("in/a.npy")
    assert not trace("in", out=out) + trace("in", out=out) and set(owners(tmp_path / out)) == {"a"}


@pytest.mark.parametrize("name", ["index.html.npy", "index.html/b.npy"])
def test_a_scan_may_be_named_as_the_index(trace, scan, tmp_path, name):
    scan("in/a.npy")
    scan(f"in/{name}", 1)
    assert not trace("in") and len(owners(tmp_path / "out")) == 2
    (index,) = [path for path in (tmp_path / "out").glob("*index.html") if path.is_file()]
    assert index.read_text().count("<img") == 2


@pytest.mark.skipif(os.name != "posix", reason="only there is a process known to be gone")
def test_what_a_killed_run_left_is_removed_and_a_live_runs_is_not(trace, scan, tmp_path):
    script = (
        "import pathlib, sys; from vtbundle.io.atomic import atomic_folder\n"
        "with atomic_folder(pathlib.Path('out/anna/x')): print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    scan("a.npy")
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as writer:
        writer.stdout.readline()
        trace("a.npy")
        assert len(list(tmp_path.rglob(".partial-*"))) == 1
        writer.kill()
    trace("a.npy")
    assert not list(tmp_path.rglob(".partial-*"))


def test_burnt_in_text_reaches_no_picture(trace, tmp_path, clip, caplog):
    for name in ("Anna", "Ben"):
        frames = clip[0].frames[:1].copy()
        frames[:, :6, :40] = frames[:, -6:, -40:] = 255 * (name == "Ben")
        support.write_dicom_folder(tmp_path / name, frames, BurnedInAnnotation="YES")
        trace(name)
    assert "has text burnt in" in caplog.text
    first, second = (np.array(Image.open(f"out/{name}/preview.jpg")) for name in ("Anna", "Ben"))
    assert not second[:12, :60].any() and not second[-12:, -60:].any() and second.mean() > 10
    assert np.array_equal(first, second)
