"""Write the scan with its overlay and its sound as an MP4 video."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from vtbundle.io.sound import mux_sound
from vtbundle.report.masking import as_shown
from vtbundle.report.overlay import Overlay
from vtbundle.series import SOUND_RATE, Series
from vtbundle.tracing import Tracing

_TICK = Fraction(1, 90_000)
_UNTIMED_FPS = 25


def write_video(series: Series | None, tracing: Tracing, path: Path) -> None:
    """Write the frames from the first traced one to the last, each at its own time."""
    overlay, traced = (
        Overlay(as_shown(series, tracing), tracing, 600),
        np.flatnonzero(tracing.traced),
    )
    times, timed = np.arange(tracing.frame_count + 1) / _UNTIMED_FPS, False
    if tracing.time_s is not None and tracing.frame_count > 1 and np.diff(tracing.time_s).min() > 0:
        times, timed = tracing.time_s, True
    period, start, end = np.median(np.diff(times)), times[traced[0]], times[traced[-1]]
    with av.open(str(path.absolute()), "w", options={"movflags": "+faststart"}) as container:
        rate = Fraction(1 / period).limit_denominator(1000)
        video = container.add_stream("h264", rate, {"preset": "veryfast", "crf": "20"})
        coder = video.cctx
        coder.width, coder.height = overlay.size
        coder.pix_fmt, coder.time_base = "yuv420p", _TICK
        coder.thread_type = "FRAME"  # It then encodes while the next picture is drawn.
        if timed and series and series.sound is not None:
            sound = series.sound[round(start * SOUND_RATE) : round((end + period) * SOUND_RATE)]
            if len(sound):
                mux_sound(container, container.add_stream("aac", SOUND_RATE, layout="mono"), sound)
        for index in range(traced[0], traced[-1] + 1):
            caption = f"frame {index}" + (f"   {times[index]:.3f} s" if timed else "")
            frame = av.VideoFrame.from_ndarray(np.asarray(overlay.picture(index, caption)), "rgb24")
            frame.pts, frame.time_base = round((times[index] - start) / _TICK), _TICK
            container.mux(video.encode(frame))
        container.mux(video.encode())
