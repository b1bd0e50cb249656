"""Read a video's sound, and pack sound for a page or a video."""

import io
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer

from vtbundle.series import SOUND_RATE

_MAX_BYTES = 4_000_000
_GAP_S = 0.015  # Timestamps are rounded, so sound that is less out of step than this just runs on.


def read_sound(path: Path, options: dict, start_s: float, duration_s: float) -> np.ndarray | None:
    """Return a stretch of the first sound track as `Series.sound`, or None if there is none."""
    with (
        suppress(av.FFmpegError, ValueError),  # A scan is worth tracing without its sound.
        av.open(str(path.absolute()), options=options) as container,
    ):
        if not container.streams.audio or duration_s > 24 * 3600:
            return None
        sound, at = np.zeros(round(duration_s * SOUND_RATE), np.int16), None
        due_s = 0.0
        converter = av.AudioResampler("s16", "mono", SOUND_RATE)
        for frame in container.decode(audio=0):
            time_s = due_s if frame.time is None else frame.time
            if at is None or abs(time_s - due_s) > _GAP_S:
                at, due_s = round((time_s - start_s) * SOUND_RATE), time_s
            due_s += frame.samples / frame.sample_rate
            for part in converter.resample(frame):
                samples = part.to_ndarray()[0, max(-at, 0) : max(len(sound) - at, 0)]
                sound[max(at, 0) :][: len(samples)] = samples
                at += part.samples
        return sound if sound.any() else None
    return None


def mux_sound(container: OutputContainer, stream: av.AudioStream, sound: np.ndarray) -> None:
    """Encode all of a sound into a stream."""
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound[None]), "s16", "mono")
    frame.sample_rate, frame.pts = SOUND_RATE, 0
    container.mux([*stream.encode(frame), *stream.encode()])


def sound_file(sound: np.ndarray) -> tuple[str, bytes] | None:
    """Return the media type and content of a file under 4 MB, or None for over an hour of sound.

    Up to a minute and a half it is WAV, which costs no time to make.
    """
    plain, file = sound.nbytes <= _MAX_BYTES, io.BytesIO()
    if (bit_rate := min(int(7 * _MAX_BYTES * SOUND_RATE / len(sound)), 48_000)) < 7500:
        return None
    with av.open(file, "w", "wav" if plain else "mp3") as container:
        stream = container.add_stream("pcm_s16le" if plain else "mp3", SOUND_RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.cctx.bit_rate = max(bit_rate // 8000, 1) * 8000
        mux_sound(container, stream, sound)
    return "audio/wav" if plain else "audio/mpeg", file.getvalue()
