from fractions import Fraction

import av
import numpy as np
import pytest
from support import write_video

from vtbundle import VtbundleError, read_series
from vtbundle.series import SOUND_RATE


def test_uneven_timestamps_neither_add_nor_drop_frames(tmp_path, frames):
    series = read_series(write_video(tmp_path / "v.mkv", frames, [100, 140, 400, 440]))
    assert np.array_equal(series.frames, frames)
    assert series.time_s == pytest.approx([0, 0.04, 0.3, 0.34])
    assert series.spacing_mm is None


def test_sixteen_bits_are_kept(tmp_path, frames):
    deep = frames.astype(np.uint16) * 3
    assert np.array_equal(
        read_series(write_video(tmp_path / "v.mkv", deep, pixels="gray16le")).frames, deep
    )


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("v.avi", "mpeg4", {}),
        ("v.avi", "libx264", {}),
        ("v.mkv", "libx264", {}),
        ("v.mp4", "libx264", {}),
        ("v.mp4", "libx264", {"movflags": "faststart"}),
        ("v.wmv", "wmv2", {}),
        ("v.webm", "libvpx-vp9", {}),
    ],
)
def test_a_whole_video_is_read_and_a_cut_one_refused(tmp_path, name, codec, options):
    noise = np.random.default_rng(0).integers(0, 256, (40, 48, 64), dtype=np.uint8)
    path = write_video(tmp_path / name, noise, codec=codec, pixels="yuv420p", options=options)
    assert read_series(path).time_s == pytest.approx(np.arange(40) / 25)
    content = path.read_bytes()
    for share in (0.3, 0.6, 0.8):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(VtbundleError, match=f"{name} is cut off"):
            read_series(path)


def test_a_playlist_named_as_a_video_is_not_followed(tmp_path, frames):
    write_video(tmp_path / "other.avi", frames)
    (tmp_path / "v.mp4").write_text("ffconcat version 1.0\nfile other.avi\n")
    with pytest.raises(VtbundleError, match="no video file"):
        read_series(tmp_path / "v.mp4")


def test_too_many_frames_are_refused_unread(tmp_path, frames, monkeypatch):
    write_video(tmp_path / "v.avi", frames)
    monkeypatch.setattr("vtbundle.series.MAX_FRAMES", len(frames) - 1)
    monkeypatch.setattr("vtbundle.io.video.VideoReformatter", object)
    with pytest.raises(VtbundleError, match=f"v.avi holds over {len(frames) - 1} frames"):
        read_series(tmp_path / "v.avi")


def test_an_avi_files_empty_ticks_are_no_frames(tmp_path, frames, monkeypatch):
    write_video(tmp_path / "v.avi", frames[:3], stamps_ms=[0, 1000, 2000], rate=1000)
    monkeypatch.setattr("vtbundle.series.MAX_FRAMES", 100)
    assert read_series(tmp_path / "v.avi").time_s.tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["v.avi", "v.mkv"])
def test_tags_that_are_not_utf8_do_not_matter(tmp_path, frames, name):
    path = write_video(tmp_path / name, frames)
    assert b"Lavf" in (content := path.read_bytes())
    path.write_bytes(content.replace(b"Lavf", b"L\xe4\xfcf"))
    assert np.array_equal(read_series(path).frames, frames)


@pytest.mark.parametrize("name", ["v.mp4", "v.avi", "v.mkv"])
def test_a_video_that_lacks_only_its_last_packet_is_refused(tmp_path, frames, name):
    options = {"movflags": "faststart"} if name == "v.mp4" else {}
    path = write_video(tmp_path / name, frames, codec="mpeg4", pixels="yuv420p", options=options)
    with av.open(path) as container:
        last = max(packet.pos for packet in container.demux() if packet.size)
    path.write_bytes(path.read_bytes()[: last - 8 * (name == "v.avi")])
    with pytest.raises(VtbundleError, match="cut off"):
        read_series(path)


@pytest.mark.parametrize("count", [3, 6, 40])
def test_a_whole_avi_with_a_wrong_count_is_read_with_a_note(tmp_path, frames, caplog, count):
    path = write_video(tmp_path / "v.avi", frames)
    assert len(read_series(path)) == 4 and not caplog.text
    content = bytearray(path.read_bytes())
    content[content.index(b"strh") + 40] = count  # dwLength
    path.write_bytes(content)
    assert np.array_equal(read_series(path).frames, frames) and f"says {count}" in caplog.text


def test_sound_after_a_gap_stays_with_its_frames(tmp_path, frames):
    with av.open(tmp_path / "v.mkv", "w") as container:
        video, audio = (
            container.add_stream("ffv1", 4),
            container.add_stream("pcm_s16le", 8000, layout="mono"),
        )
        video.cctx.height, video.cctx.width, video.cctx.pix_fmt = *frames.shape[1:], "gray"
        for frame in frames:
            container.mux(video.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        for start, level in ((0, 100), (800, 100), (5600, 9000)):
            part = av.AudioFrame.from_ndarray(np.full((1, 800), level, np.int16), "s16", "mono")
            part.sample_rate, part.pts, part.time_base = 8000, start, Fraction(1, 8000)
            container.mux(audio.encode(part))
        container.mux([*video.encode(), *audio.encode()])
    loud = np.flatnonzero(read_series(tmp_path / "v.mkv").sound > 4500) / SOUND_RATE
    assert loud[[0, -1]] == pytest.approx([0.7, 0.8], abs=0.005)
