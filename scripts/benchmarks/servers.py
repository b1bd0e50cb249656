"""Time MONAI Label and the DICOM node, each as a server of its own on the loopback address."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pydicom
import requests
import yaml
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt

from benchmarks.formats import dicom_folder
from benchmarks.inputs import FPS, Input
from benchmarks.timing import print_table, seconds, watched

_SENDERS = 4


@contextmanager
def _server(row: list[str], *arguments: Any) -> Iterator[int]:
    """Run a vtbundle command and yield its port. At the end, add its peak memory to the row."""
    with watched("-m", "vtbundle", *arguments) as process:
        try:
            said = ""
            while "listens" not in (line := process.stdout.readline()):
                said += line
                if not line:
                    raise SystemExit(said)
            threading.Thread(target=process.stdout.read, daemon=True).start()
            yield int(line.strip().rstrip(".").rpartition(":")[2])
        finally:
            process.terminate()
        row.append(f"{float(process.stderr.read().split()[-1]):.2f}")


def _label(given: Input, row: list[str]) -> None:
    with _server(row, "label", given.folder, "--port", 0) as port:

        def infer(names: list[str]) -> None:
            for name in names:
                url = f"http://127.0.0.1:{port}/infer/vocal_tract?image={name}"
                requests.post(url, data={"params": f'{{"fps": {FPS}}}'}).raise_for_status()

        names = [path.stem for path in given.folder.glob("[!.]*.*")]
        infer(names[:1])  # The first request loads the model.
        row.append(f"{seconds(lambda: infer(names)):.2f}")


def _send(port: int, folder: Path) -> None:
    sender = AE("MR")
    sender.add_requested_context(pydicom.uid.MRImageStorage, pydicom.uid.ExplicitVRLittleEndian)
    link = sender.associate("127.0.0.1", port, ae_title="VTBUNDLE")
    for path in folder.iterdir():
        assert link.send_c_store(path).Status == 0
    link.release()


def _node(given: Input, row: list[str], scratch: Path) -> None:
    folders = [
        dicom_folder(scratch / str(i), frames, SeriesInstanceUID=pydicom.uid.generate_uid())
        for i, frames in enumerate(given.scans)
    ]
    pacs, finished = AE("PACS"), threading.Semaphore(0)
    pacs.maximum_pdu_size = 2**20
    last = "True Color" if len(given.scans[0]) > 1 else "Secondary Capture"

    def store(event: Any) -> int:
        if last in event.request.AffectedSOPClassUID.name:
            finished.release()
        return 0

    for context in AllStoragePresentationContexts:
        pacs.add_supported_context(context.abstract_syntax, ALL_TRANSFER_SYNTAXES)
    address = pacs.start_server(("127.0.0.1", 0), False, evt_handlers=[(evt.EVT_C_STORE, store)])
    to = {"ae_title": "PACS", "host": "127.0.0.1", "port": address.server_address[1]}
    config = {"spool": "spool", "listen": {"port": 0}, "destination": to}
    (scratch / "node.yaml").write_text(yaml.safe_dump(config))
    with _server(row, "serve", scratch / "node.yaml") as port:
        with ThreadPoolExecutor(_SENDERS) as senders:
            sending = seconds(lambda: list(senders.map(lambda own: _send(port, own), folders)))
        began = time.perf_counter()
        assert all(finished.acquire(timeout=300) for _ in folders), "A result did not come."
        row += [f"{sending:.1f}", f"{time.perf_counter() - began:.1f}"]
    pacs.shutdown()


def _row(given: Input) -> list[str]:
    _label(given, row := [given.title])
    with TemporaryDirectory() as scratch:
        _node(given, row, Path(scratch))
    return row


def servers(inputs: list[Input]) -> None:
    header = ["Input", "`/infer`", "Peak GB", "Node: receiving", "Then, to the last result"]
    print_table([*header, "Peak GB"], map(_row, inputs))
