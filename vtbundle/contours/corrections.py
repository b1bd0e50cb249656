"""Choose the frames that a person should look at, and keep what they corrected."""

from dataclasses import replace

import numpy as np

from vtbundle.anatomy import ANCHORS, CONTOUR_POINTS, PARTS_OF
from vtbundle.contours.conform import conform
from vtbundle.errors import InputError
from vtbundle.tracing import BY_FRAME, NAMED_GROUPS, Tracing

_LEAST_SURE = 0.2  # The share of a clip from which frames are offered, if few are flagged.


def sureness(tracing: Tracing) -> np.ndarray:
    """Return each frame's lowest confidence in a contour or, without any, in a landmark."""
    rated = tracing.contour_confidence or tracing.confidence
    return np.fmin.reduce([*rated.values(), np.full(tracing.frame_count, np.nan)])


def frames_to_review(tracing: Tracing, count: int = 5) -> list[int]:
    """Return a few unsure frames whose shapes differ most, also from those that are confirmed."""
    done = np.zeros(tracing.frame_count, bool) if tracing.confirmed is None else tracing.confirmed
    frames = np.flatnonzero(tracing.traced & ~done)
    frames = frames[np.argsort(sureness(tracing)[frames], kind="stable")]
    flagged = tracing.flagged[frames].sum()
    frames = frames[: flagged if flagged >= count else max(count, int(_LEAST_SURE * len(frames)))]
    points = conform(tracing)
    unlike, chosen = np.full(len(frames), np.inf), []

    def keep_away_from(frame: int) -> None:
        apart = np.nansum((points[frames] - points[frame]) ** 2, (1, 2))
        np.minimum(unlike, np.where(frames == frame, -1, apart), out=unlike)

    for frame in np.flatnonzero(done)[-50:].tolist():
        keep_away_from(frame)
    for _ in range(min(count, len(frames))):
        chosen.append(int(frames[unlike.argmax()]))
        keep_away_from(chosen[-1])
    return sorted(chosen)


def with_history(tracing: Tracing) -> Tracing:
    """Return a tracing that says, for each frame, what placed it and whether it is confirmed."""
    made, placed_by = tracing.provenance, tracing.placed_by
    if placed_by is None:
        maker = str(made.get("origin", "unknown"))
        if maker == "model":
            maker = f"model: {made.get('bundle')} {str(made.get('weights_sha256'))[:8]}"
        placed_by = np.where(tracing.traced, maker, "")
    confirmed = np.zeros(tracing.frame_count) if tracing.confirmed is None else tracing.confirmed
    return replace(tracing, placed_by=placed_by, confirmed=confirmed)


def merged(base: Tracing, other: Tracing, frames: np.ndarray) -> Tracing:
    """Return `base` with the frames that are true in `frames` taken from `other`."""
    base, other = with_history(base), with_history(other)

    def mixed(own: np.ndarray | None, theirs: np.ndarray | None, empty: float) -> np.ndarray:
        like = own if theirs is None else theirs
        own, theirs = (np.full_like(like, empty) if a is None else a for a in (own, theirs))
        if own.shape != theirs.shape:
            raise InputError("The two tracings have different numbers of points on a contour.")
        return np.where(frames, theirs.T, own.T).T

    parts: dict = {}
    for group, empty in NAMED_GROUPS.items():
        own, theirs = getattr(base, group), getattr(other, group)
        parts[group] = {
            name: mixed(own.get(name), theirs.get(name), empty) for name in own | theirs
        }
    for name in BY_FRAME:
        if getattr(base, name) is not None or getattr(other, name) is not None:
            parts[name] = mixed(getattr(base, name), getattr(other, name), False)
    return replace(base, **parts)


def differing_frames(first: Tracing, second: Tracing) -> np.ndarray:
    """Return whether each frame of the first tracing has other points in the second."""
    own, theirs = first.lines, second.lines
    if {n: xy.shape for n, xy in own.items()} != {n: xy.shape for n, xy in theirs.items()}:
        return np.ones(first.frame_count, bool)
    alike = [np.isclose(own[n], theirs[n], 0, 0, equal_nan=True).all((1, 2)) for n in own]
    return ~np.all([np.ones(first.frame_count, bool), *alike], 0)


def completed(label: Tracing, stored: Tracing) -> Tracing:
    """Return a label that has, in its own frames, the stored structures that it leaves out."""
    lines, traced = {name: xy.copy() for name, xy in label.lines.items()}, label.traced
    drawn = {n: xy for n, xy in label.contours.items() if xy.shape[1] == CONTOUR_POINTS[n]}
    for name, old in stored.lines.items():
        new = lines.setdefault(name, np.full_like(old, np.nan))
        for part in (part for part in PARTS_OF[name] if part != name and part in drawn):
            lacking = np.isnan(new).all((1, 2))  # A landmark moves with its contour.
            new[lacking, 0] = drawn[part][lacking, ANCHORS[part][name]]
        if new.shape == old.shape:
            lacking = traced & np.isnan(new).all((1, 2))
            new[lacking] = old[lacking]
    return replace(
        label,
        contours={name: xy for name, xy in lines.items() if name in CONTOUR_POINTS},
        landmarks={name: xy[:, 0] for name, xy in lines.items() if name not in CONTOUR_POINTS},
    )


def edited(saved: Tracing, tables: Tracing) -> Tracing:
    """Return a saved tracing with the changes that someone made in its tables.

    A landmark on a contour stands in both tables, and follows whichever was changed.
    """
    before, after = saved.contours | saved.landmarks, tables.contours | tables.landmarks
    if any(name not in before or xy.shape != before[name].shape for name, xy in after.items()):
        return replace(tables, spacing_mm=saved.spacing_mm)
    points, changes = {name: xy.copy() for name, xy in before.items()}, {}
    for name, xy in after.items():
        changes[name] = ~np.isclose(xy, before[name], 0, 0.006, equal_nan=True).all(-1)
        points[name][changes[name]] = xy[changes[name]]
    for name, changed in changes.items():
        for landmark, index in ANCHORS.get(name, {}).items() if not saved.own_points else ():
            if landmark in points and changed.shape[1] == CONTOUR_POINTS[name]:
                moved = changed[:, index] & ~changes.get(landmark, np.zeros(len(changed), bool))
                points[landmark][moved] = points[name][moved, index]
    touched = {name: own.reshape(saved.frame_count, -1).any(1) for name, own in changes.items()}
    if not (frames := np.any(list(touched.values()), 0)).any():
        return saved
    if doubts := dict(saved.doubts):
        for name, changed in touched.items():
            doubts |= {part: doubts[part] & ~changed for part in PARTS_OF[name]}
        saved = saved.with_doubts(doubts)
    return replace(
        saved,
        contours={name: points[name] for name in saved.contours},
        landmarks={name: points[name] for name in saved.landmarks},
        placed_by=np.where(frames, "person: in a table", np.asarray(with_history(saved).placed_by)),
    )
