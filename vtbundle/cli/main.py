"""The `vtbundle` command. Nothing heavy is imported until the arguments are known to be right."""

import argparse
import gc
import logging
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from vtbundle.cli.arguments import COMMANDS
from vtbundle.errors import VtbundleError
from vtbundle.version import VERSION


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vtbundle",
        description="Trace the vocal tract in midsagittal MRI.",
        epilog="For research only. This is not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"vtbundle {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, summary, add_arguments) in COMMANDS.items():
        add_arguments(commands.add_parser(name, help=summary, description=summary).add_argument)
    return parser


def _command(name: str) -> Callable[..., int]:
    """Import a command. The garbage collector would spend a second on torch's many objects."""
    if (module := f"vtbundle.cli.{COMMANDS[name][0]}") not in sys.modules:
        gc.disable()
        try:
            import_module(module)
        finally:
            gc.freeze()
            gc.enable()
    return getattr(sys.modules[module], name.replace("-", "_"))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status, which is 0 only if all of it succeeded."""
    options = vars(_parser().parse_args(arguments))
    log, console = logging.getLogger("vtbundle"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(console)
    # Libraries would add their own account of an error that is reported here in one line.
    logging.getLogger().addHandler(quiet := logging.NullHandler())
    try:
        return _command(options.pop("command"))(**options)
    except VtbundleError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The results that were finished are kept.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(console)
        logging.getLogger().removeHandler(quiet)
