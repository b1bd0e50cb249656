import nibabel
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from support import write_dicom_folder, write_nifti

from vtbundle import VtbundleError, load_tracing, read_series
from vtbundle.cli.main import main

SAGITTAL = [0, 1, 0, 0, 0, -1]


@pytest.fixture(scope="module")
def head(clip):
    """41 sagittal slices. Number 17 is the midline, and the anatomy fades towards both ears."""
    midline = clip[0].frames[0].astype(float)
    other = gaussian_filter(np.random.default_rng(0).random((24, *midline.shape)), 2)
    other = np.clip((other - 0.5) * 4000 + 100, 0, 255)
    side = np.abs(np.arange(41) - 17)
    share = np.minimum(side / 5, 1)[:, None, None]
    ears = np.clip((23 - side) / 10, 0.1, 1)[:, None, None]
    return (ears * ((1 - share) * midline + share * other[side])).astype(np.uint8)


def scanner_nifti(path, array, left_right):
    """Write a file whose header says which axis runs from left to right."""
    affine = np.eye(4)
    affine[:3, :3] = 2 * np.roll(np.eye(3), left_right, axis=1)
    image = nibabel.Nifti1Image(array, affine)
    image.set_qform(affine, "scanner")
    nibabel.save(image, path)
    return path


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("header", [False, True])
def test_the_mirror_plane_is_found_along_any_axis(tmp_path, head, axis, header):
    array, path = np.moveaxis(head.transpose(0, 2, 1), 0, axis), tmp_path / "s.nii"
    scanner_nifti(path, array[..., None], axis) if header else write_nifti(path, array[..., None])
    series = read_series(path)
    assert series.slice == (17, 41, axis) and np.array_equal(series.frames, head[17:18])


def test_a_three_axis_file_is_a_volume_only_if_it_runs_out_of_the_head(tmp_path, head, clip):
    assert read_series(write_nifti(tmp_path / "v.nii", head.T)).slice == (17, 41, 2)
    for array in (clip[0].frames.T, clip[0].frames.T[..., None]):
        assert len(read_series(scanner_nifti(tmp_path / "clip.nii", array, 2))) == 12


def test_what_may_be_slices_or_a_moving_head_is_refused_with_a_remedy(tmp_path, head, clip):
    moving = clip[0].frames.copy()
    moving[6:] = np.roll(moving[6:], 4, 1)
    for array in (head[14:20].T, moving.T, clip[0].frames):
        with pytest.raises(VtbundleError, match="slices or frames.*x-y-z-1"):
            read_series(scanner_nifti(tmp_path / "s.nii", array, 2))
    as_told = scanner_nifti(tmp_path / "s.nii", head[14:20].T[..., None], 2)
    assert read_series(as_told).slice == (3, 6, 2)


def test_slices_over_time_give_the_middle_ones_clip(tmp_path, head):
    array = np.stack([head[15:20].T, head[15:20].T // 2], -1)
    series = read_series(write_nifti(tmp_path / "s.nii", array, (2, 3, 5, 0.1)))
    assert np.array_equal(series.frames, [head[17], head[17] // 2])
    assert series.spacing_mm == (2, 3) and series.time_s == pytest.approx([0, 0.1])


def dicom_stack(folder, slices, plane=SAGITTAL, times=1):
    """Slices from the patient's left to the right, again for each time."""

    def tags(i):
        time, number = divmod(i, len(slices))
        place = {"ImagePositionPatient": [-4 * number, 0, 0], "ImageOrientationPatient": plane}
        return place | {"AcquisitionTime": f"12000{time}"}

    return write_dicom_folder(folder, np.concatenate([slices + t for t in range(times)]), tags)


def test_a_dicom_stack_over_time(tmp_path, head):
    series = read_series(dicom_stack(tmp_path, head[13:20] // 2, times=2))
    assert series.slice == (2, 7, None) and series.time_s.tolist() == [0, 1]
    assert np.array_equal(series.frames, [head[17] // 2, head[17] // 2 + 1])


@pytest.mark.parametrize(
    ("chosen", "plane", "message"),
    [
        (slice(14, 21), [1, 0, 0, 0, 1, 0], "axial"),
        (slice(16, 18), SAGITTAL, "2 slices, and none is the mirror plane"),
        (slice(24, 40), SAGITTAL, "16 slices, and none is the mirror plane"),
    ],
)
def test_a_stack_without_a_midline_is_refused(tmp_path, head, chosen, plane, message):
    with pytest.raises(VtbundleError, match=message):
        read_series(dicom_stack(tmp_path, head[chosen], plane))


def test_every_output_says_which_slice_was_traced(tmp_path, head, capsys):
    assert main(["trace", str(write_nifti(tmp_path / "v.nii", head.T)), "-o", str(tmp_path)]) == 0
    words = "slice 17 of 0 to 40, along axis 2"
    assert words in capsys.readouterr().err and words in (tmp_path / "v/report.html").read_text()
    recorded = load_tracing(tmp_path / "v/tracing.npz").provenance["slice"]
    assert recorded == {"number": 17, "of": 41, "axis": 2}
