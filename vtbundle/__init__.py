"""Trace the vocal tract in midsagittal MRI. For research; this is not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vtbundle.anatomy import ARTICULATORS, LANDMARKS
    from vtbundle.errors import VtbundleError
    from vtbundle.exchange import export, read_tracing, to_pandas
    from vtbundle.io.reading import read_series
    from vtbundle.io.tracing_file import load_tracing, save_tracing
    from vtbundle.report.figure import plot
    from vtbundle.results import write_results
    from vtbundle.series import Series
    from vtbundle.simulator import simulate
    from vtbundle.tracer import Tracer, trace
    from vtbundle.tracing import Tracing

__all__ = [
    "ARTICULATORS",
    "LANDMARKS",
    "Series",
    "Tracer",
    "Tracing",
    "VtbundleError",
    "export",
    "load_tracing",
    "plot",
    "read_series",
    "read_tracing",
    "save_tracing",
    "simulate",
    "to_pandas",
    "trace",
    "write_results",
]

# Searched in this order, lightest first, so that only tracing itself imports torch.
_MODULES = (
    "errors", "anatomy", "tracing", "io.tracing_file", "simulator", "io.reading", "results",
    "report.figure", "exchange", "tracer",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("vtbundle.version").VERSION
    for module in _MODULES if name in __all__ else ():
        if hasattr(found := import_module(f"vtbundle.{module}"), name):
            return getattr(found, name)
    raise AttributeError(f"module 'vtbundle' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
