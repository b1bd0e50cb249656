"""Fit the simulator's shape model to the mean vocal-tract shapes of 35 of the 41 Aachen speakers.

SHAPES holds AverageArticulations.mat and REGIONS.mat, by Antoine Serrurier (BSD-3-Clause):
github.com/tonioser/VTMorphologicalModel and github.com/tonioser/FormantComponents.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from vtbundle.anatomy import ANCHORS, CONTOUR_POINTS
from vtbundle.geometry import project, resample
from vtbundle.simulator.speaker import DENSITY, SHAPE_MODEL

LEFT_OUT = range(3, 41, 7)  # Six speakers that no weights see, kept for scoring.
AACHEN_NAMES = {
    "ANS": "PA", "EG": "GF", "ET": "ET", "LC": "LLML", "LLSV": "LLVO", "LLV": "LLVI", "LT": "JLT",
    "N": "ULN", "NM": "LLN", "NP": "ULNL", "NPX": "PhU", "PL": "PhL", "TE": "TE", "TJ": "TJUB",
    "TS": "TS", "TT": "TT", "ULPV": "ULVO", "ULV": "ULVI", "UT": "PUT", "VT": "PVT",
}  # fmt: skip


def speaker_curves(shape: np.ndarray, index: dict[str, int]) -> dict[str, np.ndarray]:
    """Cut one speaker's organs into our articulators, and the parts that are only painted."""

    def run(first: str, last: str, skip: int = 0, extend: int = 0) -> np.ndarray:
        step = 1 if index[last] > index[first] else -1
        return shape[np.arange(index[first] + step * skip, index[last] + step * (extend + 1), step)]

    landmarks = {ours: shape[index[theirs]] for ours, theirs in AACHEN_NAMES.items()}
    landmarks["PNS"] = (shape[index["PBEL"]] + shape[index["PBEU"]]) / 2
    upper_lip, lower_lip = run("ULNL", "ULVI", extend=5), run("LLML", "LLVI", extend=6)
    mandible = run("JLF", "JLB", extend=40)
    lines = {
        "upper_lip": upper_lip,
        "palate": np.vstack([upper_lip[-1], run("PUT", "PBEL", skip=20)]),
        "velum": run("PBEL", "PBEU"),
        "jaw": run("LLN", "LLML"),
        "lower_lip": lower_lip,
        "incisor": np.vstack(
            [
                run("LLVI", "LLJL", skip=6, extend=-2),
                mandible[:-32:-1],
                run("TJLB", "TJUB", skip=12),
            ]
        ),
        "tongue": run("TJUB", "TE"),
        "epiglottis": np.vstack(
            [landmarks["TE"], run("EF", "EL", skip=6, extend=-10), landmarks["EG"]]
        ),
        "pharynx": run("PhU", "PhL"),
    }
    curves = {}
    for name, line in lines.items():
        last = CONTOUR_POINTS[name] - 1
        pins = {
            DENSITY * place: project(line, landmarks[landmark])
            for landmark, place in ANCHORS[name].items()
            if 0 < place < last
        }
        curves[name] = resample(line, DENSITY * last + 1, pins)
    curves["nose"] = resample(run("ULN", "ULNL"), DENSITY * 5 + 1)
    curves["arytenoid"] = resample(run("BLPh", "BLG"), 10)
    curves["mandible"] = resample(mandible, 30)
    curves["hyoid"] = shape[[index[name] for name in ("HCI", "HTL", "HCO", "HTB")]]
    return curves | {name: landmarks[name][None] for name in ("ANS", "PNS", "UT", "LT")}


def read_speakers(folder: Path) -> list[dict[str, np.ndarray]]:
    """Return the curves of all 41 speakers, in head coordinates."""
    regions = loadmat(folder / "REGIONS.mat", simplify_cells=True)["REG"]
    places = regions["indLandmarks"].astype(int) - 1
    index = dict(zip(regions["nameLandmarks"], places, strict=True))
    shapes = loadmat(folder / "AverageArticulations.mat")["averageArticulations"]
    shapes = (shapes - shapes[:, [index["PUT"]]]) * [10, -10]  # To mm from UT, with y down.
    return [speaker_curves(shape, index) for shape in shapes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", metavar="SHAPES", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=SHAPE_MODEL)
    parser.add_argument("--modes", type=int, default=24)
    args = parser.parse_args()

    speakers = [s for i, s in enumerate(read_speakers(args.shapes)) if i not in LEFT_OUT]
    table = np.array([np.vstack(list(curves.values())).ravel() for curves in speakers])
    _, strengths, modes = np.linalg.svd(table - table.mean(0), full_matrices=False)
    modes = (modes * strengths[:, None] / np.sqrt(len(table) - 1))[: args.modes]
    np.savez_compressed(
        args.output,
        names=list(speakers[0]),
        counts=[len(curve) for curve in speakers[0].values()],
        mean=table.mean(0).astype(np.float32),
        modes=modes.astype(np.float32),
    )
    kept = (strengths[: args.modes] ** 2).sum() / (strengths**2).sum()
    print(f"{args.output}: {args.modes} modes hold {kept:.1%} of the variance")


if __name__ == "__main__":
    main()
