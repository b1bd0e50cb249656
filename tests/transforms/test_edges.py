import numpy as np
import pytest
import torch

from vtbundle.anatomy import CONTOUR_INDEX, CONTOUR_POINTS, LANDMARK_INDEX
from vtbundle.contours.pose import MEAN_SHAPE
from vtbundle.contours.regions import AIRWAY, EDGES, TISSUE, UNKNOWN
from vtbundle.transforms import EdgeClassesd, TraceEdgesd
from vtbundle.transforms.heatmaps import to_cells


def classes_of(points):
    item = {"image": torch.zeros(1, 84, 84), "points": torch.tensor(points, dtype=torch.float32)}
    return EdgeClassesd()(item)["classes"]


def at(classes, point):
    x, y = to_cells(torch.tensor(point), 84).round().long()
    return classes[y, x].item()


def middle(name, dx=0.0, dy=0.0):
    return MEAN_SHAPE[CONTOUR_INDEX[name][CONTOUR_POINTS[name] // 2]] + (dx, dy)


def test_edges_lie_under_their_points_and_divide_tissue_from_airway():
    classes = classes_of(MEAN_SHAPE)
    assert classes.unique().tolist() == list(range(14))
    published = {"tongue": 2, "jaw": 5, "pharynx": 7, "palate": 8, "nose": 11, "upper_lip": 12}
    assert {name: at(classes, middle(name)) for name in published} == published
    inside = [middle("tongue", dy=0.2), middle("palate", dy=-0.1), middle("pharynx", dx=0.15)]
    outside = [middle("nose", dx=-0.1), middle("jaw", dy=0.1), middle("pharynx", dx=-0.05)]
    assert [at(classes, p) for p in inside + outside] == [TISSUE] * 3 + [AIRWAY] * 3


def test_what_is_not_labelled_teaches_nothing():
    points = MEAN_SHAPE.copy()
    points[CONTOUR_INDEX["pharynx"]] = np.nan
    classes = classes_of(points)
    assert 7 not in classes and at(classes, middle("pharynx", dx=0.05)) == UNKNOWN
    assert at(classes, middle("tongue", dy=0.2)) == TISSUE

    points[:] = np.nan
    points[LANDMARK_INDEX["VT"]] = MEAN_SHAPE[LANDMARK_INDEX["VT"]]
    assert (classes_of(points) == UNKNOWN).all()
    points[CONTOUR_INDEX["tongue"]] = MEAN_SHAPE[CONTOUR_INDEX["tongue"]]
    classes = classes_of(points)
    assert at(classes, middle("tongue")) == 2 and at(classes, middle("nose", dx=-0.1)) == UNKNOWN


@pytest.mark.parametrize("threshold", [0.1, None])
def test_tracing_the_drawn_classes_gives_back_each_contour_in_its_direction(threshold):
    points = MEAN_SHAPE.copy()
    points[CONTOUR_INDEX["pharynx"], 0] += 0.08  # A pixel has one class, so a contact cuts an edge.
    logits = 30.0 * torch.nn.functional.one_hot(classes_of(points), 14).permute(2, 0, 1)[None]
    logits[:, 1:-1] = logits[:, 1:-1].where(logits[:, 1:-1] > 0, -torch.inf)
    decoded = TraceEdgesd(threshold)({"pred": logits})
    assert decoded["confidence"].min() > 0.99
    # The epiglottis is under two pixels thick, and a walk cannot return beside itself.
    for name in set(EDGES) - {"epiglottis"}:
        found = decoded["points"][0, decoded["layout"].contours[name]].numpy()
        apart_px = 42 * np.linalg.norm(found - points[CONTOUR_INDEX[name]], axis=1)
        assert apart_px.mean() < 2, name
