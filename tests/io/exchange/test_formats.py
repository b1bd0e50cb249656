"""Each format: there and back, and against files written as the other program writes them."""

import json
from dataclasses import replace

import jsonschema
import nibabel
import numpy as np
import pytest
from PIL import Image
from roifile import ImagejRoi, roiwrite
from scipy.io import loadmat
from support import landmark_array, write_dicom

import vtbundle
from vtbundle import VtbundleError, export, read_tracing
from vtbundle.geometry import resample
from vtbundle.measures.measuring import measure


@pytest.fixture(scope="module")
def truth(clip):
    return clip[1].only([0, 3, 4, 11])


@pytest.mark.parametrize(
    "name", ["a.npz", "a_track.mat", "a.zip", "a.mrk.json", "a.csv", "contours.csv"]
)
def test_a_round_trip_keeps_every_point(tmp_path, truth, name):
    export(truth, tmp_path / name)
    back = read_tracing(tmp_path / name)
    assert not back.own_points and list(back.contours) == list(truth.contours)
    assert len(back.landmarks) == (0 if name in ("a_track.mat", "contours.csv") else 21)
    for key, points in (back.contours | back.landmarks).items():
        np.testing.assert_allclose(points, (truth.contours | truth.landmarks)[key], atol=0.001)


def test_a_track_file_has_uscs_layout(tmp_path):
    line = np.array([[[np.nan] * 2] * 2, [[1, 2], [30, 19]]])
    tracing = vtbundle.Tracing(frame_count=2, frame_shape=(20, 40), contours={"tongue": line})
    export(tracing, tmp_path / "a.mat")
    track = loadmat(tmp_path / "a.mat", simplify_cells=True)["trackdata"]
    segment = track["contours"]["segment"][0]
    assert track["frameNo"] == 2 and segment["i"].tolist() == [2, 2]
    assert segment["v"].tolist() == [[10.5, -9.5], [-18.5, 7.5]]
    assert read_tracing(tmp_path / "a.mat").frame_shape == (20, 40)


def test_artspeech_rois_keep_their_own_points(tmp_path, frames, caplog):
    points = np.array([[9.5, 3], [4, 5.25], [1, 1]])
    names = ["P1_F0952_soft-palate", "P1_F0952_Upper-Lip", "P1_F0952_c1"]
    roiwrite(tmp_path / "a.zip", [ImagejRoi.frompoints(points, name=name) for name in names])
    tracing = read_tracing(tmp_path / "a.zip")
    assert list(tracing.contours) == ["upper_lip", "velum"] and "c1" in caplog.text
    assert tracing.own_points and np.array_equal(tracing.contours["velum"][0], points - 0.5)
    with pytest.raises(VtbundleError, match="does not say which of the 4 frames"):
        read_tracing(tmp_path / "a.zip", scan=frames)
    assert read_tracing(tmp_path / "a.zip", scan=frames, shift_frames=2).traced.tolist()[2]


def test_markups_of_an_oblique_scan_lie_in_the_patient_in_lps_and_ras(tmp_path, frames):
    across, down = np.array([0.28, 0.96, 0]), np.array([0, 0, -1.0])
    tags = {"ImageOrientationPatient": [*across, *down], "ImagePositionPatient": [10, -90, 70]}
    scan = write_dicom(tmp_path / "scan.dcm", frames[0], PixelSpacing=[3, 2], **tags)
    tracing = vtbundle.Tracing(frame_count=1, frame_shape=(20, 28), landmarks={"TT": [[5, 7]]})
    export(tracing, tmp_path / "a.mrk.json", vtbundle.read_series(scan))
    (markup,) = json.loads((tmp_path / "a.mrk.json").read_text())["markups"]
    assert markup["coordinateSystem"] == "LPS"
    assert markup["controlPoints"][0]["position"] == pytest.approx([12.8, -80.4, 49])

    points = [{"label": "tt", "position": [-12.8, 80.4, 49]}]
    saved = {"markups": [{"type": "Fiducial", "coordinateSystem": "RAS", "controlPoints": points}]}
    (path := tmp_path / "b.mrk.json").write_text(json.dumps(saved))
    np.testing.assert_allclose(read_tracing(path, scan=scan).landmarks["TT"], [[5, 7]], atol=1e-4)
    with pytest.raises(VtbundleError, match="Give its scan"):
        read_tracing(path)
    path.write_text(path.read_text().replace("RAS", "LPS"))
    with pytest.raises(VtbundleError, match="outside the"):
        read_tracing(path, scan=scan)


def test_deeplabcuts_own_label_file(tmp_path):
    (path := tmp_path / "CollectedData_anna.csv").write_text(
        "scorer,,,anna,anna,anna,anna,anna,anna\n"
        "bodyparts,,,tongue2,tongue2,Tongue1,Tongue1,TT,TT\n"
        "coords,,,x,y,x,y,x,y\n"
        "labeled-data,clip 7,img012.png,3,4,1,2.5,,\n"
    )
    tracing = read_tracing(path)
    assert np.flatnonzero(tracing.traced).tolist() == [12]
    assert tracing.contours["tongue"][12].tolist() == [[1, 2.5], [3, 4]]


def test_flatnet_pairs(tmp_path, clip):
    points, path = landmark_array(clip[1].landmarks)[0], tmp_path / "landmarks/a.csv"
    for folder in ("landmarks", "pngs"):
        (tmp_path / folder).mkdir()
    Image.fromarray(clip[0].frames[0]).save(tmp_path / "pngs/a.png")
    np.savetxt(path, points, delimiter=",")
    tracing = read_tracing(path)
    assert tracing.frame_shape == clip[0].frame_shape
    np.testing.assert_allclose(landmark_array(tracing.landmarks)[0], points)
    np.savetxt(path, points[::-1], delimiter=",")
    with pytest.raises(VtbundleError, match="make no head"):
        read_tracing(path)
    assert list(read_tracing(path, landmarks=["VT", *"-" * 20]).landmarks) == ["VT"]


def test_a_label_map_lies_on_its_scan(tmp_path, clip):
    affine = np.array([[0, 0, 5, 3], [-2, 0, 0, 90], [0, -2, 0, 80], [0, 0, 0, 1.0]])
    nibabel.save(nibabel.Nifti1Image(clip[0].frames.T, affine), tmp_path / "scan.nii")
    export(clip[1], tmp_path / "a.nii.gz", vtbundle.read_series(tmp_path / "scan.nii"))
    image = nibabel.load(tmp_path / "a.nii.gz")
    labels, (x, y) = np.asarray(image.dataobj), clip[1].contours["jaw"][5, 7].round().astype(int)
    assert np.array_equal(image.affine, affine) and labels.shape == clip[0].frames.T.shape
    assert labels[x, y, 5] == 1 + vtbundle.ARTICULATORS.index("jaw")
    assert np.unique(labels).tolist() == list(range(14))


SPREADSHEETS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "a mark, capitals and CRLF": lambda text: "\ufeff" + text.upper().replace("\n", "\r\n"),
    "a title and empty rows": lambda text: "Anna, visit 2\n,,,\n" + text.replace("\n", "\n\n"),
    "reversed rows": lambda text: "\n".join([(rows := text.split())[0], *rows[:0:-1]]),
    "R": lambda text: text.replace(",,,", ",NA,NA,").replace("tongue", '"tongue"'),
}


@pytest.mark.parametrize("change", SPREADSHEETS)
def test_our_tables_after_a_spreadsheet(tmp_path, truth, change):
    for name in ("contours.csv", "landmarks.csv"):
        export(truth, path := tmp_path / name)
        path.write_text(SPREADSHEETS[change](path.read_text()), encoding="utf-8", newline="")
    back = read_tracing(tmp_path)
    np.testing.assert_allclose(back.contours["tongue"], truth.contours["tongue"], atol=0.001)
    np.testing.assert_allclose(back.landmarks["UT"], truth.landmarks["UT"], atol=0.001)
    np.testing.assert_allclose(back.time_s, truth.time_s)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0;TT;41.300,5;2", "line 3: '41.300,5' is no number"),
        ("0;TT;41300;17800", "thousands separator"),
        ("0;tip;1;2", "line 3: 'tip' is no landmark"),
        ("0;UT;1;3", "elsewhere in frame 0"),
        ("1.234;TT;1;2", "no plain whole number"),
        ("0;TT;1;", "lacks x or y"),
    ],
)
def test_what_would_take_a_guess_is_refused(tmp_path, row, cause):
    (path := tmp_path / "a.csv").write_text(f"frame;landmark;x_px;y_px\n0;UT;1;2\n{row}\n")
    with pytest.raises(VtbundleError, match=cause):
        read_tracing(path)


@pytest.mark.parametrize("name", ["a.mat", "a.zip", "a.mrk.json", "a.csv", "a.docx"])
def test_a_file_that_is_not_what_it_says_is_named(tmp_path, name):
    (tmp_path / name).write_text("{nothing")
    with pytest.raises(VtbundleError, match=name):
        read_tracing(tmp_path / name)


def test_an_edited_table_is_not_passed_over_and_moves_its_landmark(tmp_path, clip):
    vtbundle.write_results(*clip, tmp_path)
    assert read_tracing(tmp_path).provenance == clip[1].provenance
    tongue = clip[1].contours["tongue"].copy()
    tongue[2] += 4
    export(replace(clip[1], contours={"tongue": tongue}), tmp_path / "contours.csv")
    with pytest.raises(VtbundleError, match="no longer agrees"):
        read_tracing(tmp_path)
    back = read_tracing(tmp_path / "contours.csv")
    np.testing.assert_allclose(back.landmarks["TT"], tongue[:, 7], atol=0.001)
    assert back.spacing_mm == (2, 2) and back.placed_by[2] == "person: in a table"


def test_a_gap_in_a_contour_survives_imagej(tmp_path, clip):
    tracing = clip[1].of_frame(0)
    tracing.contours["tongue"][0, 12:30] = np.nan
    export(tracing, tmp_path / "a.zip")
    back = read_tracing(tmp_path / "a.zip")
    assert not back.own_points
    np.testing.assert_allclose(back.contours["tongue"], tracing.contours["tongue"], atol=0.001)


@pytest.mark.parametrize("count", [40, 90])
def test_a_reversed_tongue_with_landmarks_gives_our_measures(tmp_path, clip, count):
    tracing = clip[1].of_frame(0)
    tongue = resample(tracing.contours["tongue"][0], count)[None, ::-1]
    export(replace(tracing, contours=tracing.contours | {"tongue": tongue}), tmp_path / "a.zip")
    ours, back = (
        measure(t).values for t in (tracing, read_tracing(tmp_path / "a.zip", spacing_mm=2))
    )
    for name in ("tongue_tip_degree", "tongue_body_degree", "velopharyngeal_gap"):
        assert back[name] == pytest.approx(ours[name], abs=0.5)


def test_markups_keep_the_rules_of_slicers_schema(tmp_path, clip):
    """The rules of markups-schema-v1.0.3.json for each field that we write."""

    def record(required=(), **fields):
        return {"properties": fields, "required": list(required), "additionalProperties": False}

    def triple(**limits):
        return {"items": {"type": "number", **limits}, "minItems": 3, "maxItems": 3}

    text, flag = {"type": "string"}, {"type": "boolean"}
    status = {"enum": ["undefined", "preview", "defined"]}
    markup = record(
        ["type"],
        type={"enum": ["Fiducial", "Line", "Angle", "Curve", "ClosedCurve", "Plane", "ROI"]},
        name=text,
        coordinateSystem={"enum": ["LPS", "RAS"]},
        coordinateUnits={"enum": ["mm", "um"]},
        locked=flag,
        controlPoints={
            "items": record(id=text, label=text, position=triple(), positionStatus=status)
        },
        display=record(
            selectedColor=triple(minimum=0, maximum=1),
            pointLabelsVisibility=flag,
            propertiesLabelVisibility=flag,
            glyphScale={"type": "number", "minimum": 0},
        ),
    )
    tracing = clip[1].of_frame(0)
    tracing.landmarks["UT"][:] = tracing.contours["jaw"][0, 2] = np.nan
    export(tracing, tmp_path / "a.mrk.json")
    whole = record(
        ["@schema", "markups"], markups={"items": markup}, vtbundle={}, **{"@schema": text}
    )
    jsonschema.validate(json.loads((tmp_path / "a.mrk.json").read_text()), whole)
    assert np.isnan(read_tracing(tmp_path / "a.mrk.json").contours["jaw"][0, :, 0]).sum() == 1
