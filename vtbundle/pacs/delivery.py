"""Send results to the destination. A file is deleted only once the destination has taken it."""

import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pydicom
from pydicom import uid
from pynetdicom import AE, build_context, evt

from vtbundle.errors import VtbundleError
from vtbundle.pacs import stow, web
from vtbundle.pacs.config import Config

_PLAIN = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
_REFUSING = (400, 409, 413, 415)
_DUPLICATE = 0x0111
_DUPLICATE_IN_AZURE, _BUSY_IN_AZURE, _RESOURCE_LIMITATION = 45070, 45071, 0x0213


class UnavailableError(VtbundleError):
    """The destination cannot take anything now. It may later."""


class RefusedError(VtbundleError):
    """The destination will not take these objects."""


def _refusal(path: Path, cause: str) -> str:
    return f"{path.stem.rpartition('_')[0]} ({cause})"


def _is_full(status: int) -> bool:
    return status >> 8 == 0xA7 or status == _RESOURCE_LIMITATION


def _send_at_once(event: Any) -> None:
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _c_store(config: Config, paths: Sequence[Path]) -> list[str]:
    to, refused = config.destination, []
    datasets = {path: pydicom.dcmread(path) for path in paths}
    kinds = {(d.SOPClassUID, d.file_meta.TransferSyntaxUID) for d in datasets.values()}
    offers = sorted({(kind, syntax) for kind, own in kinds for syntax in (own, *_PLAIN)})
    entity = AE(config.listen.ae_title)
    entity.connection_timeout, entity.dimse_timeout, entity.network_timeout = 10, 120, 120
    try:
        link = entity.associate(
            str(to.host),
            int(to.port or 0),
            [build_context(*offer) for offer in offers],
            str(to.ae_title),
            tls_args=(to.tls.context(serving=False), str(to.host)) if to.tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, _send_at_once)],
        )
    except OSError:
        raise UnavailableError("The destination's host is not known") from None
    if not link.is_established and not link.rejected_contexts:
        cause = "rejects this node's AE title" if link.is_rejected else "does not answer"
        raise UnavailableError(f"The destination {cause}")
    accepted = {(c.abstract_syntax, c.transfer_syntax[0]) for c in link.accepted_contexts}
    try:
        for path, dataset in datasets.items():
            kind, syntax = dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID
            if kind not in dict(accepted):
                refused.append(_refusal(path, "its SOP class"))
                continue
            if syntax.is_compressed and (kind, syntax) not in accepted:
                dataset.decompress(generate_instance_uid=False)
            status = link.send_c_store(dataset).get("Status") if link.is_established else None
            if status is None or _is_full(status) or status == 0x0110:
                raise UnavailableError("The destination broke off, or is out of resources")
            if status in (0x0000, _DUPLICATE) or status >> 12 == 0xB:
                path.unlink()
            else:
                refused.append(_refusal(path, f"status {status:04X}"))
    finally:
        link.release()
    return refused


def _stow(config: Config, paths: Sequence[Path]) -> list[str]:
    url, refused = str(config.destination.url), []
    with web.session_for(url, config.destination.tls) as session:
        for path in paths:
            try:
                status, stored, failure = stow.store(session, url, path.read_bytes())
            except web.WebError as error:
                raise UnavailableError(str(error)) from None
            own = pydicom.dcmread(path, stop_before_pixels=True).SOPInstanceUID
            if failure in (_DUPLICATE, _DUPLICATE_IN_AZURE) or (not failure and own in stored):
                path.unlink()
            elif failure and (_is_full(failure) or failure == _BUSY_IN_AZURE):
                raise UnavailableError("The destination is out of resources")
            elif status in _REFUSING or (failure and status < 300):
                cause = f"status {failure:04X}" if failure else f"HTTP {status}"
                refused.append(_refusal(path, cause))
            elif status >= 300:
                raise UnavailableError(f"The DICOMweb server answered with HTTP {status}")
            else:  # Such as a page that asks for a login.
                raise UnavailableError("The destination answers, but confirms no storage")
    return refused


def deliver(config: Config, outbox: Path) -> None:
    """Send and delete each result in the folder that is of a wanted kind."""
    send = _stow if config.destination.url else _c_store
    paths = [path for kind in config.results for path in sorted(outbox.glob(f"{kind}_*.dcm"))]
    if paths and (refused := send(config, paths)):
        raise RefusedError(
            f"The destination refused: {', '.join(dict.fromkeys(refused))}. "
            "Have it accept these, or take them out of results."
        )
