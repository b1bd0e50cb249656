"""Time the DICOM node, MONAI Label, the report, single frames and many short clips.

SERIES is a folder with one single-frame DICOM series, and CLIP a long video. The documented figures
use the Siemens series and the USC clip that docs/development.md names.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pydicom
import requests
import yaml
from playwright.sync_api import sync_playwright
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt

import vtbundle


def seconds(action: Callable[[], Any], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


@contextmanager
def server(*arguments: str | Path) -> Iterator[int]:
    """Run a vtbundle command, and yield the port on which it says that it listens."""
    command = [sys.executable, "-m", "vtbundle", *arguments]
    with subprocess.Popen(command, stdout=-1, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        try:
            line = next(line for line in process.stdout if "listens" in line)
            yield int(line.strip().rstrip(".").rpartition(":")[2])
        finally:
            process.terminate()


def send_series(port: int, images: list[pydicom.Dataset], count: int) -> str:
    """Send a new series of that many frames, and return its UID."""
    sender, uid = AE("MR"), pydicom.uid.generate_uid()
    sender.add_requested_context(images[0].SOPClassUID, images[0].file_meta.TransferSyntaxUID)
    link = sender.associate("127.0.0.1", port, ae_title="VTBUNDLE")
    for number in range(count):
        image = images[number % len(images)]
        image.SeriesInstanceUID, image.SOPInstanceUID = uid, pydicom.uid.generate_uid()
        image.AcquisitionTime = f"1200{0.065 * number:09.6f}"
        assert link.send_c_store(image).Status == 0
    link.release()
    return uid


def node(series: Path, scratch: Path) -> None:
    pacs, cines = AE("PACS"), []

    def store(event: Any) -> int:
        if "True Color" in event.request.AffectedSOPClassUID.name:  # It is sent last.
            cines.append(event.request.AffectedSOPInstanceUID)
        return 0

    def wait_for(count: int) -> None:
        while len(cines) < count:
            time.sleep(0.02)

    def read() -> list[pydicom.Dataset]:
        return [pydicom.dcmread(path) for path in sorted(series.iterdir())]

    for context in AllStoragePresentationContexts:
        pacs.add_supported_context(context.abstract_syntax, ALL_TRANSFER_SYNTAXES)
    address = pacs.start_server(("127.0.0.1", 0), False, evt_handlers=[(evt.EVT_C_STORE, store)])
    to = {"ae_title": "PACS", "host": "127.0.0.1", "port": address.server_address[1]}
    config = {"spool": "spool", "listen": {"port": 0}, "destination": to}
    (scratch / "node.yaml").write_text(yaml.safe_dump(config))
    with server("serve", scratch / "node.yaml") as port:
        waits = []
        for done in range(3):
            send_series(port, read(), 200)
            waits.append(seconds(lambda: wait_for(done + 1), 1))  # noqa: B023
        print(f"node, 200 frames: {statistics.median(waits):.1f} s after the last image")
        began = time.perf_counter()
        with ThreadPoolExecutor(4) as senders:
            list(senders.map(lambda _: send_series(port, read(), 25), range(50)))
        wait_for(53)
        spent = time.perf_counter() - began
        print(
            f"node, 50 series of 25 frames from 4 senders: {len(set(cines)) - 3} in {spent:.0f} s"
        )
    pacs.shutdown()


def label(frames: np.ndarray, scratch: Path) -> None:
    (studies := scratch / "studies").mkdir()
    np.save(studies / "clip.npy", frames[:100])
    with server("label", studies, "--port", "0") as port:
        url = f"http://127.0.0.1:{port}/infer/vocal_tract?image=clip"
        spent = seconds(lambda: requests.post(url).raise_for_status(), 5)
    print(f"MONAI Label, /infer of 100 frames: {spent:.2f} s")


def report(series: vtbundle.Series, tracer: vtbundle.Tracer, scratch: Path) -> None:
    tracing, page = tracer.trace(series), scratch / "out/report.html"
    spent = seconds(lambda: vtbundle.write_results(series, tracing, page.parent))
    print(f"measures, report and all other files: {spent:.2f} s")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        spent = seconds(lambda: browser.new_page().goto(page.as_uri()))
    print(f"report: {page.stat().st_size / 1e6:.1f} MB, opens in {spent:.1f} s")


def many_clips(frames: np.ndarray, count: int, scratch: Path) -> None:
    (clips := scratch / "clips").mkdir()
    for number in range(count):
        np.save(clips / f"{number}.npy", frames[number % (len(frames) - 20) :][:20])
    command = [sys.executable, "-m", "vtbundle", "trace", clips, "-o", scratch / "many"]
    first, again = (seconds(lambda: subprocess.run(command, capture_output=True), 1) for _ in "12")
    print(f"{count} clips of 20 frames: {first:.0f} s, and {again:.1f} s with nothing left to do")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", metavar="SERIES", type=Path)
    parser.add_argument("clip", metavar="CLIP", type=Path)
    parser.add_argument("--clips", type=int, default=200, help="how many short clips")
    args = parser.parse_args()
    series, tracer = vtbundle.read_series(args.clip), vtbundle.Tracer()
    frames = iter(series.frames[::20])
    print(f"one frame, warm: {1000 * seconds(lambda: tracer.trace(next(frames)), 41):.0f} ms")
    with TemporaryDirectory() as scratch:
        report(series, tracer, Path(scratch))
        label(series.frames, Path(scratch))
        node(args.series, Path(scratch))
        many_clips(series.frames, args.clips, Path(scratch))


if __name__ == "__main__":
    main()
