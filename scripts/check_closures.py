"""Score a bundle against what is known to be so: the sounds spoken, and gaps of known width.

`speech` takes a table and the clips that it names, as CLIP.mp4=MM with each one's pixel size or
FOLDER=MM for all in a folder. The table has the columns clip, place (lips, tip, body or velum),
start_s, end_s and demand: `closes` or `opens` in some frame of that stretch, or `open` in all. The
model card's clips are one of the USC 75-speaker set (Lim et al. 2021) and eight of the ATR 503
rtMRI database, from github.com/y-otn/mri-to-speech-multi-demo. Those may not be passed on.

`gaps` takes a folder of stills with air painted into a closed port, each named for its width in mm,
as scan_gap3.nii.gz. The model card's are frames of Isaieva et al. (2021), of that USC clip, and of
github.com/ScottMoisik/VTANALYZER.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

import vtbundle
from vtbundle.evaluation.tables import as_text
from vtbundle.measures.measuring import measure

MEASURES = {
    "lips": "lip_aperture",
    "tip": "tongue_tip_degree",
    "body": "tongue_body_degree",
    "velum": "velopharyngeal_gap",
}
TITLES = {"closes": "closures found", "opens": "openings found", "open": "open frames closed"}


def check_speech(tracer: vtbundle.Tracer, table: Path, clips: list[str]) -> None:
    traced = {}
    for name, _, spacing_mm in (clip.rpartition("=") for clip in clips):
        for path in sorted(Path(name).glob("*.mp4")) or [Path(name)]:
            tracing = tracer.trace(path, spacing_mm=float(spacing_mm))
            traced[path.stem] = tracing.time_s, measure(tracing).values
    counts: dict[tuple[str, str], list[bool]] = defaultdict(list)
    with table.open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["clip"] in traced]
    for row in rows:
        time_s, values = traced[row["clip"]]
        within = (time_s >= float(row["start_s"])) & (time_s <= float(row["end_s"]))
        gap = values[MEASURES[row["place"]]][within]
        # An empty measure fails each demand.
        met = {"closes": [any(gap == 0)], "opens": [any(gap > 0)], "open": list(~(gap > 0))}
        for place in {row["place"], row["place"] if row["place"] == "velum" else "all stops"}:
            counts[TITLES[row["demand"]], place] += met[row["demand"]]
    lines = [
        [*key, str(sum(own)), str(len(own)), f"{np.mean(own):.1%}"]
        for key, own in sorted(counts.items())
    ]
    print(as_text([["", "place", "count", "of", "share"], *lines]))


def check_gaps(tracer: vtbundle.Tracer, folder: Path) -> None:
    found = defaultdict(list)
    for path in sorted(folder.glob("*_gap*.nii.gz")):
        width = float(path.name.removesuffix(".nii.gz").rpartition("_gap")[2])
        found[width].append(measure(tracer.trace(path)).values[MEASURES["velum"]][0])
    table = [["painted mm", "count", "mean mm", "mean error mm", "called closed"]]
    for width, own in sorted(found.items()):
        gaps = np.array(own)
        figures = (f"{figure:.2f}" for figure in (gaps.mean(), np.abs(gaps - width).mean()))
        table.append([f"{width:g}", str(len(own)), *figures, str((gaps == 0).sum())])
    errors = [abs(gap - width) for width, own in found.items() for gap in own if width]
    print(f"{as_text(table)}\nMean error of the open gaps: {np.mean(errors):.2f} mm")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--bundle")
    checks = parser.add_subparsers(dest="check", required=True)
    speech = checks.add_parser("speech")
    speech.add_argument("table", metavar="TABLE", type=Path)
    speech.add_argument("clips", metavar="CLIP=MM", nargs="+")
    checks.add_parser("gaps").add_argument("folder", metavar="FOLDER", type=Path)
    args = parser.parse_args()
    tracer = vtbundle.Tracer(args.bundle)
    if args.check == "speech":
        check_speech(tracer, args.table, args.clips)
    else:
        check_gaps(tracer, args.folder)


if __name__ == "__main__":
    main()
