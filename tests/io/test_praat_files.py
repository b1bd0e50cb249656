import pytest

from vtbundle.io.praat_files import interval_tiers


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le"])
def test_utf_16_without_its_mark(encoding):
    text = '"ooTextFile"\n"TextGrid"\n0 1 <exists> 1\n"IntervalTier" "phones" 0 1 1\n0 1 "é"\n'
    assert interval_tiers(text.encode(encoding)) == [("phones", [(0, 1, "é")])]
