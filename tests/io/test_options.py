"""A given pixel size or frame rate, against what the file records."""

from dataclasses import replace

import numpy as np
import pytest
from support import write_dicom, write_nifti, write_video

import vtbundle
from vtbundle import VtbundleError, read_series
from vtbundle.cli.main import main
from vtbundle.io.exchange.importing import on_scan


def test_a_header_is_replaced_or_kept_but_never_silently(tmp_path, frames, caplog):
    path = write_dicom(tmp_path / "s.dcm", frames, PixelSpacing=[2.5, 2.5], FrameTime=50)
    assert read_series(path, spacing_mm=2.5, fps=20) and not caplog.text
    series = read_series(path, spacing_mm=2, fps=4)
    assert series.spacing_mm == (2, 2) and series.time_s[1] == 0.25
    assert "2 mm replaces the 2.5 mm" in caplog.text and "replaces the 20 frames/s" in caplog.text
    series = read_series(path, spacing_mm=2, fps=4, keep_header=True)
    assert series.spacing_mm == (2.5, 2.5) and series.time_s[1] == 0.05
    assert "keeps the 2.5 mm" in caplog.text and "keeps the 20 frames/s" in caplog.text


def test_a_playback_rate_and_a_writers_default_size_give_way(tmp_path, frames, caplog):
    video = write_video(tmp_path / "v.avi", frames)
    assert read_series(video, fps=10, keep_header=True).time_s[1] == 0.1
    bare = write_nifti(tmp_path / "s.nii", frames[0].T, (1, 1))
    assert read_series(bare, spacing_mm=2, keep_header=True).spacing_mm == (2, 2)
    assert caplog.text.count("replaces") == 2


@pytest.mark.parametrize(("flags", "size"), [([], 2), (["--replace-headers"], 2.1)])
def test_among_several_scans_only_what_is_unknown_is_filled_in(tmp_path, clip, flags, size):
    np.save(tmp_path / "bare.npy", clip[0].frames[0])
    write_nifti(tmp_path / "sized.nii", clip[0].frames[0].T, (2, 2))
    scans = [str(path) for path in tmp_path.iterdir()]
    assert main(["trace", *scans, "-o", str(tmp_path / "out"), "--spacing-mm", "2.1", *flags]) == 0
    for name, wanted in (("bare", 2.1), ("sized", size)):
        tracing = vtbundle.load_tracing(tmp_path / "out" / name / "tracing.npz")
        assert tracing.spacing_mm == (wanted, wanted)


def test_pixels_that_are_not_square_keep_ratios_and_angles(tmp_path, clip):
    series, truth = clip
    wide = vtbundle.Series(np.repeat(series.frames, 2, 2), pixel_aspect=2)
    stretched = {
        group: {name: xy * (2, 1) for name, xy in getattr(truth, group).items()}
        for group in ("contours", "landmarks")
    }
    tracing = replace(truth, frame_shape=wide.frame_shape, spacing_mm=None, **stretched)
    vtbundle.save_tracing(on_scan(tracing, wide), path := tmp_path / "a.npz")
    clean, found = vtbundle.to_pandas(truth), vtbundle.to_pandas(vtbundle.load_tracing(path))
    np.testing.assert_allclose(found.vp_ratio, clean.vp_ratio, rtol=1e-3)
    np.testing.assert_allclose(found.tract_length_px, clean.tract_length_mm, rtol=1e-3)
    for read, source in ((read_series, wide), (vtbundle.read_tracing, path)):
        with pytest.raises(VtbundleError, match="2x4 if 2 is the width, or 1x2 if"):
            read(source, spacing_mm=2)
        assert read(source, spacing_mm=(1, 2)).spacing_mm == (1, 2)
