import struct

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


SHORT = '"ooTextFile" "TextGrid"\n{}\n1 <exists> 1\n"IntervalTier" "phones" 0 1 2\n'


@pytest.mark.parametrize(
    "content",
    [
        (SHORT.format("xmin = -0") + 'xmin = 0 xmax = 4e-1 "p" 0.4 0.8 "é"').encode(),
        (SHORT.format("-1.5 ! it starts at -2") + '0 0.4000001 "p" 0.4 0.8 "é"').encode("latin-1"),
        (SHORT.format(0) + 'intervals [1]: 0.4 0.8 "é" intervals [2]: 0 0.4 "p"').encode("utf-16"),
        '"Praat chronological TextGrid text file" 0 1 2 "TextTier" "clicks" 0 1 "IntervalTier" '
        '"phones" 0 1 2 0 0.4 "p" 1 0.2 "x" 2 0.4 0.8 "é"'.encode(),
        b"ooBinaryFile\x08TextGrid"
        + struct.pack(">dd?i13pH6sddi", 0, 1, True, 1, b"IntervalTier", 6, b"phones", 0, 1, 2)
        + struct.pack(">ddH1sddHHH", 0, 0.4, 1, b"p", 0.4, 0.8, 0xFFFF, 1, ord("é")),
    ],
)
def test_what_praat_reads_is_read(tmp_path, content):
    (tmp_path / "a.TextGrid").write_bytes(content)
    (tier,) = read_textgrid(tmp_path / "a.TextGrid")
    assert (tier.name, tier.labels.tolist()) == ("phone", ["p", "é"])
    assert (tier.start_s.tolist(), tier.end_s.tolist()) == ([0, 0.4], [0.4, 0.8])
