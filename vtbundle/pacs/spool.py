"""The node's queue. All of it is on disk, so a node that is killed goes on where it stopped.

    series/<key>/images/   the images as they were received
    series/<key>/outbox/   results that have not been delivered
    series/<key>/state     which images were last dealt with, and how that ended
    refused/<key>/         an empty file for each image that there was no room for
    done/<key>             that state, once the images are gone or if none were kept

A series' key is a hash of its UIDs. If those come again for another patient, or with a corrected
name, that is another series, whose key is its `owner_of`.
"""

import json
import os
import shutil
import threading
import time
import uuid
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from vtbundle.errors import InputError, VtbundleError
from vtbundle.pacs.config import Limits
from vtbundle.pacs.keys import show_the_same, stored_owner

_REMEMBERED_S = 30 * 86400


class FullError(VtbundleError):
    """An image would take the spool beyond a limit."""


def sync(path: Path) -> None:
    """Wait until a file, or the names in a folder, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class State:
    """How the last work on a series ended.

    Attributes:
        status: waiting, tracing, sending, delivered, skipped, replaced, discarded or failed.
        images: Those that the work was on.
        delivered: Those that the last delivered results were made from.
        attempts: How often tracing them has begun.
        owner: Their `owner_of`, once they are gone.
    """

    status: str = "waiting"
    reason: str = ""
    images: list[str] = field(default_factory=list)
    delivered: list[str] = field(default_factory=list)
    attempts: int = 0
    time: float = field(default_factory=time.time)
    owner: str = ""

    @property
    def is_stuck(self) -> bool:
        """Whether it has failed, or its results could not be sent."""
        return self.status == "failed" or (self.status == "sending" and bool(self.reason))


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*/images/*"))


class Spool:
    """One spool folder. Its methods may be called from several threads."""

    def __init__(self, root: Path, limits: Limits) -> None:
        self.root, self.limits = root, limits
        self._series, self._done, self._scratch = (root / n for n in ("series", "done", "scratch"))
        self._refused, self._lock, self._bytes = root / "refused", threading.Lock(), 0
        self._owners: dict[str, str] = {}
        self._counts: dict[str, int] = {}

    def open(self) -> None:
        """Make the folders, for this user alone, and clear away what a killed node half wrote."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        for folder in (self._series, self._done, self._scratch):
            folder.mkdir(0o700, exist_ok=True)
        sync(self.root)
        self._bytes = _size(self._series)
        self._counts = {key: len(self.images(key)) for key in self.queued()}

    def scratch(self) -> Path:
        """Return an unused path on the spool's disk."""
        return self._scratch / uuid.uuid4().hex

    def _written(self, content: bytes) -> Path:
        path = self.scratch()
        try:
            path.write_bytes(content)
            sync(path)
        except OSError:
            path.unlink(missing_ok=True)
            raise
        return path

    def _owner(self, key: str) -> str:
        owners = map(stored_owner, (self._series / key / "images").glob("*"))
        return next(filter(None, owners), "") or self.state(key).owner

    def key_for(self, series: str, owner: str) -> str:
        """Return the key of an image's series, given the hash of its UIDs and its owner."""
        with self._lock:
            if owner in self._counts or (self._done / owner).exists():
                return owner
            if series not in self._owners:
                self._owners[series] = self._owner(series) or owner
            return series if self._owners[series] == owner else owner

    def successor(self, key: str) -> str | None:
        """Return the series as which all of this one's images came again, with other names."""
        if not (own := self.images(key)):
            return None
        for other in self.queued():
            twins = (self._series / other / "images" / path.name for path in own)
            if (
                self.last_arrival(other) > self.last_arrival(key)
                and all(twin.exists() for twin in twins)
                and show_the_same(own[0], self._series / other / "images" / own[0].name)
            ):
                return other
        return None

    def skip(self, key: str, owner: str, reason: str) -> None:
        """Remember a series that is not kept, unless other images of it are."""
        with self._lock:
            if key not in self._counts and self.state(key).status in ("waiting", "skipped"):
                self._save(State("skipped", reason, owner=owner), self._done / key)

    def refuse(self, key: str, image: str) -> None:
        """Note that a series lacks an image, so that the rest is not taken for the whole."""
        if (
            not (self._series / key / "images" / image).exists()
            and image not in self.state(key).delivered
        ):
            (self._refused / key).mkdir(0o700, parents=True, exist_ok=True)
            (self._refused / key / image).touch()

    def lacking(self, key: str) -> int:
        """Return how many of a series' images were refused, and have not come again."""
        return len(list((self._refused / key).glob("*")))

    def turned_away(self) -> list[str]:
        """Return the series that there was no room for at all."""
        keys = (folder.name for folder in self._refused.glob("*"))
        return [key for key in keys if self.lacking(key) and not (self._series / key).exists()]

    def last_refusal(self, key: str) -> float:
        """Return when a series that lacks images last had one refused."""
        return (self._refused / key).stat().st_mtime

    def _check_room(self, key: str, size: int) -> None:
        limits = self.limits
        if key not in self._counts and len(self._counts) >= limits.series:
            raise FullError(f"The queue holds {limits.series} series")
        if self._counts.get(key, 0) >= limits.series_images:
            raise FullError(f"The series holds {limits.series_images} images")
        if self._bytes + size > limits.spool_gb * 1e9:
            raise FullError(f"The spool holds {limits.spool_gb:g} GB")

    def add(self, key: str, image: str, content: bytes) -> None:
        """Store an image. When this returns, it is safe."""
        scratch, folder = self._written(content), self._series / key / "images"
        try:
            with self._lock:
                if not (path := folder / image).exists():
                    self._check_room(key, len(content))
                    if not folder.exists():
                        folder.mkdir(parents=True)
                        sync(folder.parent)
                        sync(self._series)
                    scratch.replace(path)
                    self._bytes += len(content)
                    self._counts[key] = self._counts.get(key, 0) + 1
                    (self._refused / key / image).unlink(missing_ok=True)
                elif self.state(key).status == "failed":  # It may have been the damaged one.
                    self._bytes += len(content) - path.stat().st_size
                    scratch.replace(path)
                    (folder.parent / "retry").touch()
                os.utime(folder)
                sync(folder)
        finally:
            scratch.unlink(missing_ok=True)

    def queued(self) -> list[str]:
        """Return the series that are in the spool, with the longest quiet first."""
        return sorted((folder.name for folder in self._series.glob("*")), key=self.last_arrival)

    def finished(self) -> list[str]:
        """Return the series that are only remembered."""
        return [p.name for p in self._done.glob("*") if not (self._series / p.name).exists()]

    def last_arrival(self, key: str) -> float:
        """Return when a series last got an image."""
        try:
            return (self._series / key / "images").stat().st_mtime
        except FileNotFoundError:
            return 0.0

    def images(self, key: str) -> list[Path]:
        """Return a series' images."""
        return sorted((self._series / key / "images").glob("*"))

    def outbox(self, key: str) -> Path:
        """Return the folder of a series' undelivered results."""
        return self._series / key / "outbox"

    def state(self, key: str) -> State:
        """Return a series' state, also if it has left the spool."""
        for path in (self._series / key / "state", self._done / key):
            try:
                return State(**json.loads(path.read_bytes()))
            except FileNotFoundError:
                continue
        return State()

    def _save(self, state: State, path: Path) -> None:
        self._written(json.dumps(asdict(state) | {"time": time.time()}).encode()).replace(path)
        sync(path.parent)

    def set_state(self, key: str, state: State) -> None:
        """Record a series' state, as of now."""
        self._save(state, self._series / key / "state")

    def remove(self, key: str, unless_after: float) -> None:
        """Delete a series but remember its state, unless an image has come since that time."""
        with self._lock:
            if self.last_arrival(key) > unless_after:
                return
            self._save(replace(self.state(key), owner=self._owner(key)), self._done / key)
            shutil.rmtree(self._refused / key, ignore_errors=True)
            self._bytes -= sum(path.stat().st_size for path in self.images(key))
            self._counts.pop(key, None)
            gone = (self._series / key).rename(self.scratch())
        shutil.rmtree(gone)

    def forget_old(self) -> None:
        """Forget the series that left the spool a month ago."""
        for path in self._done.glob("*"):
            if path.stat().st_mtime < time.time() - _REMEMBERED_S:
                path.unlink()
        for key in self.turned_away():
            if self.last_refusal(key) < time.time() - _REMEMBERED_S:
                shutil.rmtree(self._refused / key)
        with self._lock:
            self._owners.clear()

    def request(self, key: str, action: str) -> None:
        """Ask the node to "retry" or "discard" a series that it set aside."""
        if key not in self.queued() or not self.state(key).is_stuck:
            raise InputError(f"{self.root} has no failed series {key}. See --status for the keys.")
        (self._series / key / action).touch()

    def take_request(self, key: str, action: str) -> bool:
        """Whether that was asked for. It is then asked for no longer."""
        try:
            (self._series / key / action).unlink()
        except FileNotFoundError:
            return False
        return True
