"""Measure the speed and memory of every interface, reader and writer, and of the peers.

DATA holds the public data that docs/development.md lists. Runs on Linux and macOS.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import commands, floor, formats, peers, servers
from benchmarks.inputs import make_inputs

PARTS = ("floor", "commands", "formats", "servers", "training", "peers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", metavar="DATA", type=Path)
    add("--only", nargs="+", choices=PARTS, default=PARTS)
    add("--repeats", type=int, default=3, help="runs to take the median of, where they are short")
    add("--clips", type=int, default=1000, help="how many short clips")
    add("--runs", type=Path, help="what compare_methods.py has trained")
    add("--nnunet", metavar="PYTHON", type=Path, help="of an environment with nnunetv2")
    args = parser.parse_args()
    if "peers" in args.only and not (args.runs and args.nnunet):
        parser.error("The peers need --runs and --nnunet. Give them, or other parts with --only.")
    print(f"{os.cpu_count()} cores\n")
    with TemporaryDirectory() as scratch:
        inputs = make_inputs(args.data, Path(scratch), args.clips)
        parts = {
            "floor": lambda: floor.floor(inputs[1], args.repeats),
            "commands": lambda: commands.commands(inputs, Path(scratch), args.repeats),
            "formats": lambda: formats.formats(inputs),
            "servers": lambda: servers.servers(inputs),
            "training": commands.training,
            "peers": lambda: peers.peers(args.data, args.runs.absolute(), args.nnunet),
        }
        for part in args.only:
            parts[part]()


if __name__ == "__main__":
    main()
