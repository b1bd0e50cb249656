import numpy as np
import pytest
from support import read_csv

from vtbundle import Series, Tracing, VtbundleError, results, write_results

NAN = [np.nan, np.nan]


def tracing(**known):
    return Tracing(
        frame_count=2,
        frame_shape=(20, 28),
        contours={"tongue": [[[1, 2], [3.25, 4]], [NAN, NAN]]},
        landmarks={"UT": [[1, 1], NAN], "LT": [[3, 2], NAN]},
        confidence={"UT": [0.5, np.nan]},
        **known,
    )


def test_csv_files_to_the_letter(tmp_path, frames):
    known = {"time_s": [0, 0.04], "spacing_mm": (1.5, 4), "doubtful": [True, False]}
    known["contour_confidence"] = {"tongue": [0.25, np.nan]}
    write_results(Series(frames[:2]), tracing(**known), tmp_path)
    assert (tmp_path / "contours.csv").read_text().splitlines() == [
        "frame,time_s,articulator,point,x_px,y_px,confidence,doubtful,head_x_mm,head_y_mm",
        "0,0.000000,tongue,0,1.000,2.000,0.250,1,,",
        "0,0.000000,tongue,1,3.250,4.000,0.250,1,,",
        "1,0.040000,tongue,0,,,,,,",
        "1,0.040000,tongue,1,,,,,,",
    ]
    assert (tmp_path / "landmarks.csv").read_text().splitlines()[:4] == [
        "frame,time_s,landmark,x_px,y_px,confidence,doubtful,head_x_mm,head_y_mm",
        "0,0.000000,LT,3.000,2.000,,1,,",
        "0,0.000000,UT,1.000,1.000,0.500,1,,",
        "1,0.040000,LT,,,,,,",
    ]
    rows = [{k: v for k, v in row.items() if v} for row in read_csv(tmp_path / "measures.csv")]
    doubts = {"doubtful_contours": "tongue", "doubtful_landmarks": "UT LT"}
    doubts |= {"doubtful": "1", "doubtful_jaw_opening": "1"}
    assert rows == [
        {"frame": "0", "time_s": "0.000000", "jaw_opening_mm": "5.000"} | doubts,
        {"frame": "1", "time_s": "0.040000"},
    ]
    assert '"doubtful": [0]' in (tmp_path / "report.html").read_text()


def test_an_unknown_rate_and_size_stay_unknown(tmp_path, frames):
    write_results(Series(frames[:2]), tracing(), tmp_path)
    assert "\n0,,tongue,0," in (tmp_path / "contours.csv").read_text()
    assert "_mm" not in (tmp_path / "measures.csv").read_text()


def test_a_failed_write_leaves_nothing_new_and_all_that_was_there(tmp_path, frames, monkeypatch):
    write_results(Series(frames[:2]), tracing(), tmp_path / "old")
    before = {path: path.read_bytes() for path in (tmp_path / "old").iterdir()}

    def full_disk(*arguments, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(results, "write_report", full_disk)
    for name in ("old", "new"):
        with pytest.raises(VtbundleError, match="No space left"):
            write_results(Series(frames[:2]), tracing(time_s=[0, 1]), tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["old"]
    assert {path: path.read_bytes() for path in (tmp_path / "old").iterdir()} == before


def test_writing_again_keeps_the_users_own_files(tmp_path, frames):
    (tmp_path / "notes.txt").write_text("mine")
    write_results(Series(frames[:2]), tracing(), tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"
