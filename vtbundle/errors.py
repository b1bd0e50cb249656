"""Errors whose message is meant for the user: one line with the file, the cause and the remedy."""

from importlib import import_module
from typing import Any


class VtbundleError(Exception):
    """Base of every error that the user can put right."""


class InputError(VtbundleError):
    """A scan, a tracing or a training folder cannot be used."""


class UnsuitableError(InputError):
    """A sound series is of no use here, such as an axial one. In an export, that is no failure."""


class BundleError(VtbundleError):
    """A bundle cannot be found, loaded or trained."""


class OutputError(VtbundleError):
    """Results cannot be written."""


def first_line(error: BaseException) -> str:
    """Return a library's error as a phrase that fits into a one-line message."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.strip().splitlines()[0].rstrip(".:")


def user_error(error: BaseException | None) -> VtbundleError | None:
    """Return the error meant for the user that MONAI has wrapped in errors of its own, if any."""
    while error and not isinstance(error, VtbundleError):
        error = error.__cause__
    return error if isinstance(error, VtbundleError) else None


def require(module: str, extra: str) -> Any:
    """Import a module that comes with one of the package's extras."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise VtbundleError(
            f"This needs {error.name}. In vtbundle's folder, run: pip install '.[{extra}]'"
        ) from None
