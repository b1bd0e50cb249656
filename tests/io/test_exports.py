"""Exports as scanners and archives make them."""

import shutil
import zipfile

import numpy as np
import pytest
from support import PATIENT, SAGITTAL, write_dicom, write_dicom_folder

from vtbundle import VtbundleError, read_series
from vtbundle.cli.main import main
from vtbundle.io.discovery import find_scans

AXIAL = [1, 0, 0, 0, 1, 0]


def write_export(folder, frames):
    def series(number, pixels, **tags):
        own = {"StudyInstanceUID": "1.2", "SeriesInstanceUID": f"1.2.{number}"} | tags
        write_dicom_folder(folder / f"S{number}", pixels, SeriesNumber=number, **own)

    series(1, frames[:1], ImageOrientationPatient=SAGITTAL, SeriesDescription="AAHead_Scout")
    series(2, frames, ImageOrientationPatient=SAGITTAL)
    series(3, frames[:2], ImageOrientationPatient=AXIAL)
    series(4, frames[:2], ImageType=["ORIGINAL", "PRIMARY", "P"])
    series(5, frames[:1], SOPClassUID="1.2.840.10008.5.1.4.1.1.88.11", Rows=None, PixelData=None)
    directory = {"SOPClassUID": "1.2.840.10008.1.3.10", "Rows": None, "PixelData": None}
    write_dicom(folder.parent / "DICOMDIR", frames[0], SeriesInstanceUID=None, **directory)
    (folder.parent / "README.TXT").write_text("x")


@pytest.mark.parametrize("given", ["export", "export/DICOMDIR", "export.zip"])
def test_one_series_is_traced_and_the_rest_skipped_with_its_reason(tmp_path, clip, capsys, given):
    write_export(tmp_path / "export" / PATIENT, clip[0].frames[:3])
    shutil.make_archive(tmp_path / "export", "zip", tmp_path / "export")
    assert main(["trace", str(tmp_path / given), "-o", str(tmp_path / "out")]) == 0
    (result,) = (tmp_path / "out").rglob("tracing.npz")
    log = capsys.readouterr().err
    for reason in ("is a localiser", "holds axial slices", "phase images only", "holds a report"):
        assert reason in log
    if given.endswith("zip"):
        assert result == tmp_path / "out/export/series-2/tracing.npz" and PATIENT not in log


def test_an_export_with_nothing_to_trace_fails(tmp_path, frames, capsys):
    write_dicom_folder(tmp_path / "in", frames, ImageOrientationPatient=AXIAL)
    assert main(["trace", str(tmp_path / "in"), "-o", str(tmp_path / "out")]) == 1
    assert "no series that can be traced" in capsys.readouterr().err


def test_a_series_in_two_folders_is_one_and_a_copy_is_another(tmp_path, frames):
    write_dicom_folder(tmp_path / "a", frames, StudyInstanceUID="1.2")
    shutil.copytree(tmp_path / "a", tmp_path / "copy")
    (tmp_path / "b").mkdir()
    (tmp_path / "a/IM1").rename(tmp_path / "b/IM1")
    assert [len(scan.files) for scan in find_scans([tmp_path])] == [4, 4]


def test_the_sagittal_frames_of_a_clip_in_two_planes_are_taken(tmp_path, frames):
    def tags(i):
        return {"ImageOrientationPatient": AXIAL if i % 2 else SAGITTAL, "TriggerTime": 50 * i}

    many = np.concatenate([frames, frames + 1, frames + 2])
    assert np.array_equal(
        read_series(write_dicom_folder(tmp_path / "a", many, tags)).frames, many[::2]
    )
    with pytest.raises(VtbundleError, match="as a localiser does"):
        read_series(write_dicom_folder(tmp_path / "b", frames, tags))


@pytest.mark.parametrize(
    ("cosines", "back", "down"),
    [(SAGITTAL, (1, 0), (0, 1)), ([0, 0, 1, 0, -1, 0], (0, -1), (-1, 0))],
)
def test_the_header_says_how_the_head_lies(tmp_path, frames, cosines, back, down):
    series = read_series(write_dicom(tmp_path / "a", frames[0], ImageOrientationPatient=cosines))
    np.testing.assert_allclose(series.orientation.T, [back, down], atol=1e-9)


def test_a_damaged_archive_names_its_cause(tmp_path, frames):
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04")
    with pytest.raises(VtbundleError, match="cut.zip is no readable zip"):
        read_series(tmp_path / "cut.zip")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(f"{PATIENT}.dcm", write_dicom(tmp_path / "a", frames).read_bytes()[:-9])
    with pytest.raises(VtbundleError, match="a.zip, file 1 is cut off"):
        read_series(tmp_path / "a.zip")


@pytest.mark.parametrize("name", ["Speech survey cine", "rt_scout_vowels", "Localizer"])
def test_a_clip_is_no_localiser_whatever_it_is_called(tmp_path, frames, name):
    tags = {"ImageOrientationPatient": SAGITTAL, "SeriesDescription": name}
    write_dicom_folder(tmp_path / "a", frames, ImagePositionPatient=[0, 1, 2], **tags)
    write_dicom_folder(
        tmp_path / "b", frames, lambda i: {"ImagePositionPatient": [i, 1, 2]}, **tags
    )
    write_dicom(tmp_path / "c/cine.dcm", frames, **tags)
    assert [scan.unwanted for scan in find_scans([tmp_path])] == ["", "is a localiser", ""]
