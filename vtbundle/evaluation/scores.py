"""Score one method on every labelled frame, and summarise and compare such scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import ttest_1samp

from vtbundle.anatomy import ARTICULATORS, CONTOUR_POINTS, LANDMARKS
from vtbundle.contours.conform import as_ours
from vtbundle.errors import InputError
from vtbundle.evaluation.distances import (
    CONTOUR_MEASURES,
    contour_errors,
    landmark_errors,
    summarise,
)
from vtbundle.evaluation.pairing import Pair
from vtbundle.io.tracing_folder import read_with_any_scan
from vtbundle.tracing import Tracing

STRUCTURES = (*ARTICULATORS, *LANDMARKS)
GROUPS = {
    "contours": ARTICULATORS,
    # Somandepalli et al. leave these two out, as their labels are not precise.
    "contours_paper": tuple(n for n in ARTICULATORS if n not in ("incisor", "epiglottis")),
    "landmarks": LANDMARKS,
}

_ROW = np.dtype(
    [("speaker", "i4"), ("scan", "i4"), ("frame", "i4"), ("structure", "i1"), ("missed", "?")]
    + [(measure, "f8") for measure in (*CONTOUR_MEASURES, "distance_mm")]
)

type Row = dict[str, Any]


def measures_of(name: str) -> tuple[str, ...]:
    """Return what is measured in each frame of a structure, or of a group of them."""
    return ("distance_mm",) if GROUPS.get(name, (name,))[0] in LANDMARKS else CONTOUR_MEASURES


@dataclass(frozen=True)
class Scores:
    """A method's errors: one of `rows` for each frame and structure that has a reference.

    A row's `speaker`, `scan` and `structure` index `speakers`, `scans` and `STRUCTURES`. Scores
    against the same references have their rows in the same order.
    """

    method: str
    speakers: list[str]
    scans: list[str]
    rows: np.ndarray

    def select(self, name: str) -> np.ndarray:
        """Return the rows of a structure, or of a group of them."""
        wanted = [STRUCTURES.index(structure) for structure in GROUPS.get(name, (name,))]
        return self.rows[np.isin(self.rows["structure"], wanted)]

    @property
    def names(self) -> list[str]:
        """The structures that have a reference, and then the groups."""
        return [name for name in (*STRUCTURES, *GROUPS) if len(self.select(name))]


class _Frames(NamedTuple):
    frame: np.ndarray
    missed: np.ndarray
    errors: np.ndarray


def _score_contour(name: str, found: Tracing, reference: Tracing, spacing: np.ndarray) -> _Frames:
    lines, truth = found.contours.get(name), reference.contours[name]
    has_gaps = truth.shape[1] == CONTOUR_POINTS[name]  # As in `conform`.
    frames, missed, errors = [], [], []
    for i in np.flatnonzero(np.isfinite(truth).any((1, 2))):
        line = np.empty((0, 2)) if lines is None else lines[i]
        if scored := contour_errors(line, truth[i], spacing, has_gaps):
            frames.append(i)
            errors.append(scored[0])
            missed.append(scored[1])
    return _Frames(np.array(frames), np.array(missed), np.reshape(errors, (-1, 3)))


def _score_landmark(name: str, found: Tracing, reference: Tracing, spacing: np.ndarray) -> _Frames:
    truth = reference.landmarks[name]
    points = found.landmarks.get(name, np.full_like(truth, np.nan))
    distance, missed = landmark_errors(points, truth, spacing)
    frames = np.flatnonzero(np.isfinite(distance))
    return _Frames(frames, missed[frames], distance[frames, None])


def score_tracing(
    found: Tracing,
    reference: Tracing,
    spacing_mm: tuple[float, float],
    structures: Sequence[str] = STRUCTURES,
) -> np.ndarray:
    """Return the rows of `Scores` for one scan."""
    parts, found, reference = [np.zeros(0, _ROW)], as_ours(found), as_ours(reference.labels)
    for name in (n for n in (*reference.contours, *reference.landmarks) if n in structures):
        scorer = _score_landmark if name in LANDMARKS else _score_contour
        frames = scorer(name, found, reference, np.array(spacing_mm))
        rows = np.zeros(len(frames.frame), _ROW)
        rows["structure"] = STRUCTURES.index(name)
        rows["frame"], rows["missed"] = frames.frame, frames.missed
        for measure, values in zip(measures_of(name), frames.errors.T, strict=True):
            rows[measure] = values
        parts.append(rows)
    return np.concatenate(parts)


def _sized_like(tracing: Tracing, other: Tracing) -> Tracing:
    """Give an import that was read without its scan the frames that its file does not tell of."""
    if tracing.provenance.get("size_unknown"):
        tracing = replace(tracing, frame_shape=other.frame_shape)
    if tracing.provenance.get("length_unknown") and tracing.frame_count < other.frame_count:
        return tracing.with_frame_count(other.frame_count)
    return tracing


def _load(pair: Pair) -> tuple[Tracing, Tracing]:
    reference = read_with_any_scan(pair.reference)
    found = Tracing(frame_count=reference.frame_count, frame_shape=reference.frame_shape)
    if pair.predicted:
        found = read_with_any_scan(pair.predicted)
    reference, found = _sized_like(reference, found), _sized_like(found, reference)
    own, wanted = ((t.frame_count, *t.frame_shape) for t in (found, reference))
    if own != wanted:
        raise InputError(
            f"{pair.predicted} is for frames of shape {own}, but {pair.reference} for {wanted}. "
            "Trace the scan that the reference belongs to."
        )
    return found, reference


def score(method: str, pairs: Sequence[Pair], structures: Sequence[str] = STRUCTURES) -> Scores:
    """Return the errors of each pair's prediction."""
    speakers = {name: i for i, name in enumerate(dict.fromkeys(pair.speaker for pair in pairs))}
    parts = []
    for scan, pair in enumerate(pairs):
        rows = score_tracing(*_load(pair), pair.spacing_mm, structures)
        rows["speaker"], rows["scan"] = speakers[pair.speaker], scan
        parts.append(rows)
    if not len(rows := np.concatenate(parts)):
        raise InputError(f"{pairs[0].reference} labels nothing that is to be scored. Give another.")
    return Scores(method, list(speakers), [pair.scan for pair in pairs], rows)


def summary_of(name: str, rows: np.ndarray) -> Row:
    """Return the count, the misses and each measure for some rows of a structure or group."""
    figures = summarise({measure: rows[measure] for measure in measures_of(name)})
    return {"structure": name, "count": len(rows), "missed": int(rows["missed"].sum()), **figures}


def summaries(scores: Scores) -> Iterator[Row]:
    """Yield each structure's and group's summary: over everyone (speaker None), then by speaker."""
    for name in scores.names:
        rows = scores.select(name)
        yield {"method": scores.method, "speaker": None, **summary_of(name, rows)}
        for i in np.unique(rows["speaker"]):
            own = summary_of(name, rows[rows["speaker"] == i])
            yield {"method": scores.method, "speaker": scores.speakers[i], **own}


def _means(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    index = np.unique(units, return_inverse=True)[1]
    return np.bincount(index, values) / np.bincount(index)


def paired_tests(first: Scores, second: Scores) -> Iterator[Row]:
    """Yield two-sided paired t-tests of `first` minus `second`, over frames and over speakers.

    Both papers test over frames. A clip's frames are not independent, so that p is far too small;
    the test over speakers' means is the one that speaks for new speakers.
    """
    for name in first.names:
        a, b = first.select(name), second.select(name)
        if a["missed"].all() or b["missed"].all():  # One of them predicts no such thing.
            continue
        units = {"frames": a["scan"].astype(int) << 32 | a["frame"], "speakers": a["speaker"]}
        for measure in measures_of(name):
            for over, unit in units.items():
                change = _means(a[measure] - b[measure], unit)
                t, p = ttest_1samp(change, 0) if np.ptp(change) > 1e-9 else (np.nan, np.nan)
                test = {"count": len(change), "difference": change.mean(), "t": t, "p": p}
                yield {"structure": name, "measure": measure, "over": over, **test}
