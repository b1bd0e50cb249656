"""What is out of view empties the measures that need it, and leaves the others as they were."""

from dataclasses import replace

import numpy as np
import pytest

import vtbundle
from vtbundle.anatomy import ANCHORS
from vtbundle.measures.measuring import measure

LARYNX = {"larynx_height", "tract_length"}
LIPS = {"lip_aperture", "lip_protrusion", "tract_length"}
ON_THE_PLANE = {"larynx_height", "head_pitch", "pharyngeal_depth", "lip_protrusion"}
ALL = slice(None)


@pytest.fixture(scope="module")
def truths():
    return [vtbundle.simulate(seed, frames=6, fps=4, spacing_mm=4)[1] for seed in (20, 21, 22)]


def without(tracing, **parts):
    contours = {name: xy.copy() for name, xy in tracing.contours.items()}
    landmarks = {name: xy.copy() for name, xy in tracing.landmarks.items()}
    for name, points in parts.items():
        contours[name][:, points] = np.nan
        landmarks |= {mark: contours[name][:, index] for mark, index in ANCHORS[name].items()}
    return replace(tracing, contours=contours, landmarks=landmarks)


def compare(truths, parts):
    """Return the share of frames in which each measure is left, having checked its values."""
    left = []
    for truth in truths:
        whole, partial = measure(truth).values, measure(without(truth, **parts)).values
        for name, values in partial.items():
            known = np.isfinite(values)
            # With the nose, the palatal plane follows tissue that is not quite rigid.
            slack = 0.7 if "nose" in parts and name in ON_THE_PLANE else 0.05
            np.testing.assert_allclose(values[known], whole[name][known], atol=slack, err_msg=name)
        left.append([np.isfinite(partial[n]).sum() / np.isfinite(whole[n]).sum() for n in whole])
    return dict(zip(whole, np.mean(left, 0), strict=True))


@pytest.mark.parametrize(
    ("parts", "empty"),
    [
        ({"pharynx": slice(18, None), "epiglottis": slice(11, None), "trachea": slice(4)}, LARYNX),
        ({"epiglottis": slice(14, None)}, LARYNX),
        ({"nose": ALL, "upper_lip": slice(9), "lower_lip": slice(9), "jaw": slice(9, None)}, LIPS),
        ({"nose": slice(8), "nasal_cavity": slice(3, None), "pharynx": slice(1)}, set()),
        ({"nose": slice(13), "incisor": slice(1, 14)}, set()),
        ({"pharynx": slice(18, 19)}, {"tract_length"}),
        ({"epiglottis": slice(1, None)}, LARYNX | {"pharyngeal_gap"}),
    ],
)
def test_exactly_the_measures_that_need_a_missing_point_are_empty(truths, parts, empty):
    left = compare(truths, parts)
    assert left == {name: 0 if name in empty else 1 for name in left}


def test_without_the_walls_lower_half_the_gaps_above_it_remain(truths):
    left = compare(truths, {"pharynx": slice(10, None)})
    assert left["pharyngeal_gap"] == left["tract_length"] == 0
    assert left["velopharyngeal_gap"] > 0.8 and left["tongue_body_degree"] > 0.5
    assert left["velar_gap"] == left["tongue_tip_degree"] == left["vp_ratio"] == 1


def test_without_the_lips_and_the_gum_the_tongues_gaps_remain(truths):
    left = compare(truths, {"upper_lip": ALL, "lower_lip": ALL, "palate": slice(1)})
    assert left["alveolar_gap"] == left["palatal_gap"] == left["tongue_tip_degree"] == 1


def test_without_the_velum_the_tongue_tip_is_still_measured(truths):
    left = compare(truths, {"velum": slice(1, -1)})
    assert left["tongue_tip_degree"] > 0.7 and left["larynx_height"] == 1
    assert left["velopharyngeal_gap"] == left["tongue_body_degree"] == left["velar_gap"] == 0


def test_head_coordinates_need_no_nose(truths):
    whole, partial = (measure(own) for own in (truths[0], without(truths[0], nose=ALL)))
    tip = whole.shapes.landmark("TT")[:, None]
    np.testing.assert_allclose(partial.head.coordinates(tip), whole.head.coordinates(tip), atol=0.7)


@pytest.mark.parametrize("ending", [".mat", ".zip", ".mrk.json", ".csv"])
def test_missing_points_stay_missing_in_other_formats(truths, tmp_path, ending):
    partial = without(truths[0], pharynx=slice(15, None), upper_lip=slice(9), trachea=ALL)
    vtbundle.export(partial, path := tmp_path / f"scan{ending}")
    back = vtbundle.read_tracing(path, spacing_mm=4)
    for name in ("pharynx", "upper_lip"):
        np.testing.assert_allclose(back.contours[name], partial.contours[name], atol=0.01)
    assert np.isnan(measure(back).values["lip_aperture"]).all()
