"""What other programs mean by their files, beyond the bare coordinates."""

import numpy as np
import pytest
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite
from support import write_h5

from vtbundle import VtbundleError, read_tracing

KNOTS = np.array([[2.0, 3], [6, 12], [20, 14], [24, 5]])
HEADER = "scorer,a,a,a,a,a,a\nbodyparts,TT,TT,TT,VT,VT,VT\ncoords,x,y,likelihood,x,y,likelihood\n"


def table(path, *rows):
    path.write_text(HEADER + "\n".join(rows))
    return path


def rois(path, *settings):
    found = [ImagejRoi.frompoints(KNOTS, name=f"{i}_tongue") for i in range(len(settings))]
    for roi, own in zip(found, settings, strict=True):
        for name, value in ({"roitype": ROI_TYPE.POLYLINE} | own).items():
            setattr(roi, name, value)
    roiwrite(path, found, mode="w")
    return path


@pytest.mark.parametrize("mark", ["0,0,0", "0.0,0.0,", "-1,-1,-1", "-1,-1,", "3,4,0", ",,"])
def test_deeplabcuts_marks_for_a_missing_point(tmp_path, mark):
    tracing = read_tracing(table(tmp_path / "a.csv", f"0,{mark},0,7,0.9"))
    assert np.isnan(tracing.landmarks["TT"]).all() and tracing.landmarks["VT"].tolist() == [[0, 7]]


@pytest.mark.parametrize(
    "name", ["12", "12.0", "a/s01_img012.png", "C:\\v 2\\s1.5_12_x.png", "img.12.png"]
)
def test_the_last_number_is_the_frame(tmp_path, name):
    assert read_tracing(table(tmp_path / "a.csv", f"{name},1,2,1,3,4,1")).frame_count == 13


@pytest.mark.parametrize("form", ["labeled-data/{}/img00{}.png", "{}_img00{}.png"])
def test_only_the_scans_rows_of_two_videos_are_taken(tmp_path, frames, form):
    names = [form.format(*own) for own in (("anna", 1), ("ben", 1), ("ben", 3))]
    path = table(tmp_path / "a.csv", *(f"{name},{i + 1},2,1,3,4,1" for i, name in enumerate(names)))
    with pytest.raises(VtbundleError, match="2 videos: anna, ben"):
        read_tracing(path)
    np.save(tmp_path / "ben.npy", frames)
    tips = read_tracing(path, scan=tmp_path / "ben.npy").landmarks["TT"][:, 0]
    np.testing.assert_array_equal(tips, [np.nan, 2, np.nan, 3])


def test_deeplabcuts_h5_is_no_scan_and_no_tracing(tmp_path):
    write_h5(tmp_path / "a.h5", "df_with_missing/table", np.zeros(5))
    assert read_tracing(table(tmp_path / "a.csv", "0,1,2,1,3,4,1")).traced.all()
    with pytest.raises(VtbundleError, match="CSV file beside it"):
        read_tracing(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("settings", "traced"),
    [
        ([{"z_position": 6, "t_position": 2}], [1]),
        ([{"z_position": 6, "t_position": 1}], [0]),
        ([{"z_position": 2, "t_position": 1}, {"z_position": 4, "t_position": 1}], [1, 3]),
        ([{"position": 3}], [2]),
    ],
)
def test_a_rois_frame(tmp_path, frames, settings, traced):
    tracing = read_tracing(rois(tmp_path / "a.zip", *settings), scan=frames)
    assert np.flatnonzero(tracing.traced).tolist() == traced


def test_rois_beside_a_still_trace_it_whatever_their_slice(tmp_path, frames):
    np.save(tmp_path / "a.npy", frames[0])
    tracing = read_tracing(rois(tmp_path / "a.zip", {"position": 3020}))
    assert np.array_equal(tracing.contours["tongue"], [KNOTS])


@pytest.mark.parametrize(
    ("kind", "shift"), [("POLYGON", 0.5), ("FREEHAND", 0.5), ("POLYLINE", 0), ("FREELINE", 0)]
)
def test_areas_count_from_the_pixels_corner(tmp_path, kind, shift):
    tracing = read_tracing(rois(tmp_path / "a.zip", {"roitype": ROI_TYPE[kind]}))
    assert np.array_equal(tracing.contours["tongue"][0], KNOTS - shift)


def test_a_fitted_spline_is_imagejs(tmp_path):
    options = ROI_OPTIONS.SPLINE_FIT | ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    (line,) = read_tracing(rois(tmp_path / "a.zip", {"options": options})).contours["tongue"]
    from_imagej = [[3.047604, 7.76428], [13.211953, 14.76312], [23.055122, 9.837025]]
    np.testing.assert_allclose(line[[15, 50, 85]], from_imagej, atol=0.001)


@pytest.mark.parametrize(("system", "place"), [("LPS", "5,7"), ("1", "5,7"), ("0", "-5,-7")])
def test_slicers_older_fcsv(tmp_path, frames, system, place):
    (path := tmp_path / "a.fcsv").write_text(
        f"# Markups fiducial file version = 4.11\n# CoordinateSystem = {system}\n"
        "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
        f'1,{place},0,0,0,0,1,1,1,0,TT,"the tip, at rest",\n'
    )
    assert read_tracing(path, scan=frames[0]).landmarks["TT"].tolist() == [[5, 7]]
