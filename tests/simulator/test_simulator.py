import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from vtbundle import Tracing, simulate
from vtbundle.anatomy import CONTOUR_INDEX
from vtbundle.contours.proximity import approach, as_complex
from vtbundle.contours.tangles import tangled
from vtbundle.measures.measuring import measure
from vtbundle.simulator.articulation import articulate
from vtbundle.simulator.canvas import coverage, offset
from vtbundle.simulator.people import Person
from vtbundle.simulator.posture import Posture, draw_posture
from vtbundle.simulator.scanner import acquire, draw_framing
from vtbundle.simulator.scans import simulate_points
from vtbundle.simulator.speaker import contour_points, draw_speaker


def painted(polygon, size):
    image = np.zeros((size, size))
    box, share = coverage(polygon, image.shape)
    image[box] = share
    return image


def centroid(image):
    y, x = np.indices(image.shape)
    return np.array([(x * image).sum(), (y * image).sum()]) / image.sum()


def test_a_seed_gives_one_scan_and_another_seed_another():
    first, again, other = (simulate(seed, spacing_mm=3)[0].frames for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_coverage_has_the_polygons_area_and_centre():
    triangle = np.array([[2.3, 1.1], [17.8, 4.1], [5.3, 15.6]])
    image = painted(triangle, 20)
    assert image.sum() == pytest.approx(107.875, rel=0.003)
    assert centroid(image) == pytest.approx(triangle.mean(0), abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_the_scanner_leaves_things_where_their_labels_are(seed):
    rng = np.random.default_rng(seed)
    framing = draw_framing(rng, 2.5)
    square = np.array([[-4.0, -4], [4, -4], [4, 4], [-4, 4]]) + (40, 0)
    head = painted(framing.to_fine(square), framing.fine_size)
    head[: framing.fine_size // 10] = 1  # Enough signal to set the scanner's gain.
    frame = acquire(head, framing, rng, rng).astype(float)
    frame[: framing.size // 5] = frame[-3:] = 0
    blob = np.maximum(frame - frame.max() / 3, 0)
    assert centroid(blob) == pytest.approx(framing.to_scan(square).mean(0), abs=0.25)


def test_the_chin_is_an_edge_in_the_image():
    contrasts = []
    for seed in range(6):
        series, truth = simulate(seed, spacing_mm=1)
        sides = (offset(truth.contours["jaw"][0], mm)[3:-3, ::-1].T for mm in (2.5, -2.5))
        air, skin = (map_coordinates(series.frames[0] / 1, at, order=1).mean() for at in sides)
        contrasts.append(skin / air)
    assert min(contrasts) > 2


def test_contours_do_not_knot():
    rng = np.random.default_rng(0)
    points = np.array(
        [contour_points(articulate(draw_speaker(rng), draw_posture(rng))) for _ in range(200)]
    )
    assert np.isfinite(points).all()
    assert np.mean([tangled(points[:, index]) for index in CONTOUR_INDEX.values()], 1).max() <= 0.01


@pytest.mark.parametrize(
    ("posture", "a", "b"),
    [
        (Posture(lips_closed=1.3), "upper_lip", "lower_lip"),
        (Posture(velum_raised=1.2), "velum", "pharynx"),
        (Posture(tip_closed=1.3), "tongue", "palate"),
    ],
)
def test_closures_close(posture, a, b):
    def gap(speaker, own):
        curves = articulate(speaker, own)
        return approach(*(as_complex(curves[name][None]) for name in (a, b))).gap[0]

    speakers = [draw_speaker(np.random.default_rng(seed)) for seed in range(20)]
    assert np.median([gap(speaker, Posture()) for speaker in speakers]) > 1.5
    assert np.quantile([gap(speaker, posture) for speaker in speakers], 0.8) < 0.5


def measured(person=Person(), **posture):  # noqa: B008 (immutable)
    series, points = simulate_points(4, spacing_mm=3, person=person, postures=[Posture(**posture)])
    values = measure(Tracing.from_points(series, points)).values
    return {name: own[0] for name, own in values.items()} | {"image": series.frames[0] / 1}


def test_each_kind_of_person_differs_from_the_adult_as_its_name_says():
    adult, child = measured(), measured(Person(youth=1))
    shrunk = {name: child[name] / adult[name] for name in ("larynx_height", "pharyngeal_depth")}
    assert shrunk["larynx_height"] < 0.7 < shrunk["pharyngeal_depth"] < 0.9
    assert measured(Person(adenoids_mm=9))["pharyngeal_depth"] < adult["pharyngeal_depth"] - 1
    short = measured(Person(velum_share=0.65))["velar_length_straight"]
    assert short / adult["velar_length_straight"] == pytest.approx(0.65, abs=0.07)
    assert (measured(Person(metal_mm=15))["image"] < 0.4 * adult["image"]).sum() > 20
    curled = measured(tip_curl=1, tip_closed=1, tip_place=0.55)
    assert curled["tongue_tip_location"] > measured(tip_closed=1)["tongue_tip_location"] + 8


def test_a_clip_moves_smoothly_while_the_nose_holds_still():
    series, truth = simulate(3, frames=20, fps=83, spacing_mm=4)
    steps_mm = 4 * np.linalg.norm(np.diff(truth.contours["tongue"], axis=0), axis=2)
    assert 0.2 < steps_mm.max() < 5
    assert np.ptp(truth.contours["nose"], axis=0).max() == 0
    assert np.corrcoef(series.frames[0].ravel(), series.frames[1].ravel())[0, 1] > 0.95
