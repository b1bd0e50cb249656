import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from vtbundle.contours.greedy import paper_threshold, trace_edges
from vtbundle.geometry import crossings


def drawn(*rows):
    """A map from text, where a digit is a probability in tenths."""
    return np.array([[0 if c == "." else int(c) / 10 for c in row] for row in rows], np.float32)


def path(probabilities, **options):
    """The contour's pixels, from whichever end sorts first."""
    line = trace_edges(probabilities[None], 0.1, **options)[0][0]
    pixels = list(dict.fromkeys(map(tuple, line.astype(int).tolist())))
    return min(pixels, pixels[::-1])


def test_a_fork_is_taken_on_its_more_probable_side():
    fork = drawn(
        ".....888",
        "....8...",
        "9999....",
        "....4...",
        ".....444",
    )
    assert path(fork) == [(0, 2), (1, 2), (2, 2), (3, 2), (4, 1), (5, 0), (6, 0), (7, 0)]


def test_a_gap_of_one_pixel_is_crossed_and_a_wider_one_is_not():
    line = drawn("555.5555..999")
    assert path(line) == [(x, 0) for x in (0, 1, 2, 4, 5, 6, 7)]
    assert path(line, jump=False) == [(10, 0), (11, 0), (12, 0)]


def test_a_loop_has_no_end_point_and_is_opened():
    loop = drawn(
        "..555..",
        ".5...5.",
        "5.....5",
        "5.....9",
        "5.....5",
        ".5...5.",
        "..555..",
    )
    pixels = np.array(path(loop))
    assert len(pixels) == 15  # All but the neighbour that the first step flags.
    assert (np.abs(np.diff(pixels, axis=0)).max(1) == 1).all()


def test_a_thick_edge_with_blunt_ends_is_followed_along_its_ridge_once():
    thick = drawn("333333333", "777797777", "333333333")
    assert path(thick) == [(x, 1) for x in range(9)]


@pytest.mark.parametrize("rows", [("...", "..."), ("...", ".9."), ("111", "...")])
def test_a_map_without_an_edge_gives_nan_and_leaves_the_others_alone(rows):
    assert np.isnan(trace_edges(drawn(*rows)[None], 0.15)[0]).all()
    lines, strength = trace_edges(np.stack([drawn(*rows), drawn("...", "468")]), 0.15)
    assert np.isnan(lines[0]).all() and np.isnan(strength[0])
    assert set(map(tuple, lines[1])) == {(0, 1), (1, 1), (2, 1)}
    assert strength[1] == pytest.approx(0.6)


def test_the_papers_threshold_is_the_mean_of_the_values_below_a_hundredth():
    assert paper_threshold(np.array([[[0.002, 0.006, 0.5, 0.01]]])).item() == pytest.approx(0.004)


@pytest.mark.parametrize("blur", [0, 1, 2])
def test_on_any_map_a_contour_never_crosses_itself_nor_depends_on_its_batch(blur):
    maps = gaussian_filter(np.random.default_rng(blur).random((30, 24, 31)), blur, axes=(1, 2))
    lines, _ = trace_edges(maps, 0.5)
    assert np.isfinite(lines).all() and not crossings(lines, lines).any()
    alone = trace_edges(maps[7:8], 0.5)[0][0]
    np.testing.assert_array_equal(lines[7, : len(alone)], alone[: lines.shape[1]])
