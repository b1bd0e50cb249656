"""Read and write Praat's TextGrids."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from praatio import textgrid

from vtbundle.errors import InputError, first_line
from vtbundle.io.praat_files import interval_tiers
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


def read_textgrid(path: Path, offset_s: float = 0.0) -> list[Tier]:
    """Return the interval tiers, in the time of a scan whose first frame is at `offset_s`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is over 64 MiB")
        tiers = interval_tiers(path.read_bytes())
    except EOFError:
        raise InputError(f"{path} is cut off, or no TextGrid. Save it from Praat again.") from None
    except (OSError, ValueError, IndexError) as error:
        raise InputError(
            f"{path} is no readable TextGrid ({first_line(error)}). Save it from Praat again."
        ) from error
    result = []
    for name, (_, own) in zip(_column_names([name for name, _ in tiers]), tiers, strict=True):
        entries = [entry for entry in own if entry[2].strip()]
        start, end = np.reshape([entry[:2] for entry in entries], (-1, 2)).T - offset_s
        end[:-1] = np.minimum(end[:-1], start[1:])  # Aligners' rounding makes intervals overlap.
        result.append(Tier(name, start, end, np.array([e[2].strip() for e in entries], object)))
    if not any(len(tier.labels) for tier in result):
        raise InputError(f"{path} has no labelled intervals. Give one with an interval tier.")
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
