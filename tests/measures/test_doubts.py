"""A doubt marks its own contour, and what is measured on that."""

from dataclasses import replace

import numpy as np
import pytest
from support import read_csv, write_textgrid

import vtbundle
from vtbundle.anatomy import PARTS
from vtbundle.measures.measuring import measure
from vtbundle.transforms import FlagDoubtfuld

FRAMES = np.arange(12)


@pytest.fixture
def tracing(clip):
    return clip[1].with_doubts({"velum": FRAMES == 3, "tongue": FRAMES == 5, "LT": FRAMES == 7})


def marked(rows, frame, column):
    return {row[column] for row in rows if row["frame"] == str(frame) and row["doubtful"] == "1"}


def test_a_low_confidence_doubts_only_its_own_part(clip):
    contours = {"velum": np.where(FRAMES == 3, 0.7, 0.8), "trachea": np.full(12, np.nan)}
    marks = {"LT": np.where(FRAMES == 7, 0.7, 0.8), "TT": np.zeros(12)}
    rated = replace(clip[1], contour_confidence=contours, confidence=marks)
    tracing = FlagDoubtfuld(0.75)({"tracing": rated})["tracing"]
    assert {f: own for f in FRAMES if (own := tracing.doubted(f))} == {3: ["velum"], 7: ["LT"]}
    assert np.flatnonzero(tracing.doubtful).tolist() == [3]


def test_a_doubtful_frame_that_names_no_part_doubts_all(clip, tracing):
    assert replace(clip[1], doubtful=FRAMES == 2).doubted(2) == list(PARTS)
    assert not replace(tracing, doubtful=None).doubts and not tracing.only([0]).doubt(*PARTS).any()


def test_the_tables_name_the_part_and_mark_what_depends_on_it(tmp_path, clip, tracing):
    grid = write_textgrid(tmp_path / "a.TextGrid", {"phones": [(0.1, 0.3, "a")]})
    vtbundle.write_results(clip[0], tracing, out := tmp_path / "out", textgrid=grid)
    contours, marks, rows, tract, (interval,) = (
        read_csv(out / f"{name}.csv")
        for name in ("contours", "landmarks", "measures", "tract", "intervals")
    )
    assert [marked(contours, f, "articulator") for f in (3, 5, 7)] == [{"velum"}, {"tongue"}, set()]
    assert [marked(marks, f, "landmark") for f in (3, 5, 7)] == [
        {"VT"}, {"TJ", "TS", "TT", "TE"}, {"LT"},
    ]  # fmt: skip
    assert [bool(marked(tract, f, "station")) for f in (3, 4, 7)] == [True, False, False]
    named = [
        {k.removeprefix("doubtful_"): v for k, v in row.items() if "doubt" in k and v.strip("0")}
        for row in rows
    ]
    on_velum = (
        "doubtful", "velar_gap", "pharyngeal_gap", "velopharyngeal_gap", "tongue_body_degree",
        "tongue_body_location", "velar_length", "velar_length_straight", "vp_ratio", "tract_length",
    )  # fmt: skip
    named[3] = {k: v for k, v in named[3].items() if "tip" not in k}  # That depends on its place.
    assert named[3] == dict.fromkeys(on_velum, "1") | {"contours": "velum"}
    assert named[7] == {"landmarks": "LT", "jaw_opening": "1"} and not named[4]
    counts = ("", "_velopharyngeal_gap", "_velar_gap", "_lip_aperture", "_jaw_opening")
    assert [interval[f"doubtful{name}_frames"] for name in counts] == ["2", "1", "2", "0", "1"]


def test_an_event_is_marked_by_its_own_gap(clip):
    tracing = clip[1].with_doubts({"pharynx": FRAMES >= 0})
    events = vtbundle.to_pandas(tracing, "events")
    on_wall = events.constriction.isin(["tongue_body", "velopharyngeal_port"])
    assert 0 < on_wall.sum() < len(events) and (events.doubtful == on_wall).all()


def test_a_nose_in_doubt_has_no_say_in_the_heads_axes(clip):
    nose = clip[1].contours["nose"] + (FRAMES == 4)[:, None, None] * (0, 5)
    stray = replace(clip[1], contours=clip[1].contours | {"nose": nose})
    measures = measure(stray.with_doubts({"nose": FRAMES == 4}))
    assert not np.any(list(measures.doubts.values()))
    true = measure(clip[1]).values["larynx_height"]
    np.testing.assert_allclose(measures.values["larynx_height"], true, atol=0.5)


def test_doubts_come_back_from_the_files_and_a_correction_clears_its_own(tmp_path, clip, tracing):
    vtbundle.write_results(clip[0], tracing, tmp_path)
    table, expected = tmp_path / "contours.csv", {3: ["velum"], 5: ["tongue"], 7: ["LT"]}

    def doubted(path):
        back = vtbundle.read_tracing(path)
        assert np.flatnonzero(back.doubtful).tolist() == [f for f in expected if f != 7]
        return {frame: own for frame in FRAMES if (own := back.doubted(frame))}

    assert doubted(tmp_path / "tracing.npz") == expected
    x = f"tongue,20,{tracing.contours['tongue'][5, 20, 0]:.3f}"
    table.write_text(table.read_text().replace(f"\n5,0.200000,{x}", "\n5,0.200000,tongue,20,50"))
    del expected[5]
    assert doubted(table) == expected
    (tmp_path / "tracing.npz").unlink()
    expected = dict(sorted((expected | {5: ["tongue"]}).items()))
    assert doubted(table) == expected
