import numpy as np
import pytest
import support

import vtbundle
from vtbundle.cli.main import main

FILES = {"contours.csv", "landmarks.csv", "measures.csv", "report.html", "tracing.npz"}
FILES |= {"tract.csv", "events.csv", "closures.TextGrid", "preview.jpg", ".finished"}


def test_one_bad_input_stops_no_other_and_leaves_nothing(tmp_path, clip, capsys):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a_empty.mp4").touch()
    frames = clip[0].frames[:3].copy()
    frames[1] = 0
    support.write_dicom_folder(tmp_path / "in/visit", frames, PixelSpacing=[2, 2])
    out = tmp_path / "out"
    assert main(["trace", str(tmp_path / "in"), str(tmp_path / "gone.png"), "-o", str(out)]) == 1
    log = capsys.readouterr().err
    assert [line for line in log.splitlines() if "error" in line] == [
        f"error: {tmp_path / 'gone.png'} does not exist. Check the path.",
        f"error: {tmp_path / 'in/a_empty.mp4'} is empty. Copy or export it again.",
    ]
    assert sorted(path.name for path in out.iterdir()) == ["index.html", "visit"]
    assert "Scans: 2 failed, 1 traced." in log
    assert {path.name for path in (out / "visit").iterdir()} == FILES
    rows = support.read_csv(out / "visit/landmarks.csv")
    assert [bool(row["x_px"]) for row in rows] == [True] * 21 + [False] * 21 + [True] * 21
    assert support.PATIENT not in log
    assert not any(
        support.PATIENT.encode() in path.read_bytes() for path in (out / "visit").iterdir()
    )


def test_a_second_run_redoes_only_what_is_unfinished_or_changed(tmp_path, clip, capsys):
    for name in "abcd":
        (tmp_path / "in" / name).mkdir(parents=True)
        np.save(tmp_path / "in" / name / "scan.npy", clip[0].frames[0])

    def traced(*options):
        assert main(["trace", str(tmp_path / "in"), "-o", str(tmp_path / "out"), *options]) == 0
        lines = [line for line in capsys.readouterr().err.splitlines() if "traced ->" in line]
        return "".join(line.split("/")[-2] for line in lines)

    assert traced() == "abcd" and traced() == ""
    np.save(tmp_path / "in/a/scan.npy", clip[0].frames[0])
    (tmp_path / "out/b/scan/contours.csv").unlink()
    (tmp_path / "out/c/scan/.finished").unlink()
    assert traced() == "abc" and (tmp_path / "out/index.html").read_text().count("<img") == 4
    assert traced("--spacing-mm", "2") == traced("--spacing-mm", "2", "--again") == "abcd"


def test_options_reach_the_results(tmp_path, oblong):
    support.write_images(tmp_path / "clip", oblong[0].frames)
    options = ["--sequence", "--spacing-mm", "2x2.5", "--fps", "10"]
    assert main(["trace", str(tmp_path / "clip"), "-o", str(tmp_path / "out"), *options]) == 0
    tracing = vtbundle.load_tracing(tmp_path / "out/clip/tracing.npz")
    assert tracing.spacing_mm == (2, 2.5)
    np.testing.assert_allclose(tracing.time_s, [0, 0.1, 0.2, 0.3, 0.4])


@pytest.mark.parametrize("option", ["--fps=0", "--fps=nan", "--spacing-mm=2,4", "--spacing-mm=-1"])
def test_senseless_numbers_are_refused(option, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["trace", "a.png", "-o", "out", option])
    assert "no positive number" in capsys.readouterr().err


def test_demo_names_its_report(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path)]) == 0
    assert str(tmp_path / "simulated/report.html") in capsys.readouterr().out
    assert vtbundle.load_tracing(tmp_path / "simulated/tracing.npz").traced.all()


@pytest.mark.parametrize("argument", ["--help", "trace"])
def test_help_and_argument_errors_import_no_torch(argument):
    result = support.python("-X", "importtime", "-m", "vtbundle", argument)
    assert "usage: vtbundle" in result.stdout + result.stderr
    assert "torch" not in result.stderr
