"""`vtbundle serve`. Looking at the queue does without torch."""

import logging
import os
import signal
from datetime import datetime
from pathlib import Path

from vtbundle.errors import InputError, require
from vtbundle.pacs.config import Config, read_config
from vtbundle.pacs.spool import Spool

_log = logging.getLogger(__name__)


def _line(key: str, status: str, images: int, time: float, reason: str) -> str:
    since = f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M:%S}"
    return f"{key}  {status:9}  {images or '-':>6}  {since}  {reason}".rstrip()


def _show(spool: Spool) -> int:
    if not os.access(spool.root / "series", os.R_OK):
        raise InputError(
            f"{spool.root} is no spool that you can read. Run this as the node's user."
        )
    queued, refused = spool.queued(), spool.turned_away()
    finished = sorted(spool.finished(), key=lambda key: spool.state(key).time)
    print(f"{'series':20}  {'status':9}  images  {'since':19}  reason")
    failed = 0
    for key in [*finished, *queued]:
        state, names = spool.state(key), {path.name for path in spool.images(key)}
        status, reason = (
            (state.status, state.reason) if names <= set(state.images) else ("waiting", "")
        )
        since = spool.last_arrival(key) if status == "waiting" else state.time
        print(_line(key, status, len(names) or len(state.images), since, reason))
        failed += status != "waiting" and state.is_stuck
    for key in refused:
        reason = "There was no room for it. Send it again."
        print(_line(key, "refused", spool.lacking(key), spool.last_refusal(key), reason))
    print(
        f"{len(queued)} in the spool, {failed} of them failed or held up; {len(finished)} finished."
    )
    return int(failed > 0)


def _run(config: Config) -> int:
    node = require("vtbundle.pacs.node", "dicom")
    require("vtbundle.dicom_results.report", "dicom")
    server = node.Node(config, node.Tracer(config.bundle))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server.stop())
    listen = config.listen
    server.run(lambda port: _log.info("%s listens on %s:%d.", listen.ae_title, listen.host, port))
    return 0


def serve(config: Path, status: bool, retry: str | None, discard: str | None) -> int:
    """Run the node or, for a running or stopped one, show the queue or leave a request."""
    settings = read_config(config)
    spool = Spool(settings.spool, settings.limits)
    if key := retry or discard:
        spool.request(key, "retry" if retry else "discard")
        return 0
    return _show(spool) if status else _run(settings)
