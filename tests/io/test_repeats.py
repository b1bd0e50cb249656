from dataclasses import replace

import numpy as np
import pytest
from support import write_video

import vtbundle
from vtbundle.io.exchange.importing import on_scan
from vtbundle.io.repeats import new_frames


@pytest.fixture(scope="module")
def speech():
    return vtbundle.simulate(3, frames=24, fps=15, spacing_mm=3.0)


@pytest.mark.parametrize("copies", [1.25, 1.5, 2, 2.4, 3, 5])
@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])
def test_copies_are_found_in_a_compressed_video(tmp_path, speech, copies, codec):
    shown = (np.arange(round(24 * copies)) / copies).astype(int)
    frames = speech[0].frames[shown, :64, :64]
    frames = (frames * (255 / frames.max())).astype(np.uint8)
    pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    series = vtbundle.read_series(write_video(tmp_path / "v.mkv", frames, None, codec, pixels))
    assert shown[new_frames(series.frames)].tolist() == list(range(24))


def test_a_still_stretch_or_one_doubled_frame_is_no_pattern(speech):
    frames = speech[0].frames
    for shown in (
        range(24),
        [0] * 24,
        [*range(10), *[9] * 6, *range(10, 24)],
        [0, 1, 1, *range(2, 24)],
    ):
        assert new_frames(frames[list(shown)]) is None


def test_speeds_and_durations_are_those_of_the_clean_clip(speech):
    (series, truth), shown = speech, np.arange(72) // 3
    thrice = vtbundle.Series(series.frames[shown], series.spacing_mm, np.arange(72) / 45)
    clean = vtbundle.to_pandas(truth, "events")
    found = vtbundle.to_pandas(on_scan(truth.of_frames(shown), thrice), "events")
    assert clean.peak_speed_mm_per_s.count() > 0
    for column in ("start_s", "duration_s", "peak_speed_mm_per_s"):
        np.testing.assert_allclose(found[column], clean[column], rtol=1e-5)
    assert vtbundle.read_series(thrice, fps=15).time_s == pytest.approx(thrice.time_s)


def test_each_copy_gets_the_points_of_the_clean_clip(tracer, clip):
    shown = np.arange(24) // 2
    twice = replace(clip[0], frames=clip[0].frames[shown], time_s=np.arange(24) / 50)
    clean, found = tracer.trace(clip[0]), tracer.trace(twice)
    np.testing.assert_allclose(found.contours["tongue"], clean.contours["tongue"][shown], atol=0.01)
    assert found.provenance["new_frames"] == list(range(0, 24, 2))
    assert found.provenance["pixels_sha256"] == twice.digest and found.time_s[1] == 0.02
