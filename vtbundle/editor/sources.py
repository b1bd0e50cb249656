"""Where the editor gets a scan and its tracing, and where the corrections go."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from vtbundle.contours.conform import conform
from vtbundle.contours.corrections import merged, with_history
from vtbundle.errors import InputError, OutputError
from vtbundle.io.exchange.importing import import_tracing
from vtbundle.io.label_server import LabelServer
from vtbundle.io.reading import read_series
from vtbundle.io.tracing_file import load_tracing, save_tracing
from vtbundle.io.tracing_folder import label_beside
from vtbundle.tracing import Tracing


def _changed(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


class LocalScan:
    """A scan on this machine. Its tracing is saved beside it, as a training folder wants it.

    Attributes:
        path: Where the tracing is saved, or None if the user must say.
    """

    def __init__(self, scan: Path, tracing: Path | None = None, bundle: str | None = None) -> None:
        self.series, self.name, self._bundle = read_series(scan, sequence=True), scan.name, bundle
        beside = label_beside(scan)
        self._start = tracing or beside
        self.path: Path | None = self._start if self._start.suffix == ".npz" else beside
        if self.path != self._start and beside.exists():
            raise InputError(f"{beside} holds a tracing of this scan already. Move it, or edit it.")
        self._seen = _changed(self.path or beside)

    def trace(self) -> Tracing:
        """Return the model's tracing."""
        from vtbundle.tracer import Tracer  # Correcting a saved tracing does without torch.

        return Tracer(self._bundle).trace(self.series)

    def open(self) -> Tracing:
        """Return the saved tracing or, if there is none, the model's."""
        if self._start == self.path and not self._start.exists():
            return self.trace()
        tracing = import_tracing(self._start, self.series)
        if tracing.provenance.get("pixels_sha256", self.series.digest) != self.series.digest:
            raise InputError(
                f"{self._start} was made on other pixels than {self.name}. Give its own."
            )
        return tracing

    def save(self, tracing: Tracing, path: Path) -> None:
        """Write the tracing, unless someone else has written that file since it was opened."""
        if path == self.path and _changed(path) != self._seen:
            raise OutputError(f"{path} has changed since it was opened. Use Save as.")
        save_tracing(tracing, path)
        self.path, self._seen = path, _changed(path)


class ServedScan:
    """A scan of a MONAI Label server."""

    def __init__(self, server: LabelServer, name: str) -> None:
        self.server, self.name = server, name
        self.path: Path | None = None
        with TemporaryDirectory() as folder:
            self.series = read_series(server.image(name, Path(folder)))

    def trace(self) -> Tracing:
        """Return the tracing of the server's newest model."""
        with TemporaryDirectory() as folder:
            return load_tracing(self.server.trace(self.name, Path(folder)))

    def open(self) -> Tracing:
        """Return that tracing, with the frames that people have confirmed in their place."""
        with TemporaryDirectory() as folder:
            path = self.server.label(self.name, Path(folder))
            label = load_tracing(path) if path else None
        self._sent = with_history(
            merged(self.trace(), label, label.traced) if label else self.trace()
        )
        return self._sent

    def save(self, tracing: Tracing, path: Path) -> None:
        """Write the tracing on this machine."""
        save_tracing(tracing, path)
        self.path = path

    def submit(self, tracing: Tracing, person: str) -> tuple[int, int]:
        """Send what was confirmed or taken back here, and return both numbers of frames.

        Other frames are left alone, since a colleague may have corrected them meanwhile.
        """
        same = np.isclose(conform(tracing), conform(self._sent), 0, 0, equal_nan=True).all((1, 2))
        now, before = tracing.labels.traced, self._sent.labels.traced
        new, gone = (np.flatnonzero(f).tolist() for f in (now & ~(before & same), before & ~now))
        # The server keeps what a label leaves out, so a frame with a deletion is first withdrawn.
        deleted, lines = np.zeros(len(now), bool), tracing.lines
        for name, xy in self._sent.lines.items():
            deleted |= np.isfinite(xy).any((1, 2)) & np.isnan(lines.get(name, xy)).all((1, 2))
        if renewed := np.flatnonzero(now & before & deleted).tolist():
            self.server.withdraw(self.name, renewed)
        if new:
            with TemporaryDirectory() as folder:
                save_tracing(tracing, path := Path(folder, "label.tracing.npz"))
                self.server.submit(self.name, path, new, person)
        if gone:
            self.server.withdraw(self.name, gone)
        self._sent = tracing.labels
        return len(new), len(gone)
