from dataclasses import replace

import numpy as np
import pytest

from vtbundle import Series, Tracing
from vtbundle.contours.conform import as_ours
from vtbundle.geometry import resample, to_segments
from vtbundle.simulator.speaker import contour_points, draw_speaker


@pytest.fixture(scope="module")
def truth():
    """The mean speaker, in pixels of 2 mm."""
    points = contour_points(draw_speaker(np.random.default_rng(0), variety=0))[None] / 2 + (20, 50)
    return Tracing.from_points(Series(np.zeros((110, 110)), 2.0), points)


def foreign(tracing, contours):
    return replace(tracing, contours=contours, landmarks={}, provenance={"own_points": True})


def furthest(points, line):
    return np.sqrt(to_segments(points[np.isfinite(points[:, 0])], line)[0].min(1)).max()


@pytest.mark.parametrize("mirror", [1, -1])
def test_contours_in_any_direction_and_count_become_ours(truth, mirror):
    lines = {name: xy[0] * (mirror, 1) for name, xy in truth.contours.items()}
    drawn = {n: resample(xy, 31)[None, :: (-1) ** i] for i, (n, xy) in enumerate(lines.items())}
    for name, found in as_ours(foreign(truth, drawn)).contours.items():
        assert found.shape == truth.contours[name].shape
        assert np.abs(found[0, [0, -1]] - lines[name][[0, -1]]).max() < 0.01, name


def test_what_runs_on_is_trimmed_and_what_is_left_out_is_missing(truth):
    wall, back_face = truth.contours["pharynx"][0], truth.contours["epiglottis"][:, 5:]
    longer = np.vstack([wall[0] - (0, 25), wall, wall[-1] + (0, 25)])
    drawn = truth.contours | {"pharynx": longer[None, ::-1], "epiglottis": back_face}
    ours = as_ours(foreign(truth, drawn)).contours
    assert furthest(ours["pharynx"][0], wall) < 4  # Pixels of 2 mm, where 25 were added.
    assert (
        np.isnan(ours["epiglottis"][0, :2]).all() and np.isfinite(ours["epiglottis"][0, 9:]).all()
    )
