import numpy as np
import pytest
from support import write_textgrid

from vtbundle import VtbundleError
from vtbundle.io.textgrid import read_textgrid

TIERS = {
    "anna - phones": [(1, 1.1, "ʔ"), (1.1, 1.3, 'a"ː')],
    "Words": [(1, 1.3, "ah")],
    "my notes": [(0, 2, "x")],
}


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_form_gives_the_same_labels(tmp_path, form, encoding, newline):
    path = write_textgrid(tmp_path / "a.TextGrid", TIERS, form)
    path.write_text(path.read_text(encoding="utf-8"), encoding=encoding, newline=newline)
    phone, word, notes = read_textgrid(path, offset_s=0.9)
    assert (phone.name, word.name, notes.name) == ("phone", "word", "tier_my_notes")
    assert phone.by_frame(np.arange(5) / 10).tolist() == ["", "ʔ", 'a"ː', 'a"ː', ""]


def test_two_tiers_of_phones_keep_their_names(tmp_path):
    tiers = dict.fromkeys(["a - phones", "b - phones"], [(0, 1, "x")])
    found = read_textgrid(write_textgrid(tmp_path / "a.TextGrid", tiers))
    assert [tier.name for tier in found] == ["tier_a_phones", "tier_b_phones"]


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("share", [0, 0.1, 0.3, 0.5, 0.7, 0.9])
def test_a_cut_file_is_refused(tmp_path, form, share):
    path = write_textgrid(tmp_path / "a.TextGrid", TIERS, form)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(VtbundleError, match="a.TextGrid"):
        read_textgrid(path)
