import numpy as np
import pytest
from support import write_nifti

from vtbundle import read_series


@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_x_is_the_first_axis_of_a_single_slice(tmp_path, frames, axis):
    array = frames[0].T if axis is None else np.expand_dims(frames[0].T, axis)
    zooms = [2, 3] if axis is None else np.insert([2, 3], axis, 8).tolist()
    series = read_series(write_nifti(tmp_path / "s.nii", array, zooms))
    assert np.array_equal(series.frames, frames[:1])
    assert series.spacing_mm == (2, 3)


def test_a_default_header_gives_neither_size_nor_rate(tmp_path, frames):
    series = read_series(write_nifti(tmp_path / "s.nii", frames.T[:, :, None]))
    assert series.spacing_mm is None and series.time_s is None


def test_units(tmp_path, frames):
    path = write_nifti(
        tmp_path / "s.nii", frames.T[:, :, None], (0.002, 0.003, 1, 50), ("meter", "msec")
    )
    series = read_series(path)
    assert series.spacing_mm == pytest.approx((2, 3))
    assert series.time_s == pytest.approx([0, 0.05, 0.1, 0.15])


def test_a_size_of_zero_and_a_step_of_one_second_are_unknown(tmp_path, frames):
    path = write_nifti(tmp_path / "s.nii", frames.T[:, :, None], (2, 2, 1, 1))
    content = bytearray(path.read_bytes())
    content[80:88] = bytes(8)  # pixdim[1:3]
    path.write_bytes(content)
    series = read_series(path)
    assert series.spacing_mm is None and series.time_s is None
