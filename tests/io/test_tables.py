import numpy as np
from support import read_csv

from vtbundle.io.tables import write_table


def test_numbers_are_written_as_python_would(tmp_path):
    rng = np.random.default_rng(0)
    small = np.r_[rng.normal(0, 100, 5000), 0, -0.5, 0.0004, 999.9994, np.nan]
    write_table({"small": small, "large": small * 1e4}, tmp_path / "t.csv")
    for row, value in zip(read_csv(tmp_path / "t.csv"), small, strict=True):
        expected = ["", ""] if np.isnan(value) else [f"{value:.3f}", f"{value * 1e4:.3f}"]
        assert list(row.values()) == expected


def test_text_stays_text(tmp_path):
    labels = np.array(["=1+1", "@", "@U", 'a,"b"\n;c', "ʃ", ""], object)
    write_table({"n": np.arange(6), "label": labels}, tmp_path / "t.csv")
    found = [row["label"] for row in read_csv(tmp_path / "t.csv")]
    assert found == ["'=1+1", "@", "'@U", 'a,"b"\n;c', "ʃ", ""]
