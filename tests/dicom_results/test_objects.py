import shutil
import subprocess
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pydicom
import pytest
from PIL import Image
from support import STUDY, write_dicom, write_dicom_folder

import vtbundle
from vtbundle.io.discovery import find_scans

NAMES = {
    "ISO_IR 100": "Müller^Jürgen",
    "ISO_IR 144": "Иванов^Пётр",
    "ISO_IR 192": "王^小东",
    "\\ISO 2022 IR 87": "Yamada^Tarou=山田^太郎=やまだ^たろう",
}


def results(folder, scan, tracing):
    vtbundle.write_results(vtbundle.read_series(scan), tracing, folder, dicom=True)
    return {path.stem: pydicom.dcmread(path) for path in folder.glob("*.dcm")}


@pytest.fixture(scope="module", params=["files", "multi-frame"])
def written(request, tmp_path_factory, clip):
    """Results, and the frame that each (instance, frame number) of the source shows."""
    folder, frames = tmp_path_factory.mktemp("dicom"), clip[0].frames
    tracing = replace(clip[1].only(range(11)), doubtful=np.arange(12) == 2)
    if request.param == "files":
        scan = write_dicom_folder(folder / "in", frames, **STUDY)
        order = {(pydicom.dcmread(scan / f"IM{12 - i}").SOPInstanceUID, None): i for i in range(12)}
    else:
        tags = {"SOPClassUID": pydicom.uid.EnhancedMRImageStorage, "SOPInstanceUID": "1.9"}
        scan = write_dicom(folder / "in.dcm", frames, FrameTime=40, **STUDY, **tags)
        order = {("1.9", i + 1): i for i in range(12)}
    return folder / "out", results(folder / "out", scan, tracing), order, tracing


def frame_of(reference, order):
    return order[reference.ReferencedSOPInstanceUID, reference.get("ReferencedFrameNumber")]


def test_the_presentation_state_has_every_point_on_its_frame(written):
    _, objects, order, tracing = written
    seen, notes = [], []
    for layer in objects["presentation_state_1"].GraphicAnnotationSequence:
        frames = [frame_of(image, order) for image in layer.get("ReferencedImageSequence", [])]
        if layer.GraphicLayer == "NOTES":
            notes.append((frames, layer.TextObjectSequence[0].UnformattedTextValue[:12]))
            continue
        parts = tracing.contours if layer.GraphicLayer == "CONTOURS" else tracing.landmarks
        for graphic, points in zip(layer.GraphicObjectSequence, parts.values(), strict=True):
            np.testing.assert_allclose(graphic.GraphicData, points[frames].ravel() + 0.5, atol=1e-4)
        seen += frames
    assert seen == np.repeat(range(11), 2).tolist()
    assert notes == [([], "For research"), ([2], "Doubtful: no")]


def test_the_report_reads_back_as_tid_1500(written):
    from highdicom.sr import srread

    folder, _, order, tracing = written
    content = srread(folder / "report_1.dcm").content
    regions = content.get_planar_roi_measurement_groups()
    assert len(regions) >= 2 * 33
    for region in regions:
        frame = frame_of(region.roi.ContentSequence[0].ReferencedSOPSequence[0], order)
        points = (tracing.contours | tracing.landmarks)[region.finding_type.value][frame]
        np.testing.assert_allclose(region.roi.value, points.reshape(-1, 2) + 0.5, atol=1e-4)
        assert frame != 2
    (summary,) = content.get_image_measurement_groups()
    jaw = [m.value for m in summary.get_measurements() if m.name.value == "jaw_opening"]
    opening = 2 * np.delete(
        np.hypot(*(tracing.landmarks["LT"] - tracing.landmarks["UT"]).T), [2, 11]
    )
    assert jaw == pytest.approx([opening.min(), opening.mean(), opening.max()], abs=0.001)


def test_every_object_is_in_the_study_names_itself_and_is_not_traced_again(written, tmp_path):
    folder, objects, order, _ = written
    for dataset in objects.values():
        assert dataset.StudyInstanceUID == STUDY["StudyInstanceUID"]
        assert (dataset.Manufacturer, dataset.SoftwareVersions) == (
            "vtbundle",
            vtbundle.__version__,
        )
        assert "research use only" in dataset.SeriesDescription
    frame = frame_of(objects["capture_1"].SourceImageSequence[0], order)
    assert objects["capture_1"].ImageComments.startswith(f"frame {frame},")
    assert objects["cine_1"].pixel_array.shape == (12, 448, 448, 3)
    assert not any(scan.files for scan in find_scans([folder]))
    for path in folder.rglob("*.dcm"):  # As a PACS would export them.
        shutil.copy(path, tmp_path)
    assert {scan.unwanted for scan in find_scans([tmp_path])} == {"holds results of vtbundle"}


@pytest.mark.parametrize("character_set", NAMES)
def test_a_name_survives(tmp_path, clip, character_set):
    tags = {"SpecificCharacterSet": character_set, "PatientName": NAMES[character_set]}
    scan = write_dicom(tmp_path / "a.dcm", clip[0].frames[0], **STUDY, **tags)
    objects = results(tmp_path / "out", scan, clip[1].of_frame(0))
    assert {str(dataset.PatientName) for dataset in objects.values()} == {NAMES[character_set]}


def test_uids_change_only_with_the_result(tmp_path, clip):
    scan = write_dicom(tmp_path / "a.dcm", clip[0].frames[0], **STUDY)
    first, again, other = (
        {d.SOPInstanceUID for d in results(tmp_path / "out", scan, clip[1].of_frame(i)).values()}
        for i in (0, 0, 1)
    )
    assert first == again and len(first) == 3 and not first & other


@pytest.mark.parametrize("offset", ["+1300", "-0930"])
def test_times_are_in_the_zone_that_is_copied(tmp_path, clip, offset):
    scan = write_dicom(tmp_path / "a.dcm", clip[0].frames[0], TimezoneOffsetFromUTC=offset, **STUDY)
    before = datetime.now(UTC).replace(microsecond=0)
    for dataset in results(tmp_path / "out", scan, clip[1].of_frame(0)).values():
        assert dataset.TimezoneOffsetFromUTC == offset
        for kind in ("InstanceCreation", "Series", "Content", "PresentationCreation"):
            if date := dataset.get(f"{kind}Date"):
                text = date + dataset.get(f"{kind}Time") + offset
                assert before <= datetime.strptime(text, "%Y%m%d%H%M%S%z") <= datetime.now(UTC)


def test_burnt_in_text_and_loss_carry_over(tmp_path, clip, written):
    marks = {"BurnedInAnnotation": "YES", "LossyImageCompression": "01"}
    marks |= {"LossyImageCompressionMethod": "ISO_15444_1", "LossyImageCompressionRatio": 8}
    scan = write_dicom_folder(tmp_path / "in", clip[0].frames, **STUDY, **marks)
    objects = results(tmp_path / "out", scan, clip[1])
    capture, cine = objects["capture_1"], objects["cine_1"]
    assert {keyword: capture.get(keyword) for keyword in marks} == marks
    assert (cine.BurnedInAnnotation, cine.LossyImageCompression) == ("YES", "01")
    assert cine.LossyImageCompressionMethod == ["ISO_15444_1", "ISO_10918_1"]
    assert cine.LossyImageCompressionRatio[0] == 8 and len(cine.LossyImageCompressionRatio) == 2
    clean = written[1]["capture_1"]
    assert clean.BurnedInAnnotation == "NO" and "LossyImageCompression" not in clean


def test_a_video_has_no_dicom_results(tmp_path, clip):
    with pytest.raises(vtbundle.VtbundleError, match="no DICOM series"):
        vtbundle.write_results(*clip, tmp_path / "out", dicom=True)
    assert not (tmp_path / "out").exists()


def tool(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"{name} is not on the PATH")
    return subprocess.run([name, *arguments], capture_output=True, text=True)


@pytest.mark.external
def test_dciodvfy_finds_no_error(written):
    for path in written[0].glob("*.dcm"):
        checked = tool("dciodvfy", path)
        assert [line for line in checked.stderr.splitlines() if line.startswith("Error")] == []
        assert checked.returncode == 0


@pytest.mark.external
@pytest.mark.parametrize("inverted", [False, True])
def test_dcmtk_shows_the_image_bright_on_dark_with_all_graphics(tmp_path, clip, inverted):
    pixels, tags = clip[0].frames[0], {"RescaleSlope": 2, "RescaleIntercept": -100}
    if inverted:
        pixels, tags = 300 - pixels.astype(int), {"PhotometricInterpretation": "MONOCHROME1"}
    scan = write_dicom(tmp_path / "a.dcm", pixels, **STUDY, **tags)
    results(tmp_path / "out", scan, clip[1].of_frame(0))
    state = tmp_path / "out/presentation_state_1.dcm"
    shown = tool("dcmp2pgm", "-v", "-p", state, scan, tmp_path / "a.pgm")
    picture = np.asarray(Image.open(tmp_path / "a.pgm"))
    assert (
        np.abs(picture - clip[0].frames[0] / np.percentile(clip[0].frames[0], 99.7) * 255).mean()
        < 8
    )
    assert shown.stderr.count("type=polyline") == 12 and shown.stderr.count("type=point") == 21
