"""STOW-RS (DICOM PS3.18, 10.5 and annex I).

dicomweb-client drops a reply whose Content-Type has a parameter, and the reasons of a failure.
"""

import json
import uuid
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import requests

from vtbundle.pacs.web import TIMEOUT_S, requesting

_FAILURE_REASON, _STORED, _INSTANCE = "00081197", "00081199", "00081155"


class Receipt(NamedTuple):
    """What a server said of the one object that it was sent.

    Attributes:
        stored: The instance UIDs that it lists as stored.
        failure: Its `FailureReason`, if it gives one.
    """

    http_status: int
    stored: tuple[str, ...] = ()
    failure: int | None = None


type _Value = tuple[tuple[str, ...], str]  # The tags that lead to a value, and that value.


def _from_json(dataset: dict, above: tuple[str, ...] = ()) -> Iterator[_Value]:
    for tag, element in dataset.items():
        for value in element.get("Value") or ():
            if isinstance(value, dict) and element.get("vr") != "PN":
                yield from _from_json(value, (*above, tag))
            else:
                yield (*above, tag), str(value)


def _from_xml(dataset: ElementTree.Element, above: tuple[str, ...] = ()) -> Iterator[_Value]:
    for element in dataset.findall("{*}DicomAttribute"):
        tags = (*above, element.attrib["tag"])
        yield from ((tags, (value.text or "").strip()) for value in element.findall("{*}Value"))
        for item in element.findall("{*}Item"):
            yield from _from_xml(item, tags)


def _values(reply: requests.Response) -> list[_Value]:
    kind = reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if kind.endswith("xml"):
        return list(_from_xml(ElementTree.fromstring(reply.content)))
    content = json.loads(reply.content)
    return [
        v for own in (content if isinstance(content, list) else [content]) for v in _from_json(own)
    ]


def store(session: requests.Session, url: str, content: bytes) -> Receipt:
    """Send one DICOM file. A reply that is no DICOM gives a receipt that lists nothing."""
    boundary = uuid.uuid4().hex
    headers = {
        "Content-Type": f'multipart/related; type="application/dicom"; boundary={boundary}',
        "Accept": "application/dicom+json",
    }
    head, tail = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--"
    with requesting():
        body = head.encode() + content + tail.encode()
        reply = session.post(f"{url.rstrip('/')}/studies", body, headers=headers, timeout=TIMEOUT_S)
    try:
        values = _values(reply)
        stored = tuple(value for tags, value in values if tags == (_STORED, _INSTANCE))
        failures = (int(value) for tags, value in values if tags[-1] == _FAILURE_REASON)
        return Receipt(reply.status_code, stored, next(failures, None))
    except ValueError, TypeError, LookupError, AttributeError, ElementTree.ParseError:
        return Receipt(reply.status_code)
