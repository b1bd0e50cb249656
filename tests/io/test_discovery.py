import numpy as np
import support

from vtbundle.io.discovery import find_scans
from vtbundle.io.search_notes import search_notes


def outputs(*inputs, **options):
    scans = find_scans(inputs, **options)
    return {scan.output.as_posix(): len(scan.files) for scan in scans if not scan.unwanted}


def test_a_folder_is_searched_and_its_strays_skipped(tmp_path, frames):
    support.write_images(tmp_path / "people", frames[:2])
    support.write_dicom_folder(tmp_path / "visit", frames)
    support.write_nifti(tmp_path / "a.b.nii.gz", frames.T)
    np.save(tmp_path / "points.npy", np.zeros((40, 180, 2)))
    support.write_h5(tmp_path / "x_raw.h5", "dataset/data", np.zeros(5))
    report = {"SOPClassUID": "1.2.840.10008.5.1.4.1.1.88.11", "Rows": None, "PixelData": None}
    support.write_dicom(tmp_path / "visit/report.dcm", frames[0], **report)
    for name in ("notes.txt", "a.mat", "a.zip", "a.tracing.npz", "._a.png", "README"):
        (tmp_path / name).write_text("x")
    (tmp_path / "people/loop").symlink_to(tmp_path)
    rest = {"a.b": 1, "visit": 4}
    assert outputs(tmp_path) == rest | {"people/frame8": 1, "people/frame9": 1}
    assert outputs(tmp_path, sequence=True) == rest | {"people": 2}


def test_dicom_is_grouped_by_series(tmp_path, frames):
    folder = support.write_dicom_folder(tmp_path / "visit", frames)
    other = support.write_dicom(folder / "other.dcm", frames, SeriesInstanceUID="4.5")
    assert outputs(folder) == {"visit": 4, "visit-2": 1}
    assert outputs(*folder.glob("IM*")) == {"visit": 4}
    assert outputs(other) == {"other": 1}


def test_names_that_would_collide_get_a_suffix():
    names = ["a/scan.png", "b/Scan.png", "a/scan.avi", "a/scan-2.png", "a/scan.png"]
    assert sorted(outputs(*names)) == ["Scan-4", "scan", "scan-2", "scan-3"]


def test_a_folder_without_scans_is_listed_so_that_it_fails(tmp_path):
    assert outputs(tmp_path) == {tmp_path.name: 0}


def test_label_maps_are_skipped_but_scans_with_such_names_are_not(tmp_path, frames):
    support.write_images(tmp_path / "masks", frames[:1] // 128)
    support.write_nifti(tmp_path / "a_seg.nii.gz", frames.T // 64)
    support.write_nifti(tmp_path / "segment2.nii.gz", frames.T)
    assert outputs(tmp_path) == {"segment2": 1}


def test_odd_names_stop_nothing_and_stay_inside_the_output():
    assert outputs("x" * 300 + ".png", "...png") == {"x" * 300: 1, "png": 1}


def test_a_search_counts_what_it_passed_over_and_hints_at_a_sequence(tmp_path, frames):
    support.write_images(tmp_path, [*frames, frames[0]])
    for name in ("a.txt", "b.TXT", "c.nrrd", "README", ".hidden"):
        (tmp_path / name).write_text("x")
    count, hint = search_notes([tmp_path], find_scans([tmp_path]))
    assert "passed over 4 files" in count and "2 .txt" in count and "1 .nrrd" in count
    assert "5 files" in hint and "--sequence" in hint
    assert list(search_notes([tmp_path], find_scans([tmp_path], sequence=True))) == [count]
