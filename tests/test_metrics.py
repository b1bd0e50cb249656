import pytest
import torch
from ignite.engine import Engine

from vtbundle import VtbundleError
from vtbundle.anatomy import CONTOUR_INDEX, LANDMARK_INDEX, POINT_COUNT
from vtbundle.metrics import ContourError, LandmarkError


def measured(kind, measure, found, truth, **options):
    """Attach the metric to an engine whose view is 100 mm wide, in 50 pixels."""
    label = {"points": truth, "image": torch.zeros(1, 1, 50, 50)}
    engine = Engine(lambda _, points: {"pred": points, "label": label})
    kind(lambda out: {"points": out["pred"]}, measure, view_mm=100, **options).attach(engine, "m")
    return engine.run(found).metrics["m"]


@pytest.fixture
def wall():
    points = torch.full((1, POINT_COUNT, 2), torch.nan)
    points[0, CONTOUR_INDEX["pharynx"], 0] = 0.02
    points[0, CONTOUR_INDEX["pharynx"], 1] = torch.linspace(-0.5, 0.5, 20)
    return points


@pytest.mark.parametrize(
    ("measure", "value"), [("cityblock_px", 6), ("mean_mm", 12), ("hd95_mm", 12)]
)
def test_contours_with_one_batch_4_mm_off_and_one_missed(wall, measure, value):
    found = [wall + torch.tensor([0.08, 0]), wall * torch.nan]
    assert measured(ContourError, measure, found, wall) == pytest.approx(value, abs=0.01)


def test_landmarks_over_all_or_some(wall):
    found = wall.clone()
    found[0, LANDMARK_INDEX["PL"], 0] += 0.16
    assert measured(LandmarkError, "distance_mm", [found], wall) == pytest.approx(4)
    assert measured(LandmarkError, "rmse_mm", [found], wall) == pytest.approx(32**0.5)
    assert measured(LandmarkError, "beyond_5mm", [found], wall, names=["PL"]) == 1
    with pytest.raises(VtbundleError, match="no labels"):
        measured(LandmarkError, "rmse_mm", [found], wall, names=["TT"])
