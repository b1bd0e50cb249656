"""Score a bundle on simulated scans of the Aachen speakers that the shape model leaves out.

SHAPES is the folder that fit_shape_model.py reads. Every figure is on simulated scans.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from fit_shape_model import LEFT_OUT, read_speakers
from scipy.ndimage import affine_transform

import vtbundle
from vtbundle.anatomy import LANDMARK_INDEX
from vtbundle.contours.conform import conform
from vtbundle.evaluation.tables import as_text
from vtbundle.geometry import apply_affine, similarity
from vtbundle.measures.events import CONSTRICTIONS
from vtbundle.measures.measuring import measure
from vtbundle.simulator.people import Person
from vtbundle.simulator.posture import Posture, draw_posture
from vtbundle.simulator.scans import simulate_points
from vtbundle.transforms import RandMarksd

MARKS = list(LANDMARK_INDEX.values())
ADULT = Person()
type Scan = tuple[vtbundle.Series, np.ndarray]


def posture_with(rng: np.random.Generator, field: str) -> list[Posture]:
    while not getattr(posture := draw_posture(rng), field):
        pass
    return [posture]


KINDS: dict[str, Callable[[np.random.Generator], dict[str, Any]]] = {
    "adults, 1 mm": lambda rng: {},
    "adults, 2.5 mm": lambda rng: {"spacing_mm": 2.5},
    "adults, 4 mm": lambda rng: {"spacing_mm": 4},
    "T2 at rest": lambda rng: {"contrast": "T2", "postures": posture_with(rng, "mouth_filled")},
    "children": lambda rng: {"person": Person(youth=rng.uniform(0.5, 1))},
    "adenoids": lambda rng: {"person": Person(adenoids_mm=rng.uniform(5, 9))},
    "short velum": lambda rng: {"person": Person(velum_share=rng.uniform(0.62, 0.8))},
    "dental work": lambda rng: {"person": Person(metal_mm=rng.uniform(8, 17))},
    "curled tongue": lambda rng: {"postures": posture_with(rng, "tip_curl")},
    "bunched tongue": lambda rng: {"postures": posture_with(rng, "dorsum_dip")},
}


def scans(speakers: list, kind: str, count: int) -> Iterator[Scan]:
    rng = np.random.default_rng(0)
    for number in range(count):
        options = {"spacing_mm": 1, "person": ADULT} | KINDS[kind](rng)
        yield simulate_points(10_000 + number, measured=speakers[number % len(speakers)], **options)


def traced(tracer: vtbundle.Tracer, image: np.ndarray) -> np.ndarray:
    try:
        return conform(tracer.trace(image))
    except vtbundle.VtbundleError:
        return np.full((1, max(MARKS) + 1, 2), np.nan)


def score(tracer: vtbundle.Tracer, speakers: list, count: int) -> None:
    table = [["scans", "count", "refused", "landmark RMSE", "worst landmark"]]
    closures = [["closures", *(f"{name}: found, invented" for name in CONSTRICTIONS)]]
    for kind in KINDS:
        errors, gaps = [], []
        for series, truth in scans(speakers, kind, count * (3 if kind == "adults, 1 mm" else 1)):
            found = traced(tracer, series.frames)
            errors.append(np.linalg.norm(found - truth, axis=2)[0, MARKS] * series.spacing_mm[0])
            both = (measure(vtbundle.Tracing.from_points(series, p)).values for p in (truth, found))
            gaps.append([[own[name][0] for name in CONSTRICTIONS.values()] for own in both])
        each = np.sqrt(np.nanmean(np.square(errors), 0))
        worst = f"{vtbundle.LANDMARKS[each.argmax()]} {each.max():.2f}"
        refused, overall = np.isnan(errors).all(1).sum(), np.sqrt(np.nanmean(np.square(errors)))
        table.append([kind, str(len(errors)), str(refused), f"{overall:.2f}", worst])
        if kind.startswith("adults"):
            row = [kind]
            for true, found in np.transpose(gaps, (2, 1, 0)):
                closed, apart = found[true < 0.2] == 0, found[true > 2] == 0
                row.append(f"{closed.sum()} of {len(closed)}, {apart.sum()} of {len(apart)}")
            closures.append(row)
    print(f"{as_text(table)}\n\nClosed is under 0.2 mm, and open over 2 mm.\n{as_text(closures)}")


def variants(image: np.ndarray, marks: RandMarksd) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield changed images, each with the affine that takes its points back."""
    side, same = len(image), np.eye(3)
    yield "mirrored", image[:, ::-1], np.array([[-1, 0, side - 1], [0, 1, 0], [0, 0, 1]])
    yield "a quarter turn", np.rot90(image), np.array([[0, -1, side - 1], [1, 0, 0], [0, 0, 1]])
    yield (
        "padded to twice",
        np.pad(image, (side // 4, side - side // 4)),
        similarity(1, 0, [-(side // 4)] * 2),
    )
    for degrees in (-30, 30):
        back = similarity(1, degrees, [side / 2] * 2) @ similarity(1, 0, [-0.7 * side] * 2)
        shape = (round(1.4 * side),) * 2
        yield (
            "tilted 30 degrees",
            affine_transform(image.T / 1, back, output_shape=shape).T.clip(0),
            back,
        )
    yield "text or a band of noise", marks({"image": image})["image"], same


def check_framing(tracer: vtbundle.Tracer, images: list[tuple[np.ndarray, float]]) -> None:
    moves: dict[str, list[float]] = {}
    marks = RandMarksd(1).set_random_state(0)
    for image, spacing_mm in images:
        before = traced(tracer, image)
        for name, changed, back in variants(image, marks):
            moved = np.linalg.norm(apply_affine(back, traced(tracer, changed)) - before, axis=2)
            moves.setdefault(name, []).append(np.nanmean(moved) * spacing_mm)
    table = [["change", "mean mm", "worst scan"]]
    table += [[name, f"{np.mean(own):.2f}", f"{np.max(own):.2f}"] for name, own in moves.items()]
    print(f"\nHow far the points of {len(images)} scans move\n{as_text(table)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", metavar="SHAPES", type=Path)
    parser.add_argument("--bundle")
    parser.add_argument("--count", type=int, default=48, help="scans of each kind")
    args = parser.parse_args()
    everyone, tracer = read_speakers(args.shapes), vtbundle.Tracer(args.bundle)
    speakers = [everyone[i] for i in LEFT_OUT]
    score(tracer, speakers, args.count)
    check_framing(tracer, [(s.frames[0], 2.5) for s, _ in scans(speakers, "adults, 2.5 mm", 24)])


if __name__ == "__main__":
    main()
