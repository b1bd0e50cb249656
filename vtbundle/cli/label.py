"""`vtbundle label`, `vtbundle submit` and `vtbundle edit`."""

import getpass
import json
import os
import signal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vtbundle.errors import InputError, require
from vtbundle.io.exchange.slicer import join_markups
from vtbundle.io.label_server import LabelServer
from vtbundle.label import environment
from vtbundle.lifeline import tied_child


def label(studies: Path | None, port: int, bundle: str | None, setup: bool) -> int:
    """Set up MONAI Label's environment, or run its server until it is stopped."""
    if setup:
        print(f"MONAI Label is set up in {environment.set_up()}. Start it: vtbundle label STUDIES")
        if studies is None:
            return 0
    if studies is None or not studies.is_dir():
        raise InputError(f"{studies or 'STUDIES'} is no folder. Give the folder with your scans.")
    python = environment.python()
    with TemporaryDirectory(prefix="vtbundle-label-") as scratch:
        is_folder = bundle and Path(bundle).is_dir()
        settings = {
            "PYTHONPATH": scratch,  # MONAI Label starts no training without one.
            "TMPDIR": scratch,  # MONAI Label leaves a refused upload behind.
            "MONAI_LABEL_APP_DIR": str(environment.APP),
            "MONAI_LABEL_STUDIES": str(studies.resolve()),
            "MONAI_LABEL_APP_CONF": json.dumps(
                {"bundle": str(Path(bundle or "").resolve()) if is_folder else bundle}
            ),
            "MONAI_LABEL_SESSIONS": "false",
            "MONAI_LABEL_AUTO_UPDATE_SCORING": "false",
        }
        command = [str(python), "-m", "vtbundle.label.server", str(port)]
        with tied_child(command, env=os.environ | settings, cwd=scratch, process_group=0) as server:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # Training ends too.
                signal.signal(number, lambda *_: os.killpg(server.pid, signal.SIGTERM))
            return max(server.wait(), 0)


def submit(files: list[Path], scan: str, frames: list[range] | None, server: str) -> int:
    """Send a label, or the several files in which Slicer saves one."""
    if lacking := [path for path in files if not path.is_file()]:
        raise InputError(f"{lacking[0]} is no file. Check the path.")
    listed = [frame for part in frames for frame in part] if frames else None
    with TemporaryDirectory() as scratch:
        upload = files[0]
        if len(files) > 1 or upload.suffix.lower() == ".json":
            join_markups(files, upload := Path(scratch, "label.mrk.json"))
        confirmed = LabelServer(server).submit(scan, upload, listed, getpass.getuser())
    print(f"{scan} has {len(confirmed)} confirmed frames.")
    return 0


def edit(
    scan: Path | None, tracing: Path | None, bundle: str | None, server: str | None, **scale: Any
) -> int:
    """Open the editor, and return when its window closes."""
    return require("vtbundle.editor.window", "editor").run(scan, tracing, bundle, server, **scale)
