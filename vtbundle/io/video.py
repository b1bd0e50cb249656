"""Read videos: one frame for each decoded frame, with its own timestamp."""

import logging
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from vtbundle.errors import InputError
from vtbundle.io.containers import is_cut_short
from vtbundle.io.sound import read_sound
from vtbundle.series import Series, check_size

SUFFIXES = (
    *(".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".webm", ".wmv"),
)
# FFmpeg goes by content, and would follow a playlist in a file named .mp4 to other files or hosts.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,ogg,asf,flv"}
_log = logging.getLogger(__name__)


def _declared_end(container: InputContainer) -> float:
    """Return the time, in seconds, up to which the header promises content."""
    stream = container.streams.video[0]
    if container.format.name == "avi" and stream.time_base:
        return float(stream.frames * stream.time_base)  # FFmpeg shrinks a cut AVI's duration.
    if stream.frames and stream.duration and stream.time_base:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    return (container.duration or 0) / av.time_base


def read_video(path: Path) -> Series:
    """Return the first video stream in grey."""
    with av.open(str(path.absolute()), options=_CONTAINERS) as container:
        if not container.streams.video:
            raise InputError(f"{path} holds no video, only sound. Give the scan's video file.")
        stream, converter = container.streams.video[0], VideoReformatter()
        if all(size := (stream.cctx.height, stream.cctx.width)):  # Not every container tells it.
            # The index is asked, since the length in an AVI header also counts empty ticks.
            check_size(str(path), len(stream.index_entries) or 1, *size)
        period = 1 / float(stream.average_rate or stream.guessed_rate or 1)
        stream.cctx.thread_count = 1  # Scans are too small for threads to pay.
        ticks = {own.index: float(own.time_base or 0) for own in container.streams}
        frames: list[np.ndarray] = []
        stamps, reached, damaged, packets = [], 0.0, False, 0
        for packet in container.demux():
            is_video = packet.stream is stream
            start = packet.dts if packet.pts is None else packet.pts
            if start is not None and (is_video or not stream.frames):
                tick = ticks.get(packet.stream_index, 0)
                reached = max(reached, start * tick + ((packet.duration or 0) * tick or period))
            if not is_video:
                continue
            damaged |= packet.is_corrupt
            packets += packet.size > 0
            for frame in stream.decode(packet):
                check_size(str(path), len(frames) + 1, frame.height, frame.width)
                if frames and frames[0].shape != (frame.height, frame.width):
                    raise InputError(f"{path} changes its frame size. Split it where it does.")
                deep = frame.format.components[0].bits > 8
                image = converter.reformat(frame, format="gray16le" if deep else "gray", threads=1)
                frames.append(image.to_ndarray().copy())
                stamps.append(frame.time)
                damaged |= frame.is_corrupt
        lacking = (_declared_end(container) - reached) / period
        if (cut := is_cut_short(path, container)) is None:
            cut = lacking > 2.5
        elif container.format.name == "avi":  # Cut within its index, it still has every frame.
            cut &= lacking > 0.5
        if damaged or not frames or cut:
            raise InputError(
                f"{path} is cut off or damaged: {len(frames)} frames could be read. "
                "Copy or export it again."
            )
        if container.format.name == "avi" and (lacking > 0.5 or packets > stream.frames > 0):
            _log.warning(
                "note: %s is whole and holds %d frames, though its header says %d.",
                *(path, len(frames), stream.frames),
            )
        aspect = 1 / float(stream.sample_aspect_ratio or 1)
        time_s: np.ndarray | None
        if None not in stamps:
            time_s = np.sort(np.array(stamps))  # AVI stamps frames in the order of decoding.
        else:
            time_s = np.arange(len(frames)) * period if stream.average_rate else None
    sound = None
    if time_s is not None:
        sound = read_sound(path, _CONTAINERS, time_s[0], np.ptp(time_s) + period)
        time_s = time_s - time_s[0]
    return Series(
        np.stack(frames), None, time_s, str(path), aspect, sound=sound, presumed=("time_s",)
    )
