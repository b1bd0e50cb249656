import numpy as np
from support import write_dicom_folder

from vtbundle import read_series


def test_series_numbers_order_a_sequence_that_has_no_other_count(tmp_path, frames):
    def tags(i):
        return {"SeriesInstanceUID": f"1.9.{i}", "SeriesNumber": i + 1, "InstanceNumber": 1}

    series = read_series(write_dicom_folder(tmp_path, frames, tags), sequence=True)
    assert np.array_equal(series.frames, frames)
