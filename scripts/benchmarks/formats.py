"""Time every reader and writer, on files made by the tests' writers."""

import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tifffile
from playwright.sync_api import sync_playwright

import vtbundle
from benchmarks.inputs import FPS, Input
from benchmarks.timing import ROOT, print_table, seconds

sys.path.append(str(ROOT / "tests"))
support = import_module("support")

_SHORT_CLIPS = 10  # Each is read or written alone, so the rest would take as long.
_EXPORTS = (
    "tracing.npz", "contours.csv", "deeplabcut.csv", "points.parquet", "usc_track.mat", "rois.zip",
    "points.mrk.json", "labels.nii.gz", "overlay.mp4", "figure.png", "figure.svg", "figure.pdf",
)  # fmt: skip
_READ_BACK = (".npz", ".csv", ".mat", ".zip", ".json")


def dicom_folder(folder: Path, frames: np.ndarray, **tags: Any) -> Path:
    def stamp(frame: int) -> dict[str, Any]:
        return {"AcquisitionTime": f"1200{frame / FPS:09.6f}"}

    return support.write_dicom_folder(folder, frames, stamp, **support.STUDY, **tags)


def _zipped(path: Path, frames: np.ndarray) -> None:
    shutil.make_archive(str(path.with_suffix("")), "zip", dicom_folder(path.parent / "in", frames))


_SCANS: dict[str, tuple[str, Callable[[Path, np.ndarray], Any]]] = {
    "MP4": ("s.mp4", partial(support.write_video, codec="libx264", pixels="yuv420p")),
    "DICOM, a file a frame": ("s", dicom_folder),
    "DICOM, zipped": ("s.zip", _zipped),
    "DICOM, multi-frame": ("s.dcm", partial(support.write_dicom, FrameTime=12)),
    "NIfTI, gzipped": ("s.nii.gz", lambda path, f: support.write_nifti(path, f.T[:, :, None])),
    "PNG sequence": ("s", support.write_images),
    "JPEG sequence": ("s", partial(support.write_images, suffix=".jpg")),
    "TIFF": ("s.tif", tifffile.imwrite),
    "NumPy": ("s.npy", np.save),
    "USC HDF5": ("s_recon.h5", lambda path, f: support.write_h5(path, "recon", f.swapaxes(1, 2))),
}


def _times(frames: np.ndarray, tracer: vtbundle.Tracer) -> Iterator[tuple[str, float]]:
    """Yield the seconds of each reader and writer on a scan. NaN is a refusal."""
    for title, (name, write) in _SCANS.items():
        with TemporaryDirectory() as folder:
            write(path := Path(folder, name), frames)
            read = partial(vtbundle.read_series, path, sequence=True)
            yield f"Read {title}", seconds(lambda read=read: read().blank)  # NumPy only maps it.
    with TemporaryDirectory() as folder:
        series = vtbundle.read_series(dicom_folder(Path(folder, "scan"), frames))
        tracing, results = tracer.trace(series), Path(folder, "results")
        write = partial(vtbundle.write_results, series, tracing, results)
        yield "Write the default files", seconds(write)
        yield "Write those and DICOM", seconds(partial(write, dicom=True))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            show = partial(browser.new_page().goto, (results / "report.html").as_uri())
            yield "Open the report in Chromium", seconds(show)
        for name in _EXPORTS:
            actions = {"Write": partial(vtbundle.export, tracing, Path(folder, name), series)}
            if name.endswith(_READ_BACK):
                actions["Read"] = partial(vtbundle.read_tracing, Path(folder, name))
            for verb, action in actions.items():
                try:
                    yield f"{verb} `{name}`", seconds(action)
                except vtbundle.VtbundleError:
                    yield f"{verb} `{name}`", np.nan


def formats(inputs: list[Input]) -> None:
    tracer, columns = vtbundle.Tracer(), []
    titles = list(dict(_times(inputs[0].scans[0], tracer)))  # This also imports each library.
    for given in inputs:
        runs = [list(dict(_times(f, tracer)).values()) for f in given.scans[:_SHORT_CLIPS]]
        times = 1000 * np.median(runs, 0)
        columns.append(["refused" if np.isnan(ms) else f"{ms:,.0f}" for ms in times])
    header = ["ms for one scan", *(given.title for given in inputs)]
    print_table(header, zip(titles, *columns, strict=True))
