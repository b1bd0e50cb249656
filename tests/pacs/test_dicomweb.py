import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hospital import write_config
from support import item, write_dicom

from vtbundle import VtbundleError
from vtbundle.pacs.config import read_config
from vtbundle.pacs.delivery import RefusedError, UnavailableError, deliver
from vtbundle.pacs.web import download

JSON, XML = "application/dicom+json", "application/dicom+xml"
STORED = item(ReferencedSOPSequence=[item(ReferencedSOPInstanceUID="1.9")]).to_json()
STORED_XML = """<NativeDicomModel xmlns="http://dicom.nema.org/PS3.19/models/NativeDICOM">
<DicomAttribute tag="00081199" vr="SQ"><Item number="1"><DicomAttribute tag="00081155" vr="UI">
<Value number="1">1.9</Value></DicomAttribute></Item></DicomAttribute></NativeDicomModel>"""
FULL_XML = STORED_XML.replace("1199", "1198").replace("1155", "1197").replace("1.9", "42752")


def failed(reason):
    entry = item(ReferencedSOPInstanceUID="1.9", FailureReason=reason)
    return item(FailedSOPSequence=[entry]).to_json()


@contextmanager
def answering(status, kind, body):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("status", "kind", "body", "error"),
    [
        (200, f"{JSON}; charset=utf-8", STORED, None),
        (202, "Application/DICOM+XML;charset=UTF-8", STORED_XML, None),
        (409, f"{JSON};charset=utf-8", failed(0x0111), None),
        (409, JSON, failed(45070), None),
        (409, JSON, failed(0xA701), UnavailableError),
        (202, XML, FULL_XML, UnavailableError),
        (409, JSON, failed(0x0122), RefusedError),
        (202, JSON, failed(0xC122), RefusedError),
        (415, "text/plain", "no", RefusedError),
        (503, "text/plain", "later", UnavailableError),
        (200, JSON, STORED.replace("1.9", "1.8"), UnavailableError),
        (200, "text/html", "<p>Log in", UnavailableError),
    ],
)
def test_a_result_is_deleted_only_if_the_server_has_it(tmp_path, frames, status, kind, body, error):
    path = write_dicom(tmp_path / "out/presentation_state_1.dcm", frames, SOPInstanceUID="1.9")
    with answering(status, kind, body.encode()) as url:
        config = read_config(write_config(tmp_path, 0, destination={"url": url}))
        if error:
            with pytest.raises(error):
                deliver(config, path.parent)
        else:
            deliver(config, path.parent)
    assert path.exists() == bool(error)


def test_part_of_a_series_is_not_taken_for_the_whole(tmp_path, frames):
    image = write_dicom(tmp_path / "a.dcm", frames[0]).read_bytes()
    kind = 'multipart/related; type="application/dicom"; boundary=end'
    body = b"--end\r\nContent-Type: application/dicom\r\n\r\n" + image + b"\r\n--end--"
    with answering(200, kind, body) as url:
        download(f"{url}/studies/1.2/series/1.2.3", tmp_path / "whole")
    with answering(206, kind, body) as url, pytest.raises(VtbundleError, match="only some"):
        download(f"{url}/studies/1.2/series/1.2.3", tmp_path / "part")
    assert len(list(tmp_path.glob("whole/*/*.dcm"))) == 1 and not (tmp_path / "part").exists()
