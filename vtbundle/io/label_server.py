"""Talk to a `vtbundle label` server. MONAI Label's own client needs that server's environment."""

import json
from pathlib import Path
from typing import Any

import requests

from vtbundle.errors import VtbundleError

DEFAULT_URL = "http://127.0.0.1:8000"
_TIMEOUT_S = (5, 3600)  # The first offer waits until every scan is rated.


class LabelServer:
    """Scans go by their names on the server."""

    def __init__(self, url: str = DEFAULT_URL) -> None:
        self.url, self._session = url.rstrip("/"), requests.Session()
        self._session.trust_env = False  # No proxy gets to see the scans.
        self.model = next(iter(self._call("GET", "/info/").json()["models"]))

    def _call(self, method: str, path: str, missing_ok: bool = False, **options: Any) -> Any:
        try:
            answer = self._session.request(method, self.url + path, timeout=_TIMEOUT_S, **options)
            if answer.ok or (missing_ok and answer.status_code == 404):
                return answer
            detail = (
                answer.json()["detail"] if answer.status_code < 500 else "It failed; see its log."
            )
        except requests.RequestException, KeyError:
            raise VtbundleError(
                f"{self.url} gives no answer of MONAI Label. Start it with vtbundle label STUDIES."
            ) from None
        raise VtbundleError(f"The server refused: {detail}")

    def next_scan(self) -> dict[str, Any]:
        """Return the `id` and `frames` that are worth a look, or nothing if all is confirmed."""
        return self._call("POST", "/activelearning/least_confident", json={}).json()

    def image(self, name: str, folder: Path) -> Path:
        """Fetch a scan as a NIfTI file."""
        content = self._call("GET", "/datastore/image", params={"image": name}).content
        path = folder / ("image.nii.gz" if content.startswith(b"\x1f\x8b") else "image.nii")
        path.write_bytes(content)
        return path

    def trace(self, name: str, folder: Path) -> Path:
        """Fetch the newest model's tracing."""
        query = {"image": name, "output": "image"}
        answer = self._call("POST", f"/infer/{self.model}", params=query, data={"params": "{}"})
        (path := folder / "traced.npz").write_bytes(answer.content)
        return path

    def label(self, name: str, folder: Path) -> Path | None:
        """Fetch the frames that are confirmed, if there are any."""
        answer = self._call("GET", "/datastore/label", True, params={"label": name, "tag": "final"})
        (path := folder / "label.npz").write_bytes(answer.content)
        return path if answer.ok else None

    def submit(self, name: str, label: Path, frames: list[int] | None, person: str) -> list[int]:
        """Send a label, and return all frames of that scan that are now confirmed."""
        form = {"params": json.dumps({"frames": frames, "client_id": person})}
        upload = {"label": (label.name, label.read_bytes())}
        answer = self._call(
            "PUT", "/datastore/label", params={"image": name}, data=form, files=upload
        )
        return answer.json()["frames"]

    def withdraw(self, name: str, frames: list[int]) -> None:
        """Take frames out of a scan's label."""
        query, form = {"label": name, "tag": "final"}, {"info": json.dumps({"withdraw": frames})}
        self._call("PUT", "/datastore/label/info", params=query, data=form)

    def train(self) -> None:
        """Start training."""
        self._call("POST", f"/train/{self.model}", json={})

    def training(self) -> tuple[str, list[str]]:
        """Return SUBMITTED, RUNNING, DONE, ERROR or STOPPED, and the run's last lines."""
        task = self._call("GET", "/train/").json()
        return task["status"], list(task.get("details", ()))
