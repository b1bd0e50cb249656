import gdcm
import imagecodecs
import numpy as np
import pydicom
import pytest
from support import PATIENT, write_dicom, write_dicom_folder

from vtbundle import VtbundleError, read_series
from vtbundle.io.dicom import read_dicom
from vtbundle.io.discovery import find_scans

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


@pytest.mark.parametrize("counters", [["InstanceNumber"], ["TemporalPositionIdentifier"]])
@pytest.mark.parametrize("drift", [0, 3])
def test_a_trigger_that_starts_again_does_not_set_the_order(tmp_path, frames, counters, drift):
    def tags(i):
        return dict.fromkeys(counters, i + 1) | {"TriggerTime": 65 * (i % 4) + drift * (i // 4)}

    clip = np.concatenate([frames, frames // 2, frames // 3])
    series = read_series(write_dicom_folder(tmp_path, clip, tags))
    assert np.array_equal(series.frames, clip) and series.time_s is None


def test_two_counts_that_agree_outweigh_a_clock(tmp_path, frames):
    def tags(i):
        counts = {"InstanceNumber": i + 1, "TemporalPositionIdentifier": i + 1}
        return counts | {"TriggerTime": [300, 20, 310, 5][i]}

    assert np.array_equal(read_series(write_dicom_folder(tmp_path, frames, tags)).frames, frames)


def test_a_series_for_each_frame_is_a_clip_if_asked(tmp_path, frames):
    write_dicom_folder(
        tmp_path, frames, lambda i: {"SeriesInstanceUID": f"1.{i}", "TriggerTime": 50 * i}
    )
    assert len(find_scans([tmp_path])) == 4
    assert np.array_equal(read_series(tmp_path, sequence=True).frames, frames)


@pytest.mark.parametrize("tag", ["PatientID", "PatientName"])
@pytest.mark.parametrize("sequence", [False, True])
def test_two_patients_are_never_one_clip(tmp_path, frames, tag, sequence):
    def tags(i):
        return {tag: "AB"[i // 2], "SeriesInstanceUID": f"1.{i * sequence}"}

    write_dicom_folder(tmp_path, frames, tags, StudyInstanceUID="1.2")
    assert [len(scan.files) for scan in find_scans([tmp_path], sequence=sequence)] == [2, 2]
    with pytest.raises(VtbundleError, match="several patients"):
        read_dicom(list(tmp_path.iterdir()), "The series")


def test_an_image_type_of_one_value(tmp_path, frames):
    assert len(read_series(write_dicom_folder(tmp_path, frames, ImageType="DERIVED"))) == 4


def test_lossy_jpeg_of_twelve_bits(tmp_path, frames):
    deep = frames.astype(np.uint16) * 16
    dataset = pydicom.dcmread(write_dicom(tmp_path / "s.dcm", deep, BitsStored=12, HighBit=11))
    packed = [bytes(imagecodecs.jpeg8_encode(frame, 100, bitspersample=12)) for frame in deep]
    dataset.PixelData = pydicom.encaps.encapsulate(packed)
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGExtended12Bit
    dataset.save_as(tmp_path / "s.dcm")
    np.testing.assert_allclose(read_series(tmp_path / "s.dcm").frames, deep, atol=4)


def palette(values):
    return {"PhotometricInterpretation": "PALETTE COLOR"} | {
        f"{colour}PaletteColorLookupTable{part}": value
        for colour in ("Red", "Green", "Blue")
        for part, value in (("Descriptor", [256, 0, 16]), ("Data", values.astype("<u2").tobytes()))
    }


@pytest.mark.parametrize(
    "tags",
    [
        {"PhotometricInterpretation": "MONOCHROME1"},
        {"PhotometricInterpretation": "MONOCHROME1", "PixelRepresentation": 1},
        {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "INVERSE"},
        {"PresentationLUTShape": "INVERSE"},
        palette(255 - np.arange(256)),
    ],
)
def test_brightness_is_what_a_viewer_shows(tmp_path, frames, tags):
    series = read_series(write_dicom(tmp_path / "s.dcm", 255 - frames, **tags))
    assert np.array_equal(series.frames, frames)
