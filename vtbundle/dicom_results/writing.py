"""Write a traced series' DICOM results into a folder."""

from collections.abc import Callable, Collection
from pathlib import Path

from pydicom import Dataset

from vtbundle.dicom_results.captures import captures, cines
from vtbundle.dicom_results.key_frames import key_frames
from vtbundle.dicom_results.presentation_state import presentation_state
from vtbundle.dicom_results.source import Source
from vtbundle.errors import require
from vtbundle.measures.measuring import Measures
from vtbundle.quiet import no_warnings
from vtbundle.series import Series

KINDS = ("presentation_state", "report", "capture", "cine")


def write_dicom_results(
    series: Series, measures: Measures, folder: Path, kinds: Collection[str] = KINDS
) -> None:
    """Write `<kind>_1.dcm` and so on, for each of the kinds."""
    report = require("vtbundle.dicom_results.report", "dicom").measurement_report
    with no_warnings():
        source, chosen = Source(series, measures.shapes.tracing), key_frames(measures)
        is_grey = source.first.SamplesPerPixel == 1  # No other can have such a state.
        makers: dict[str, Callable[[], list[Dataset]]] = {
            "presentation_state": lambda: [presentation_state(source)] if is_grey else [],
            "report": lambda: [report(source, measures, chosen)],
            "capture": lambda: captures(source, chosen),
            "cine": lambda: cines(source),
        }
        for kind in kinds:
            for number, dataset in enumerate(makers[kind](), 1):
                dataset.save_as(folder / f"{kind}_{number}.dcm", enforce_file_format=True)
