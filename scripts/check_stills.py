"""Check a bundle on stills that nobody has traced.

`heads` counts what is refused and doubted in a folder of healthy people's midsagittal slices. The
model card's are 92 of the IXI data set, by way of github.com/CBICA/NiChart_Project.

`bone` traces frames of each clip as separate stills, and gives the spread of the distance from ANS
to PNS, which cannot change. Give CLIP=MM, with the clip's pixel size.

`brains` counts how many of the axial slices of nibabel's sample volume are taken for a vocal tract.
"""

import argparse
from collections import Counter
from contextlib import suppress
from pathlib import Path

import nibabel
import numpy as np

import vtbundle

FRAMES = 30


def traced(tracer: vtbundle.Tracer, stills: list) -> list[vtbundle.Tracing]:
    """Return the tracings of those stills that are not refused."""
    tracings = []
    for still in stills:
        with suppress(vtbundle.VtbundleError):
            tracings.append(tracer.trace(still))
    return tracings


def check_heads(tracer: vtbundle.Tracer, folder: Path) -> None:
    paths = sorted(folder.glob("*.png"))
    tracings = traced(tracer, paths)
    doubted = sum(tracing.flagged[0] for tracing in tracings)
    print(f"Of {len(paths)} heads, {len(paths) - len(tracings)} refused and {doubted} doubtful")
    parts = Counter(name for own in tracings for name, flags in own.doubts.items() if flags[0])
    print("In doubt:", ", ".join(f"{name} {count}" for name, count in parts.most_common()))


def check_bone(tracer: vtbundle.Tracer, clips: list[str]) -> None:
    for path, _, spacing_mm in (clip.rpartition("=") for clip in clips):
        frames = vtbundle.read_series(path).frames
        stills = frames[np.linspace(0, len(frames) - 1, min(FRAMES, len(frames))).astype(int)]
        bones = [
            own.landmarks["PNS"] - own.landmarks["ANS"] for own in traced(tracer, list(stills))
        ]
        lengths = np.linalg.norm(np.concatenate(bones), axis=1) * float(spacing_mm)
        spread = np.nanstd(lengths, ddof=1)
        print(
            f"{Path(path).name}: {np.nanmean(lengths):.1f} mm, SD {spread:.2f}, {len(bones)} stills"
        )


def check_brains(tracer: vtbundle.Tracer) -> None:
    path = Path(nibabel.__file__).parent / "tests/data/example4d.nii.gz"
    slices = list(nibabel.load(path).get_fdata()[..., 0].T)
    print(f"{len(traced(tracer, slices))} of {len(slices)} axial slices traced")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--bundle")
    checks = parser.add_subparsers(dest="check", required=True)
    checks.add_parser("heads").add_argument("folder", metavar="FOLDER", type=Path)
    checks.add_parser("bone").add_argument("clips", metavar="CLIP=MM", nargs="+")
    checks.add_parser("brains")
    args = parser.parse_args()
    tracer = vtbundle.Tracer(args.bundle)
    if args.check == "heads":
        check_heads(tracer, args.folder)
    elif args.check == "bone":
        check_bone(tracer, args.clips)
    else:
        check_brains(tracer)


if __name__ == "__main__":
    main()
