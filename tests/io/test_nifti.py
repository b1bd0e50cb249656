import nibabel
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


@pytest.mark.parametrize("period", [0.0026, 0.006004])
def test_a_repetition_time_is_no_frame_period(tmp_path, frames, caplog, period):
    path = write_nifti(tmp_path / "s.nii", frames.T[:, :, None], (2, 2, 8, period))
    assert read_series(path, fps=20).time_s[1] == 0.05 and not caplog.text
    assert read_series(path).time_s is None and "--fps" in caplog.text


@pytest.mark.parametrize(
    ("q_code", "s_code", "skew", "place"),
    [
        (0, 0, 0, [10, 17.5, 0]),
        (1, 0, 0, [-5, -50, 52.5]),
        (1, 2, 0, [-5, -50, 52.5]),
        (1, 1, 0, [-12, -58, 61.5]),
        (1, 1, 0.5, [-5, -50, 52.5]),
        (0, 2, 0, [-12, -58, 61.5]),
    ],
)
def test_a_pixel_lies_where_itk_puts_it(tmp_path, frames, q_code, s_code, skew, place):
    qform = np.array([[0, 0, 3, 5], [-2, 0, 0, 60], [0, -2.5, 0, 70], [0, 0, 0, 1.0]])
    sform = np.array([[0, 0, 3, 12], [-2, skew, 0, 68], [0, -2.5, 0, 79], [0, 0, 0, 1.0]])
    image = nibabel.Nifti1Image(frames[:1].T, None)
    image.set_qform(qform, q_code)
    image.set_sform(sform, s_code)
    nibabel.save(image, tmp_path / "s.nii")
    placed = read_series(tmp_path / "s.nii").to_patient
    assert placed @ [5, 7, 0, 1] == pytest.approx(place, abs=1e-4)
