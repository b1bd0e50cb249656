import warnings

import numpy as np
import pytest

from vtbundle import cores
from vtbundle.inferers import locating
from vtbundle.measures.measuring import measure
from vtbundle.quiet import no_warnings


@pytest.mark.parametrize("short", [1, 1000])
def test_results_do_not_depend_on_how_the_frames_are_shared_out(tracer, clip, monkeypatch, short):
    monkeypatch.setattr(locating, "_SHORT", short)
    whole = tracer.trace(clip[0])
    values = measure(whole).values
    monkeypatch.setattr(cores, "_FRAMES", 2)
    monkeypatch.setattr(locating, "_STRETCH", 5)
    monkeypatch.setattr(tracer.pipeline.inferer, "batch_size", 3)
    parts = tracer.trace(clip[0])
    for name, lines in whole.lines.items():
        np.testing.assert_allclose(parts.lines[name], lines, atol=1e-4)
    for name, own in measure(whole).values.items():
        np.testing.assert_allclose(own, values[name], atol=1e-4)


def test_a_stretch_begun_in_an_old_pose_is_traced_in_the_new(tracer, clip, monkeypatch):
    monkeypatch.setattr(locating, "_STRETCH", 4)
    monkeypatch.setattr(tracer.pipeline.inferer, "batch_size", 2)
    frames = np.pad(clip[0].frames, ((0, 0), (0, 20), (0, 20)))
    still = tracer.trace(frames).contours["palate"]
    frames[4:] = np.roll(frames[4:], (18, 12), (1, 2))
    still[4:] += (12, 18)
    assert np.abs(tracer.trace(frames).contours["palate"] - still).mean((1, 2)).max() < 0.2


def test_warnings_stay_off_until_the_last_has_left(recwarn):
    first, second = no_warnings(), no_warnings()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    warnings.warn("a patient's name", stacklevel=1)
    second.__exit__(None, None, None)
    warnings.warn("harmless", stacklevel=1)
    assert [str(warning.message) for warning in recwarn] == ["harmless"]
