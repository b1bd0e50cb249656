import gdcm
import numpy as np
import pytest
from support import PATIENT, write_dicom, write_dicom_folder

from vtbundle import VtbundleError, read_series

MIDNIGHT = ["235959.90", "235959.95", "000000.00", "000000.05"]
DATES = ["20200101", "20200101", "20200102", "20200102"]


@pytest.mark.parametrize(
    "tags",
    [
        lambda i: {"AcquisitionTime": MIDNIGHT[i], "AcquisitionDate": DATES[i]},
        lambda i: {"AcquisitionTime": MIDNIGHT[i]},
        lambda i: {"AcquisitionDateTime": DATES[i] + MIDNIGHT[i]},
        lambda i: {"AcquisitionTime": "120000", "TriggerTime": 20 + 50 * i},
        lambda i: {"TemporalPositionIdentifier": i + 1, "TemporalResolution": 50},
    ],
)
def test_frames_are_ordered_by_whichever_clock_runs(tmp_path, frames, tags):
    series = read_series(write_dicom_folder(tmp_path, frames, tags))
    assert np.array_equal(series.frames, frames)
    assert series.time_s == pytest.approx([0, 0.05, 0.1, 0.15])


@pytest.mark.parametrize(
    "tags",
    [
        lambda i: {"TemporalPositionIdentifier": i + 1},
        lambda i: {"InstanceNumber": i, "RepetitionTime": 2.5, "AcquisitionTime": f"12000{i // 2}"},
    ],
)
def test_without_a_fine_clock_the_order_is_kept_and_the_rate_unknown(tmp_path, frames, tags):
    series = read_series(write_dicom_folder(tmp_path, frames, tags))
    assert np.array_equal(series.frames, frames)
    assert series.time_s is None and series.spacing_mm is None


@pytest.mark.parametrize(
    "syntax", ["JPEGLosslessProcess14_1", "JPEGLSLossless", "JPEG2000Lossless"]
)
def test_compressed(tmp_path, frames, syntax):
    reader, change, writer = (
        gdcm.ImageReader(),
        gdcm.ImageChangeTransferSyntax(),
        gdcm.ImageWriter(),
    )
    pixels = np.kron(frames[0], np.ones((4, 4), np.uint16))
    reader.SetFileName(str(write_dicom(tmp_path / "plain.dcm", pixels)))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(tmp_path / "packed.dcm"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    assert np.array_equal(read_series(tmp_path / "packed.dcm").frames[0], pixels)


def test_rescale_and_monochrome1(tmp_path, frames):
    tags = {"RescaleSlope": 2, "RescaleIntercept": -510, "PhotometricInterpretation": "MONOCHROME1"}
    series = read_series(write_dicom(tmp_path / "s.dcm", 255 - frames[0], **tags))
    assert np.array_equal(series.frames[0], 2.0 * frames[0])


def test_repeated_files_and_phase_images_are_left_out(tmp_path, frames):
    write_dicom_folder(tmp_path, frames)
    (tmp_path / "copy").write_bytes((tmp_path / "IM1").read_bytes())
    write_dicom(
        tmp_path / "phase", frames[0].T.reshape(20, 28), ImageType=["ORIGINAL", "PRIMARY", "P"]
    )
    assert np.array_equal(read_series(tmp_path).frames, frames)


def test_slices_are_not_taken_for_time(tmp_path, frames):
    write_dicom_folder(tmp_path, frames, lambda i: {"ImagePositionPatient": [3 * i, 0, 0]})
    with pytest.raises(VtbundleError, match="several slices"):
        read_series(tmp_path)


@pytest.mark.parametrize("kept", [0, 100, 140, 300, 400, 450, 1000])
def test_one_cut_file_fails_its_series_and_names_no_patient(tmp_path, frames, kept):
    cut = (write_dicom_folder(tmp_path, frames) / "IM2").rename(tmp_path / "IM2.dcm")
    cut.write_bytes(cut.read_bytes()[:kept])
    with pytest.raises(VtbundleError, match="IM2.dcm is (cut off|empty)") as caught:
        read_series(tmp_path)
    assert PATIENT not in str(caught.value)


def test_a_clock_that_starts_again_does_not_set_the_order(tmp_path, frames):
    def tags(i):
        return {"AcquisitionTime": f"12000{i // 2}", "TriggerTime": [0, 500, 100, 600][i]}

    series = read_series(write_dicom_folder(tmp_path, frames, tags))
    assert np.array_equal(series.frames, frames) and series.time_s is None


def test_echoes_are_not_taken_for_time(tmp_path, frames):
    with pytest.raises(VtbundleError, match="several echoes"):
        read_series(write_dicom_folder(tmp_path, frames, lambda i: {"EchoTime": 1 + i % 2}))


def test_an_empty_frame_file_fails_its_series_and_an_empty_stray_does_not(tmp_path, frames):
    (write_dicom_folder(tmp_path, frames) / "LOCKFILE").touch()
    assert len(read_series(tmp_path)) == 4
    (tmp_path / "IM3").write_bytes(b"")
    with pytest.raises(VtbundleError, match="IM3 is empty"):
        read_series(tmp_path)
