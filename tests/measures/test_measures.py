"""Each measure on a head of straight lines, whose answers can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from vtbundle import Tracing
from vtbundle.anatomy import CONTOUR_POINTS
from vtbundle.geometry import apply_affine, resample, similarity
from vtbundle.measures.measuring import measure
from vtbundle.measures.tract import trace_tract


def line(name, *corners):
    return resample(np.array(corners, float), CONTOUR_POINTS[name])


def head():
    """In mm. The palate is level at y = 50, and the pharynx upright at x = 120."""
    velum = np.r_[np.linspace((70, 50), (114, 50), 12), np.linspace((110, 44), (70, 44), 11)]
    tongue = np.r_[
        np.linspace((30, 75), (25, 60), 7),
        [(25, 53), (30, 58)],
        np.linspace((35, 58), (100, 58), 19),
        np.linspace((110, 62), (110, 110), 12),
    ]
    contours = {
        "nose": line("nose", (10, 0), (-5, 30), (5, 35)),
        "upper_lip": line("upper_lip", (5, 35), (2, 50), (10, 50)),
        "palate": line("palate", (10, 50), (70, 50)),
        "velum": velum,
        "lower_lip": line("lower_lip", (6, 72), (4, 56), (12, 56)),
        "tongue": tongue,
        "epiglottis": line("epiglottis", (110, 110), (113, 112), (113, 140)),
        "pharynx": line("pharynx", (120, 25), (120, 140)),
    }
    landmarks = {"ANS": (15, 40), "PNS": (66, 40), "UT": (16, 52), "LT": (19, 56)}
    return contours, landmarks | {"VT": (114, 50), "EG": (113, 140)}


def tracing_of(*affines, spacing=(1, 1)):
    contours, landmarks = head()
    moves = np.array(affines or [np.eye(3)])
    size = np.array(spacing or (1, 1))
    return Tracing(
        frame_count=len(moves),
        frame_shape=(200, 200),
        contours={n: apply_affine(moves, xy) / size for n, xy in contours.items()},
        landmarks={
            n: apply_affine(moves, np.array([xy]))[:, 0] / size for n, xy in landmarks.items()
        },
        spacing_mm=spacing,
    )


EXPECTED = {
    "lip_aperture": 6,
    "alveolar_gap": 3,
    "palatal_gap": 8,
    "velar_gap": 8,
    "pharyngeal_gap": 7,
    "velopharyngeal_gap": 6,
    "tongue_tip_degree": 3,
    "tongue_tip_location": 9,
    "tongue_body_degree": 8,
    "jaw_opening": 5,
    "larynx_height": 100,
    "velar_length": np.hypot(8, 7) + 36 + np.hypot(4, 3),
    "velar_length_straight": np.hypot(48, 10),
    "pharyngeal_depth": 54,
    "vp_ratio": (np.hypot(8, 7) + 41) / 54,
}


@pytest.mark.parametrize(
    ("move", "spacing"),
    [
        (np.eye(3), (1, 1)),
        (similarity(1, 37, (80, 5)), (1.5, 2.5)),
        (similarity(1, 90, (150, 150)) @ np.diag([-1, 1, 1]), (2, 2)),
    ],
)
def test_each_measure_however_the_head_lies(move, spacing):
    values = measure(tracing_of(move, spacing=spacing)).values
    assert {name: values[name][0] for name in EXPECTED} == pytest.approx(EXPECTED, abs=0.01)
    assert values["lip_protrusion"][0] == pytest.approx(
        16 - head()[0]["upper_lip"][:, 0].min(), abs=0.01
    )
    assert 180 < values["tract_length"][0] < 202  # Around a corner whose legs are 113 and 87.


def test_the_body_location_runs_on_down_the_pharynx():
    tracing = tracing_of()
    tracing.contours["tongue"][0, 34] = 118, 90
    values = measure(tracing).values
    assert values["tongue_body_degree"][0] == pytest.approx(2, abs=1e-3)
    assert values["tongue_body_location"][0] == pytest.approx(120 - 16 + 40, abs=1e-3)


def test_a_long_contact_is_located_at_its_middle():
    tracing = tracing_of()
    tracing.contours["tongue"][0, 17:24, 1] = 50
    middle = tracing.contours["tongue"][0, 20, 0]
    assert measure(tracing).values["tongue_body_location"][0] == pytest.approx(
        middle - 16, abs=0.01
    )


@pytest.mark.parametrize("mirror", [1, -1])
def test_head_coordinates_undo_a_nod(mirror):
    flip = np.diag([mirror, 1, 1])
    measures = measure(tracing_of(flip @ similarity(1, -4), flip @ similarity(1, 4, (7, 3))))
    tooth = measures.head.coordinates(measures.shapes.landmark("UT")[:, None])
    np.testing.assert_allclose(tooth, 1 - 12j, atol=1e-3)
    np.testing.assert_allclose(measures.values["head_pitch"], [-4, 4], atol=1e-3)


def test_the_palatal_plane_does_not_follow_one_frames_stray_landmark():
    tracing = tracing_of(*[np.eye(3)] * 20)
    tracing.landmarks["PNS"][3, 1] += 4
    assert np.ptp(measure(tracing).values["larynx_height"]) < 1e-3


def test_without_a_pixel_size_columns_are_in_pixels():
    columns = measure(tracing_of(spacing=None)).columns
    assert columns["lip_aperture_px"] == pytest.approx(6) and "vp_ratio" in columns
    assert not [name for name in columns if name.endswith("_mm")]


def test_a_measure_is_empty_exactly_if_it_lacks_an_input():
    whole = tracing_of()
    values = measure(replace(whole, landmarks={"VT": whole.landmarks["VT"]})).values
    known = {name for name, own in values.items() if np.isfinite(own[0])}
    assert known == {n for n in values if n.endswith(("gap", "degree", "aperture", "tract_length"))}
    nothing = measure(Tracing(frame_count=2, frame_shape=(20, 20)))
    assert np.isnan(list(nothing.values.values())).all() and not nothing.events


def test_a_bent_tube_has_its_length_width_and_area():
    arc = np.exp(1j * np.linspace(0, np.pi / 2, 90))[None]
    tract = trace_tract(50 * arc, 60 * arc)
    np.testing.assert_allclose(np.abs(tract.centre), 55, atol=0.05)
    np.testing.assert_allclose(tract.distance[0], np.linspace(0, 55 * np.pi / 2, 40), atol=0.1)
    np.testing.assert_allclose(tract.width, 10, atol=0.02)
    measures = measure(tracing_of(), (2, 1.5))
    assert measures.area[0, 25] == pytest.approx(2 * 4**1.5, abs=0.05)


def test_the_centreline_passes_through_a_closure_and_an_overlap():
    x = np.linspace(0, 100, 101)
    inner = x + 1j * np.interp(x, [30, 45, 55, 70], [10, -1, -1, 10])
    tract = trace_tract(inner[None], x[None] + 0j)
    assert (tract.width[0, 19:21] == 0).all() and tract.width[0, 5] == pytest.approx(10)
    assert tract.distance[0, -1] == pytest.approx(101.8, abs=0.5)


def test_a_contact_between_two_stations_closes_one():
    tracing = tracing_of()
    tracing.contours["tongue"][0, 7, 1] = 50
    assert (measure(tracing).tract.width == 0).sum() == 1
