"""The `vtbundle` command. Nothing heavy is imported until the arguments are known to be right."""

import argparse
import logging
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from vtbundle.errors import VtbundleError
from vtbundle.version import VERSION


def _positive(text: str) -> float:
    try:
        if 0 < (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is no positive number, such as 2.4")


def _spacing(text: str) -> tuple[float, float]:
    # A comma would be ambiguous: 2,4 is a decimal to some and a pair to others.
    x, _, y = text.lower().partition("x")
    return _positive(x), _positive(y or x)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vtbundle",
        description="Trace the vocal tract in midsagittal MRI.",
        epilog="For research only. This is not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"vtbundle {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)

    summary = "find 12 contours and 21 landmarks in each scan"
    trace = commands.add_parser("trace", help=summary, description=summary)
    add = trace.add_argument
    add("inputs", metavar="INPUT", nargs="+", help="a scan, or a folder to search for scans")
    add("-o", "--output", metavar="OUT", required=True, type=Path, help="folder for the results")
    add("--bundle", metavar="NAME|PATH", help="the bundle to run (default: vocal_tract)")
    add(
        "--spacing-mm",
        metavar="MM",
        type=_spacing,
        help="pixel size: 2.4, or width x height: 2x2.5",
    )
    add("--fps", metavar="HZ", type=_positive, help="frame rate, in place of the file's own")
    add("--sequence", action="store_true", help="take a folder's images as the frames of one clip")

    summary = "trace a simulated clip"
    demo = commands.add_parser("demo", help=summary, description=summary)
    demo.add_argument(
        "-o", "--output", metavar="OUT", default="demo", type=Path, help="folder (default: demo)"
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status, which is 0 only if every input was traced."""
    options = vars(_parser().parse_args(arguments))
    log, console = logging.getLogger("vtbundle"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(console)
    # Libraries would add their own account of an error that is reported here in one line.
    logging.getLogger().addHandler(quiet := logging.NullHandler())
    try:
        from vtbundle.cli import commands

        return getattr(commands, options.pop("command"))(**options)
    except VtbundleError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The results that were finished are kept.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(console)
        logging.getLogger().removeHandler(quiet)
