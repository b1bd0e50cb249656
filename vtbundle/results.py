"""Write one scan's results folder."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from vtbundle.errors import InputError
from vtbundle.io.atomic import atomic_folder
from vtbundle.io.tables import write_contours, write_landmarks, write_measures
from vtbundle.io.tracing_file import save_tracing
from vtbundle.io.tracing_folder import RESULT_NAME
from vtbundle.measures.gaps import gap_measures
from vtbundle.report.page import write_report
from vtbundle.series import Series
from vtbundle.tracing import Tracing


def write_results(series: Series, tracing: Tracing, folder: str | Path) -> None:
    """Write the CSV files, the report and the tracing file. None appears before all are whole."""
    if (tracing.frame_count, *tracing.frame_shape) != series.frames.shape:
        raise InputError(f"The tracing is of another size than {series.name}. Give its own scan.")
    with atomic_folder(Path(folder)) as scratch, ThreadPoolExecutor() as pool:
        measures = pool.submit(gap_measures, tracing)
        write_report(series, tracing, scratch / "report.html")
        write_measures(tracing, measures.result(), scratch / "measures.csv")
        write_contours(tracing, scratch / "contours.csv")
        write_landmarks(tracing, scratch / "landmarks.csv")
        save_tracing(tracing, scratch / RESULT_NAME)
