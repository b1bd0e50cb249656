"""Turn the public USC-TIMIT outlines into a training folder.

OUTLINES holds pairs such as F1_001.avi and F1_001.mat, from the dataset folder of
github.com/Tanmayshukla20/IISc-rtMRI-Project. People drew three outlines and the velum tip on each
frame. MASKS is github.com/Jelwin13afc/rtMRI_Segnet, with such outlines of more clips, filled.

A bundle's points are slid onto the outlines, which splits them into articulators: the split, and
every landmark but a marked VT, is model-labelled. To keep speakers fit for scoring, label with a
bundle that was trained on simulated scans alone.
"""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from contourpy import contour_generator
from scipy.io import loadmat
from scipy.ndimage import gaussian_filter

import vtbundle
from vtbundle.anatomy import ANCHORS, CHAINS, CONTOUR_INDEX, LANDMARK_INDEX
from vtbundle.contours.conform import conform
from vtbundle.contours.contacts import close, narrow_contacts
from vtbundle.contours.sliding import slide
from vtbundle.geometry import along, arc_length, cross, project
from vtbundle.io.atomic import atomic_file

SPACING_MM, FPS = 200 / 68, 23.18
MARKS = ("UL", "LL", "AVR", "VEL", "GLTB")
STEP_PX = 0.4
VT, TE, ET = (LANDMARK_INDEX[name] for name in ("VT", "TE", "ET"))

# Here the outlines were copied from a template, or follow another convention than ours. A point
# that would move further than this many pixels stays unlabelled.
MAX_MOVE_PX = {"nasal_cavity": 3.0, "incisor": 2.0, "epiglottis": 2.0, "trachea": 3.0}
# The wall is a template that was placed once for each clip, up to 5 mm apart on one speaker. A
# network would learn those placements by heart, so it is kept only where it fits the image.
MAX_WALL_MOVE_PX = 0.6
STRAY_PX = 9  # A frame with a point so far from the anatomy is a slip of the hand.
# Tissues in contact are drawn about a pixel apart, and a network would learn to leave that gap. For
# each part that yields, this is the gap that is closed, in pixels. The velum is shut through most
# of speech, yet its commonest gap is 1.1.
CONTACTS_PX = {("velum",): 1.4, ("upper_lip", "lower_lip"): 1.0, ("tongue",): 0.8}
MASK_STEP = 3  # Neighbouring frames teach much the same.

type Marks = dict[str, Any]


def chain_index(chain: str) -> np.ndarray:
    return np.unique(np.concatenate([CONTOUR_INDEX[name] for name in CHAINS[chain]]))


def slid(
    points: np.ndarray, index: np.ndarray, outline: np.ndarray, tip: np.ndarray | None = None
) -> np.ndarray:
    """Return all points, with those in `index` on the outline and the others NaN."""
    index = index[np.isfinite(points[index]).all(1)]
    pins = None if tip is None else {int(np.searchsorted(index, VT)): project(outline, tip)}
    places = np.full(len(points), np.nan)
    places[index] = slide(points[index], outline, STEP_PX, pins=pins)
    # Between two landmarks, points are evenly spaced, as they are in the simulator.
    for name, contour in CONTOUR_INDEX.items():
        stops = sorted({0, *ANCHORS[name].values(), len(contour) - 1})
        for first, last in zip(stops, stops[1:], strict=False):
            section = contour[first : last + 1]
            if name not in (*MAX_MOVE_PX, "pharynx") and np.isfinite(places[section]).all():
                places[section] = np.linspace(*places[section[[0, -1]]], len(section))
    return along(outline, places)


def label_lower(points: np.ndarray, outline: np.ndarray, marks: Marks) -> np.ndarray:
    """Slide the lower chain, without the parts that this outline does not draw."""
    incisor, tongue, epiglottis = (CONTOUR_INDEX[n] for n in ("incisor", "tongue", "epiglottis"))
    below_the_u = incisor[1:-1][points[incisor[1:-1], 1] > marks["AVR"][1] + 1]
    index = np.setdiff1d(chain_index("lower"), below_the_u)
    result = slid(points, index, outline)
    if result[TE, 1] - result[ET, 1] > 2:
        return result
    # The epiglottis is drawn as one with the tongue, so the cleft between them is not there.
    root = tongue[-12:][points[tongue[-12:], 1] > points[ET, 1] - 0.5]
    return slid(points, np.setdiff1d(index, [*root, *epiglottis[epiglottis < ET]]), outline)


def label_frame(points: np.ndarray, marks: Marks) -> np.ndarray:
    upper, lower, back = (marks[f"contour{k}"] for k in "123")
    if project(lower, marks["LL"]) > project(lower, marks["AVR"]):  # Some run the other way.
        lower = lower[::-1]
    labels = np.fmax.reduce(
        [
            slid(points, chain_index("upper"), upper, marks.get("VEL")),
            label_lower(points, lower, marks),
            slid(points, chain_index("back"), back),
        ]
    )
    moved = np.hypot(*(labels - points).T)
    for name, limit in MAX_MOVE_PX.items():
        index = CONTOUR_INDEX[name][1:-1]
        labels[index[moved[index] > limit]] = np.nan
    wall = CONTOUR_INDEX["pharynx"]
    tip = marks.get("VEL", labels[VT])
    untraced = (points[wall, 1] < tip[1] - 3) | (points[wall, 1] > marks["GLTB"][1])
    labels[wall[untraced & (moved[wall] > 1.2)]] = np.nan
    if "VEL" in marks:
        labels[VT] = tip
    else:  # A mask has lost the thin end of the velum.
        labels[VT - 1 : VT + 2] = np.nan
    return labels if np.nanmedian(moved) < 2 else np.full_like(labels, np.nan)


def sound_frames(path: Path) -> Iterator[tuple[int, Marks]]:
    """Yield each frame's outlines and marks, 0-based, unless they are empty or misplaced."""
    frames = loadmat(path, simplify_cells=True)["annotation"]
    marks = np.array(
        [[f[k] if np.size(f[k]) == 2 else (np.nan,) * 2 for k in MARKS] for f in frames]
    )
    in_place = (np.linalg.norm(marks - np.nanmedian(marks, 0), axis=2) <= 8).all(1)
    for t in np.flatnonzero(in_place):
        if all(np.size(frames[t][f"contour{k}"]) > 20 for k in "123"):
            yield t, {k: frames[t][k] - 1.0 for k in (*MARKS, "contour1", "contour2", "contour3")}


def mask_outline(mask: np.ndarray, start: np.ndarray, clockwise: bool) -> np.ndarray:
    """Return the border of a filled outline, beginning a little before `start`."""
    smooth = gaussian_filter(np.pad(mask.astype(float), 1), 0.45)
    loop = max(contour_generator(z=smooth).lines(0.45), key=len) - 1  # Smoothing shrinks.
    loop[:-1] = gaussian_filter(loop[:-1], 0.8, mode="wrap", axes=0)  # Takes out the pixel steps.
    loop[-1] = loop[0]
    loop = loop if (cross(loop[:-1], loop[1:]).sum() > 0) == clockwise else loop[::-1]
    length = arc_length(loop)[-1]
    return along(loop, (project(loop, start) + np.arange(-4, length, 0.8)) % length)


def mask_frames(path: Path, points: np.ndarray) -> Iterator[tuple[int, Marks]]:
    """Yield outlines as `sound_frames` does. What people did not mark is read off `points`."""
    frames = loadmat(path, simplify_cells=True)["masks"]
    for t in range(0, min(len(frames), len(points)), MASK_STEP):
        masks, own = [frames[t][f"mask{k}"] for k in "123"], points[t]
        if np.isnan(own[VT]).any() or min(map(np.sum, masks)) < 50:
            continue
        marks = {}
        for k, mask, chain in zip("123", masks, CHAINS, strict=True):
            start = next(xy for xy in own[chain_index(chain)] if np.isfinite(xy).all())
            marks[f"contour{k}"] = mask_outline(mask, start, clockwise=chain == "lower")
        lower, (lip, tip) = marks["contour2"], own[[LANDMARK_INDEX["LLV"], LANDMARK_INDEX["TT"]]]
        hollow = along(lower, np.linspace(project(lower, lip), project(lower, tip), 40))
        marks |= {"LL": own[LANDMARK_INDEX["LLSV"]], "AVR": hollow[hollow[:, 1].argmax()]}
        yield t, marks | {"GLTB": own[CONTOUR_INDEX["pharynx"][-3]]}


def close_contacts(labels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return labels whose contacts touch. The bundle's points stand in for those that they lack."""
    filled = np.nan_to_num(np.where(np.isnan(labels), points, labels))
    scale = np.full((len(labels), 2), SPACING_MM)
    for names, within in CONTACTS_PX.items():
        index = np.concatenate([CONTOUR_INDEX[name] for name in names])
        contacts = narrow_contacts(filled, scale, within * SPACING_MM)
        filled[:, index] = close(filled, scale, *contacts)[:, index]
    return filled + 0 * labels


def for_training(labels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the labels with their contacts closed, and without the walls that miss the image."""
    labels, wall = close_contacts(labels, points), CONTOUR_INDEX["pharynx"]
    moved = np.ma.masked_invalid(np.linalg.norm(labels - points, axis=2)[:, wall])
    misfits = np.ma.median(moved, axis=1).filled(0) > MAX_WALL_MOVE_PX
    labels[np.ix_(misfits, wall)] = np.nan
    labels[(np.linalg.norm(labels - points, axis=2) > STRAY_PX).any(1)] = np.nan
    return labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outlines", metavar="OUTLINES", type=Path)
    parser.add_argument("--masks", metavar="MASKS", type=Path)
    parser.add_argument("-o", "--output", metavar="DATA", type=Path, required=True)
    parser.add_argument("--bundle", required=True, help="the bundle that splits the outlines")
    parser.add_argument(
        "--as-drawn", action="store_true", help="keep gaps and walls, as suits a reference"
    )
    args = parser.parse_args()
    clips = {f.stem: (f.with_suffix(".avi"), f) for f in sorted(args.outlines.glob("*.mat"))}
    if not clips:
        parser.error(f"{args.outlines} holds no .mat files")
    for video in sorted(args.masks.glob("Videos/*/*.avi")) if args.masks else ():
        speaker, number = video.stem.split("_")
        clips.setdefault(video.stem, (video, args.masks / f"Masks/{speaker}/{number}.mat"))

    tracer = vtbundle.Tracer(args.bundle, precision="float32")
    for video, drawn in clips.values():
        series = vtbundle.read_series(video, spacing_mm=SPACING_MM, fps=FPS)
        predicted = tracer.trace(series)
        points, marked = conform(predicted), drawn.parent == video.parent
        labels = np.full_like(points, np.nan)
        for t, marks in sound_frames(drawn) if marked else mask_frames(drawn, points):
            if np.isfinite(points[t, VT]).all():
                labels[t] = label_frame(points[t], marks)
        if not args.as_drawn:
            labels = for_training(labels, points)
        by_people = "outlines and VT" if marked else "outlines"
        provenance = {
            "origin": f"{by_people} by people; articulators and other landmarks model-labelled",
            "labelled_with": predicted.provenance,
        }
        tracing = vtbundle.Tracing.from_points(series, labels, provenance=provenance)
        if tracing.traced.any():
            folder = args.output / video.stem.split("_")[0]
            with atomic_file(folder / video.name) as copy:
                shutil.copyfile(video, copy)
            vtbundle.save_tracing(tracing, folder / f"{video.stem}.tracing.npz")
        print(f"{video.stem}: {tracing.traced.sum()} of {len(series)} frames labelled")


if __name__ == "__main__":
    try:
        main()
    except vtbundle.VtbundleError as error:
        raise SystemExit(f"error: {error}") from None
