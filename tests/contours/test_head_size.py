from dataclasses import replace

import pytest
from support import read_csv

import vtbundle
from vtbundle.contours.head_size import with_human_size
from vtbundle.editor.draft import Draft


@pytest.mark.parametrize("contours", [True, False])
@pytest.mark.parametrize(("size", "human"), [(0.8, False), (1.15, True), (2.4, True), (4, False)])
def test_only_a_human_head_gets_millimetres(clip, size, human, contours):
    truth = replace(clip[1], spacing_mm=size, contours=clip[1].contours if contours else {})
    tracing = with_human_size(truth, "scan")
    assert bool(tracing.spacing_mm) == human
    if not human:
        assert tracing.provenance["refused_spacing"]["implied_mm"][0] == pytest.approx(2, rel=0.2)


def test_a_refused_size_does_not_come_back_from_the_scan(tracer, clip, tmp_path, caplog):
    series = vtbundle.Series(clip[0].frames[0], 8)
    tracing = tracer.trace(series)
    assert tracing.spacing_mm is None and "an average head implies" in caplog.text
    vtbundle.write_results(series, tracing, tmp_path)
    assert "lip_aperture_px" in read_csv(tmp_path / "measures.csv")[0]
    assert vtbundle.read_tracing(tmp_path, spacing_mm=8).spacing_mm is None
    assert vtbundle.read_tracing(tmp_path, spacing_mm=2).spacing_mm == (2, 2)


def test_the_editor_takes_a_pixel_size(clip):
    draft = Draft(replace(clip[1], spacing_mm=None), "anna")
    with pytest.raises(vtbundle.VtbundleError, match="no person's size"):
        draft.set_scale(20)
    draft.set_scale(2, fps=10)
    assert draft.unsaved and draft.tracing.spacing_mm == (2, 2) and draft.tracing.time_s[1] == 0.1
