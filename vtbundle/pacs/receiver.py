"""Answer C-ECHO and C-STORE, and put each image into the spool before acknowledging it."""

import logging
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from pydicom import Dataset, uid
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from vtbundle.errors import InputError, first_line
from vtbundle.io.dicom_kinds import LOCALISER, identify
from vtbundle.pacs.config import Config
from vtbundle.pacs.keys import hashed, owner_of
from vtbundle.pacs.spool import FullError, Spool

STORED, OUT_OF_RESOURCES, NOT_UNDERSTOOD = 0x0000, 0xA700, 0xC000

# A sender gets the first of these that it offers, and compresses to match. So each that may lose
# something comes after all that cannot. A deflated object could unpack to any size.
_LOSSLESS = [
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.RLELossless,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.JPEG2000MCLossless,
]
_SYNTAXES = _LOSSLESS + [
    syntax
    for syntax in map(uid.UID, ALL_TRANSFER_SYNTAXES)
    if syntax not in _LOSSLESS and "Deflate" not in syntax.name and "JPIP" not in syntax.name
]
_UID = re.compile(r"[0-9]+(\.[0-9]+)*")
_log = logging.getLogger(__name__)


def _status(code: int, comment: str) -> Dataset:
    _log.warning("An image was refused: %s.", comment)
    status = Dataset()
    status.Status, status.ErrorComment = code, comment[:64]
    return status


def _acknowledge(event: Any) -> None:
    """Confirm what came at once. A sender may hold each small image back until then, for 40 ms."""
    with suppress(AttributeError, OSError):  # Only Linux can, and the sender may be gone.
        event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


def _keep_from_loss(event: Any) -> None:
    """Refuse a sender's deflated images outright, if it would otherwise compress them lossily."""
    for offer in event.assoc.requestor.primitive.presentation_context_definition_list:
        if uid.DeflatedExplicitVRLittleEndian in offer.transfer_syntax:
            kept = [syntax for syntax in offer.transfer_syntax if syntax in _LOSSLESS]
            offer.transfer_syntax = kept or [uid.DeflatedExplicitVRLittleEndian]


class Receiver:
    """The node's listening side. `arrived` is called whenever there may be new work."""

    def __init__(self, config: Config, spool: Spool, arrived: Callable[[], None]) -> None:
        self.config, self.spool, self._arrived = config, spool, arrived
        self._bytes: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
        self._carried: dict[Any, set[str]] = {}
        self._entity = AE(config.listen.ae_title)
        self._entity.require_called_aet = True
        self._entity.maximum_associations = config.limits.associations
        self._entity.maximum_pdu_size = 2**20
        self._entity.add_supported_context(Verification)
        for context in AllStoragePresentationContexts:
            self._entity.add_supported_context(str(context.abstract_syntax), _SYNTAXES)

    def start(self) -> int:
        """Listen, and return the port."""
        listen = self.config.listen
        handlers: list = [
            (evt.EVT_REQUESTED, self._check_caller),
            (evt.EVT_REQUESTED, _keep_from_loss),
            (evt.EVT_DATA_RECV, self._count),
            (evt.EVT_DATA_RECV, _acknowledge),
            (evt.EVT_C_STORE, self._store),
            (evt.EVT_CONN_CLOSE, self._closed),
        ]
        context = listen.tls.context(serving=True) if listen.tls else None
        try:
            server = self._entity.start_server((listen.host, listen.port), False, context, handlers)
        except OSError as error:
            raise InputError(
                f"The node cannot listen on {listen.host}:{listen.port}: {first_line(error)}. "
                "Give another host or port."
            ) from None
        assert server
        return int(server.server_address[1])

    def stop(self) -> None:
        """Stop listening, and end all associations."""
        self._entity.shutdown()

    def is_sending(self, key: str) -> bool:
        """Whether an association that has carried images of a series is still open."""
        return any(key in keys for own, keys in list(self._carried.items()) if own.is_established)

    def _check_caller(self, event: Any) -> None:
        peer, callers = event.assoc.requestor, self.config.listen.callers
        title = peer.primitive.calling_ae_title
        if callers and not any(caller.matches(title, peer.address) for caller in callers):
            _log.warning("%r at %s is not among the callers, and was refused.", title, peer.address)
            event.assoc.acse.send_reject(0x01, 0x01, 0x03)
            event.assoc.kill()

    def _count(self, event: Any) -> None:
        self._bytes[event.assoc] = total = self._bytes.get(event.assoc, 0) + len(event.data)
        if total > self.config.limits.image_mb * 1e6:
            _log.warning("An image of over %g MB was cut off.", self.config.limits.image_mb)
            event.assoc.dul.socket.close()

    def _closed(self, event: Any) -> None:
        self._carried.pop(event.assoc, None)
        self._arrived()

    def _store(self, event: Any) -> int | Dataset:
        self._bytes[event.assoc] = 0
        try:
            identity, image = identify(event.dataset), str(event.dataset.SOPInstanceUID)
            owner = owner_of(event.dataset)
        except Exception:  # Its message could quote the patient's tags.
            return _status(NOT_UNDERSTOOD, "Its header cannot be read")
        if not all(len(u) <= 64 and _UID.fullmatch(u) for u in (*identity[:2], image)):
            return _status(NOT_UNDERSTOOD, "Its study, series or instance UID is not valid")
        key = self.spool.key_for(hashed(identity.study, identity.series), owner)
        carried = self._carried.setdefault(event.assoc, set())
        try:
            # Only all of its images tell whether a localiser is one.
            if identity.unwanted in ("", LOCALISER):
                carried.add(key)
                self.spool.add(key, hashed(image), event.encoded_dataset())
            elif f"not {key}" not in carried:
                self.spool.skip(key, owner, f"The series {identity.unwanted}.")
                _log.info("Series %s %s, and is skipped.", key, identity.unwanted)
                carried.add(f"not {key}")
        except (FullError, OSError) as error:
            with suppress(OSError):  # The sender is told in any case.
                self.spool.refuse(key, hashed(image))
            return _status(OUT_OF_RESOURCES, first_line(error))
        return STORED
