"""Serve MONAI Label's own web application on loopback, for `vtbundle label`.

It has no login, and by default any web page may call it. Here, calls from pages are refused.
"""

import json
import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

import uvicorn
from fastapi import Request, Response
from fastapi.responses import JSONResponse
from monailabel.app import app
from monailabel.interfaces.utils.app import app_instance

from vtbundle.errors import VtbundleError, first_line
from vtbundle.lifeline import when_parent_ends

MAX_UPLOAD_BYTES = 2**31
_LOCAL = ("127.0.0.1", "localhost")


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"detail": message}, status)


@app.middleware("http")
async def _guard(request: Request, forward: Callable[[Request], Awaitable[Response]]) -> Response:
    host, headers = request.headers.get("host", ""), request.headers
    own_page = headers.get("origin", f"http://{host}") == f"http://{host}"
    if urlsplit(f"//{host}").hostname not in _LOCAL or not own_page:
        return _refusal(403, "Only programs on this machine may call. Use 127.0.0.1 or localhost.")
    if int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES or "transfer-encoding" in headers:
        return _refusal(413, "An upload must state its length, and be under 2 GiB.")
    if request.url.path.startswith(("/proxy", "/session", "/batch", "/infer/wsi", "/scoring")):
        return _refusal(404, "This app does not do that.")
    try:
        return await forward(request)
    except VtbundleError as error:
        return _refusal(400, str(error))
    except json.JSONDecodeError:
        return _refusal(400, "params is no valid JSON.")


def main(port: int) -> None:
    try:
        listener = socket.create_server((_LOCAL[0], port))
        app_instance().on_init_complete()
    except OSError as error:
        sys.exit(f"error: Port {port} cannot be used: {first_line(error)}. Give another --port.")
    except VtbundleError as error:
        sys.exit(f"error: {error}")
    print(f"MONAI Label listens on http://{_LOCAL[0]}:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    when_parent_ends(lambda: os.killpg(os.getpid(), signal.SIGTERM))  # It leads its group.
    main(int(sys.argv[1]))
