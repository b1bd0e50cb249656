"""A tracing in words, for the log, the index and the foot of the report."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from vtbundle.anatomy import PARTS_OF
from vtbundle.contours.head_size import size_refusal
from vtbundle.series import Slice
from vtbundle.tracing import Tracing


class Summary(NamedTuple):
    """What the index says of a scan. A still has no `rate`."""

    note: str
    doubtful: bool = False
    size: str = ""
    rate: str = ""


def _rate(tracing: Tracing) -> float | None:
    """Return the frames in a second. Those that only repeat the one before do not count."""
    new = tracing.provenance.get("new_frames") or slice(None)
    times = np.empty(0) if tracing.time_s is None else tracing.time_s[new]
    return (len(times) - 1) / np.ptp(times) if len(times) and np.ptp(times) else None


def summary_of(tracing: Tracing) -> Summary:
    """Return what became of a scan, in a line, and its scale."""
    notes = [f"{tracing.traced.sum()} of {tracing.frame_count} frames traced"]
    if doubts := int(tracing.flagged.sum()):
        parts = list(_doubt_counts(tracing))
        named = ", ".join(parts[:3]) + (f" and {len(parts) - 3} more" if parts[3:] else "")
        notes.append(f"{doubts} of them DOUBTFUL ({named})")
    if tracing.placed_by is not None:
        notes.append(f"{tracing.corrected.sum()} kept as they were corrected")
    if "slice" in tracing.provenance:
        notes.append(f"on {Slice(**tracing.provenance['slice'])}")
    if refusal := size_refusal(tracing):
        notes.append(f"NO MILLIMETRES ({refusal})")
    sides = " × ".join(dict.fromkeys(f"{side:.3g}" for side in tracing.spacing_mm or ()))
    rate = f"{own:.3g} frames/s" if (own := _rate(tracing)) else "frame rate unknown"
    return Summary(
        ", ".join(notes),
        bool(doubts or refusal),
        f"{sides} mm pixels" if sides else "pixel size unknown",
        rate if tracing.frame_count > 1 else "",
    )


def _doubt_counts(tracing: Tracing) -> dict[str, int]:
    """Return the number of frames in which each part is in doubt, the largest first."""
    held = {part for name in tracing.lines for part in PARTS_OF[name]}
    counts = Counter({n: int(own.sum()) for n, own in tracing.doubts.items() if n in held})
    return {name.replace("_", " "): count for name, count in counts.most_common() if count}


def facts_of(tracing: Tracing, stride: int) -> dict[str, str]:
    """Return the foot of a report that shows every `stride`th frame."""
    rows, columns = tracing.frame_shape
    spacing, made = tracing.spacing_mm, tracing.provenance
    facts = {
        "Frames traced": f"{tracing.traced.sum():,} of {tracing.frame_count:,}",
        "Frame": "unknown" if made.get("size_unknown") else f"{columns} × {rows} pixels",
        "Pixel size": f"{spacing[0]:.3g} × {spacing[1]:.3g} mm" if spacing else "unknown",
    }
    if refusal := size_refusal(tracing):
        facts["Pixel size"] = f"unknown: {refusal}"
    if tracing.doubtful is not None:
        facts["Doubtful frames"] = f"{tracing.doubtful.sum():,}"
    if doubts := _doubt_counts(tracing):
        facts["Frames in doubt, by part"] = ", ".join(f"{n} {c:,}" for n, c in doubts.items())
    if "slice" in made:
        facts["Volume"] = str(Slice(**made["slice"]))
    if tracing.frame_count > 1:
        facts["Rate"] = f"{rate:.2f} frames/s" if (rate := _rate(tracing)) else "unknown"
    if stride > 1:
        facts["Shown here"] = f"one frame in {stride}; the CSV files hold all"
    facts["Points"] = str(made.get("origin", "of unknown origin"))
    if tracing.placed_by is not None:
        facts["Corrected or confirmed"] = f"{tracing.corrected.sum():,} frames"
    if "weights_sha256" in made:
        facts["Model"] = f"{made.get('bundle')}, weights {str(made['weights_sha256'])[:8]}"
    if "pixels_sha256" in made:
        facts["Pixels' SHA-256"] = str(made["pixels_sha256"])[:16]
    return facts | ({"Traced with": f"vtbundle {made['vtbundle']}"} if "vtbundle" in made else {})
