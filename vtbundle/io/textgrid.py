"""Read and write Praat's TextGrids."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from praatio import textgrid

from vtbundle.errors import InputError, first_line
from vtbundle.measures.intervals import Tier

MAX_BYTES = 2**26
# As people, the Montreal Forced Aligner and WebMAUS name their tiers.
_ROLES = {
    "phone": re.compile(r"(.* - )?(phon(e|eme)?s?|segments?|mau)", re.IGNORECASE),
    "word": re.compile(r"(.* - )?(words?|ort|ort-mau)", re.IGNORECASE),
}


def _column_names(tiers: list[str]) -> list[str]:
    """Return phone and word for the one tier that is each, and tier_<name> for any other."""
    names = ["tier_" + re.sub(r"\W+", "_", name).strip("_") for name in tiers]
    for role, pattern in _ROLES.items():
        if len(own := [i for i, name in enumerate(tiers) if pattern.fullmatch(name.strip())]) == 1:
            names[own[0]] = role
    return [f"{n}_{i + 1}" if names.count(n) > 1 else n for i, n in enumerate(names)]


def _declared_tiers(path: Path) -> int:
    """Return the count in the header, having checked for numbers that praatio would misread."""
    text = path.read_bytes().replace(b"\0", b"")  # Its digits then read alike in UTF-16.
    if re.search(rb"xm(in|ax) *= *(-|[\d.]+e)", text):
        raise ValueError("it has a negative or tiny time, which only the short form can hold here")
    count = re.search(rb"<exists>\D*(\d+)", text)
    return int(count[1]) if count else -1


def read_textgrid(path: Path, offset_s: float = 0.0) -> list[Tier]:
    """Return the interval tiers, in the time of a scan whose first frame is at `offset_s`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is over 64 MiB")
        declared = _declared_tiers(path)
        grid = textgrid.openTextgrid(str(path), True, "silence", "rename")
    except Exception as error:  # praatio fails in many ways on what is no TextGrid.
        raise InputError(
            f"{path} is no readable TextGrid ({first_line(error)}). "
            "Save it from Praat as a short text file, in UTF-8 or UTF-16."
        ) from error
    tiers = [tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)]
    if len(grid.tiers) != declared:
        raise InputError(f"{path} is cut off: it lacks a tier. Save it from Praat again.")
    ends = [(t.entries[-1].end if t.entries else 0, t.maxTimestamp) for t in tiers[-1:]]
    if any(end < declared_end - 1e-6 for end, declared_end in ends):
        raise InputError(
            f"{path} is cut off, or its last tier ends early. Save it from Praat again."
        )
    if not any(entry.label for tier in tiers for entry in tier.entries):
        raise InputError(f"{path} has no labelled intervals. Give one with an interval tier.")
    result = []
    for name, tier in zip(_column_names([tier.name for tier in tiers]), tiers, strict=True):
        entries = [entry for entry in tier.entries if entry.label]
        start, end = np.reshape([entry[:2] for entry in entries], (-1, 2)).T - offset_s
        result.append(Tier(name, start, end, np.array([entry.label for entry in entries], object)))
    return result


def write_textgrid(tiers: Mapping[str, list[tuple]], end_s: float, path: Path) -> None:
    """Write tiers of (start, end, label) in the long form. What lies before 0 is cut off."""
    end_s = round(float(end_s), 6)  # praatio would write a NumPy number's repr.
    grid = textgrid.Textgrid(0, end_s)
    for name, intervals in tiers.items():
        entries = [(*np.round(np.maximum(own[:2], 0), 6).tolist(), own[2]) for own in intervals]
        entries = [entry for entry in entries if entry[1] > entry[0]]
        grid.addTier(textgrid.IntervalTier(name, entries, 0, end_s))
    grid.save(str(path), "long_textgrid", True)
