import numpy as np
import pytest

from vtbundle import geometry

CORNER = np.array([[0.0, 0], [4, 0], [4, 3]])


def test_similarity_turns_from_x_towards_y():
    affine = geometry.similarity(2, 90, (10, 20))
    assert geometry.apply_affine(affine, np.array([[1.0, 0]]))[0] == pytest.approx([10, 22])


@pytest.mark.parametrize("seed", range(20))
def test_fit_recovers_a_similarity_despite_stray_and_missing_points(seed):
    rng = np.random.default_rng(seed)
    source = rng.uniform(-1, 1, (60, 2))
    affine = geometry.similarity(rng.uniform(20, 80), rng.uniform(-180, 180), rng.normal(0, 50, 2))
    exact = geometry.apply_affine(affine, source)
    target = exact.copy()
    target[:3] += 100
    target[3:9] = np.nan
    fitted = geometry.apply_affine(geometry.fit_similarity(source, target), source)
    assert np.abs(fitted - exact).max() < 0.1


def test_resample_spaces_points_evenly_between_pins():
    assert geometry.resample(CORNER, 3).tolist() == [[0, 0], [3.5, 0], [4, 3]]
    assert geometry.resample(CORNER, 4, {2: 4.0}).tolist() == [[0, 0], [2, 0], [4, 0], [4, 3]]


@pytest.mark.parametrize(
    ("point", "distance"), [((1, -2), 1), ((9, 1), 5), ((-3, 0), 0), ((4, 8), 7)]
)
def test_project(point, distance):
    assert geometry.project(CORNER, np.array(point)) == pytest.approx(distance)


def test_rays_stop_at_the_wall_or_never():
    directions = np.array([[1.0, 0], [0, -1], [-1, 0]])
    lengths = geometry.ray_lengths(np.array([1.0, 2]), directions, CORNER)
    assert lengths == pytest.approx([3, 2, np.inf])
