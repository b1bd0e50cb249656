import pytest
import torch

from vtbundle.transforms import GaussianHeatmapd, HeatmapArgmaxd


def heatmaps(points, absent=False):
    batch = {"points": points, "absent": torch.full((len(points),), absent)}
    return GaussianHeatmapd(24, 0.7)(batch)["heatmaps"]


def test_x_runs_along_columns_and_cells_are_counted_from_their_centres():
    maps = heatmaps(torch.tensor([[[(2 * 17 + 1) / 24 - 1, (2 * 5 + 1) / 24 - 1]]]))[0, 0]
    assert divmod(int(maps.argmax()), 24) == (5, 17)
    assert float(maps.sum()) == pytest.approx(1)
    assert float(maps[5, 18] / maps[5, 17]) == pytest.approx(0.3604, abs=1e-4)  # exp(-0.5 / 0.49)


def test_points_come_back_to_a_hundredth_of_a_cell():
    points = 1.6 * torch.rand(4, 50, 2, generator=torch.Generator().manual_seed(0)) - 0.8
    decoded = HeatmapArgmaxd(0.7)({"pred": heatmaps(points).log()})
    assert (decoded["points"] - points).abs().max() * 12 < 0.01
    assert decoded["confidence"].min() > 0.99


def test_a_second_peak_lowers_the_confidence_but_moves_nothing():
    near, far = (heatmaps(torch.tensor([[at]])) for at in ([0.3, -0.2], [-0.6, 0.5]))
    decoded = HeatmapArgmaxd(0.7)({"pred": (0.7 * near + 0.3 * far).log()})
    assert decoded["points"][0, 0].tolist() == pytest.approx([0.3, -0.2], abs=1e-3)
    assert float(decoded["confidence"]) == pytest.approx(0.7, abs=0.01)


def test_missing_points_give_empty_maps_and_an_absent_head_flat_ones():
    missing = torch.full((1, 3, 2), torch.nan)
    assert heatmaps(missing).abs().sum() == 0
    assert torch.allclose(heatmaps(missing, absent=True), torch.tensor(1 / 576))
