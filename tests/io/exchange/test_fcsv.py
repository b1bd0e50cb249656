import numpy as np
import pytest

from vtbundle import VtbundleError, read_tracing

FCSV = """# Markups fiducial file version = 5.6
# CoordinateSystem = LPS
# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID
1,5.5,7,0,0,0,0,1,1,1,0,TT,,,2,0
2,0,0,0,0,0,0,1,1,1,0,VT,,,0,0
"""
PADDED = FCSV.replace("LPS", "LPS,,,,") + ",,,,\n"


@pytest.mark.parametrize("text", [FCSV, PADDED, PADDED.replace(",", ";").replace("5.5", "5,5")])
def test_an_unplaced_point_is_missing_also_after_a_spreadsheet(tmp_path, frames, text):
    (path := tmp_path / "a.fcsv").write_text(text)
    found = read_tracing(path, scan=frames[0]).landmarks
    assert found["TT"].tolist() == [[5.5, 7]] and np.isnan(found["VT"]).all()


def test_a_bad_cell_is_named(tmp_path, frames):
    (path := tmp_path / "a.fcsv").write_text(FCSV.replace("5.5", "#REF!"))
    with pytest.raises(VtbundleError, match="line 4: '#REF!' is no number"):
        read_tracing(path, scan=frames[0])
