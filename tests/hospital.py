"""A node in a thread or a process, a modality that sends to it, and a PACS that it sends to."""

import socket
import threading
import time
from contextlib import contextmanager

import pydicom
import yaml
from pynetdicom import AE, AllStoragePresentationContexts, evt
from support import STUDY, write_dicom_folder

from vtbundle.pacs.config import read_config
from vtbundle.pacs.node import Node


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def write_config(folder, pacs_port, **settings):
    config = {
        "spool": "spool",
        "listen": {"port": free_port()} | settings.pop("listen", {}),
        "destination": {"ae_title": "PACS", "host": "127.0.0.1", "port": pacs_port},
        "results": ["presentation_state"],
        "quiet_s": 0.2,
        "retry_s": 0.2,
    }
    (path := folder / "node.yaml").write_text(yaml.safe_dump(config | settings))
    return path


def images_of(folder, frames, **tags):
    write_dicom_folder(folder, frames, **(STUDY | tags))
    return [pydicom.dcmread(path) for path in sorted(folder.iterdir())]


def send(port, images, title="MR", **options):
    """Return each image's status, or None if the association is refused."""
    modality = AE(title)
    for kind, syntax in {(i.SOPClassUID, i.file_meta.TransferSyntaxUID) for i in images}:
        modality.add_requested_context(kind, syntax)
    link = modality.associate("127.0.0.1", port, ae_title="VTBUNDLE", **options)
    if not link.is_established:
        return None
    statuses = [link.send_c_store(image).get("Status") for image in images]
    link.release()
    return statuses


class Pacs:
    """Keeps all that it is sent, repeats too, in plain transfer syntaxes only."""

    def __init__(self):
        self.port, self.stored, self.status, self._entity = free_port(), [], 0, AE("PACS")
        self._entity.supported_contexts = AllStoragePresentationContexts

    def _store(self, event):
        if not self.status:
            self.stored.append(event.dataset)
        return self.status

    def start(self, tls=None):
        self._entity.start_server(
            ("127.0.0.1", self.port), False, tls, [(evt.EVT_C_STORE, self._store)]
        )

    def stop(self):
        self._entity.shutdown()

    def frames(self):
        """Return how many source images each presentation state refers to."""
        states = (dataset for dataset in self.stored if dataset.Modality == "PR")
        return [len(d.ReferencedSeriesSequence[0].ReferencedImageSequence) for d in states]


@contextmanager
def running(config_path, tracer):
    node, ready = Node(read_config(config_path), tracer), threading.Event()
    (thread := threading.Thread(target=node.run, args=[lambda port: ready.set()])).start()
    try:
        assert ready.wait(30)
        node.port = node.config.listen.port
        yield node
    finally:
        node.stop()
        thread.join()


def statuses(node):
    return [node.spool.state(key).status for key in node.spool.queued() + node.spool.finished()]
