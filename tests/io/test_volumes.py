import nibabel
import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial.transform import Rotation
from support import ROOT, write_dicom_folder, write_nifti

from vtbundle import VtbundleError, load_tracing, read_series
from vtbundle.cli.main import main

SAGITTAL = [0, 1, 0, 0, 0, -1]


@pytest.fixture(scope="module")
def turned():
    """21 slices of a head that is turned, so that its midline runs from slice 9 to slice 11."""
    midline = read_series(ROOT / "tests/stored/runs/scan.nii.gz").frames[0].astype(float)
    detail = gaussian_filter(
        np.random.default_rng(0).normal(size=(14, *midline.shape)), (0.7, 1.2, 1.2)
    )
    across, rows, columns = np.indices((21, *midline.shape), float)
    side = np.abs(across - 9 - 2 * columns / columns.max())
    detail = map_coordinates(detail / detail.std(), [side, rows, columns], order=1)
    tissue = midline > np.quantile(midline, 0.45)
    return (tissue * np.sqrt(midline) * np.exp(0.5 * detail)).astype(np.float32)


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


@pytest.mark.parametrize(("first", "count"), [(6, 9), (4, 9), (8, 9), (7, 7), (2, 15), (0, 21)])
@pytest.mark.parametrize("axis", range(3))
def test_a_slab_gives_its_midline_with_or_without_a_header(tmp_path, turned, first, count, axis):
    slab, path = (
        np.moveaxis(turned[first : first + count].transpose(0, 2, 1), 0, axis),
        tmp_path / "s.nii",
    )
    for write in (lambda: scanner_nifti(path, slab, axis), lambda: write_nifti(path, slab)):
        series = read_series(write())
        assert series.slice[1:] == (count, axis) and abs(first + series.slice.number - 10) <= 1
        assert np.array_equal(series.frames[0], turned[first + series.slice.number])


def test_a_slab_without_any_header_gives_its_midline(tmp_path, turned):
    np.save(tmp_path / "s.npy", np.moveaxis(turned[6:15], 0, 2))
    tifffile.imwrite(tmp_path / "s.tif", turned[6:15])
    for name, axis in (("s.npy", 2), ("s.tif", 0)):
        series = read_series(tmp_path / name)
        assert series.slice == (4, 9, axis) and np.array_equal(series.frames[0], turned[10])


def test_a_noisy_clip_and_a_nodding_head_are_clips(tmp_path, clip):
    frames = clip[0].frames.astype(np.float32)
    noisy = frames + np.random.default_rng(0).normal(0, frames.std() / 3, frames.shape)
    nodding = np.stack([np.roll(frame, i // 3, 0) for i, frame in enumerate(frames)])
    for array in (noisy, nodding):
        assert len(read_series(scanner_nifti(tmp_path / "s.nii", array.T, 2))) == 12
        assert len(read_series(write_nifti(tmp_path / "s.nii", array.T))) == 12


@pytest.mark.parametrize("repeats", [1, 4])
def test_time_along_the_first_axis_is_named(tmp_path, clip, repeats):
    frames = np.tile(clip[0].frames, (repeats, 1, 1))
    with pytest.raises(VtbundleError, match="time along its first axis.*x-y-1-t"):
        read_series(write_nifti(tmp_path / "s.nii", frames))


def placed_nifti(path, array, degrees=0.0, origin=(-80, -90, 30)):
    """Write axial slices that are tipped about the left-right axis."""
    turn = Rotation.from_euler("x", degrees, degrees=True).as_matrix()
    nibabel.save(nibabel.Nifti1Image(array, nibabel.affines.from_matvec(2 * turn, origin)), path)
    return path


@pytest.mark.parametrize(("degrees", "plane"), [(9, "axial"), (0, "axial"), (80, "coronal")])
def test_other_planes_are_refused_unless_they_hold_the_whole_midline(
    tmp_path, head, degrees, plane
):
    volume, path = head.transpose(0, 2, 1), tmp_path / "s.nii"
    assert read_series(placed_nifti(path, volume, degrees)).slice == (17, 41, 0)
    for part in (volume[:35, :, 50], volume[:35, :, 50:51], volume[:, :, 40:64]):
        with pytest.raises(VtbundleError, match=f"holds {plane} slices by its header"):
            read_series(placed_nifti(path, part, degrees))


def test_a_placeholder_affine_refuses_no_clip(tmp_path, clip):
    for origin in ((0, 0, 0), (-80, -90, 30)):
        path = placed_nifti(tmp_path / "s.nii", clip[0].frames.T, origin=origin)
        assert len(read_series(path)) == 12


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
