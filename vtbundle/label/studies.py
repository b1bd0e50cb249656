"""A studies folder: its scans, the labels that people confirmed, and the models trained on them.

labels/final/<scan>.tracing.npz
models/<bundle>-<n>/                each bundle that training has accepted; the last is in use
.vtbundle/                          what can be made again
"""

import json
import logging
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from vtbundle.contours.conform import as_ours
from vtbundle.contours.corrections import (
    completed,
    frames_to_review,
    merged,
    sureness,
    with_history,
)
from vtbundle.datasets.labels import items_of
from vtbundle.errors import InputError
from vtbundle.finetuning import finetune
from vtbundle.io.atomic import atomic_file
from vtbundle.io.dicom import identity_of
from vtbundle.io.discovery import Scan, find_scans
from vtbundle.io.exchange.importing import import_tracing
from vtbundle.io.formats import format_of, stem
from vtbundle.io.reading import read_series
from vtbundle.io.tracing_file import load_tracing, save_tracing
from vtbundle.io.tracing_folder import LABEL_SUFFIX
from vtbundle.label.viewing import as_viewed, is_viewed_as_stored, write_viewed
from vtbundle.series import Series
from vtbundle.tracer import Tracer, bundle_root
from vtbundle.tracing import Tracing
from vtbundle.training_run import Settings

_log = logging.getLogger(__name__)


def _series_name(scan: Scan, folder: Path) -> Path:
    """Return a name that stays when another series joins the folder."""
    with suppress(InputError):
        if (number := identity_of(scan.files[0]).number) is not None:
            return folder / f"series-{number}"
    return folder if folder.parts else Path("series")


def _confirmed(name: str, label: Tracing, frames: Any) -> np.ndarray:
    """Return the frames that the request names or, failing that, those that the label confirms."""
    if frames is None and label.confirmed is not None:
        chosen = label.confirmed & label.traced
    elif frames == "all" or (frames is None and label.traced.sum() == 1):
        chosen = label.traced
    else:
        chosen = np.isin(np.arange(label.frame_count), listed := frame_list(frames or [], label))
        if empty := [frame for frame in listed if not label.traced[frame]]:
            raise InputError(
                f"The label for {name} has no points in frame {empty[0]}. Leave it out."
            )
    if not chosen.any():
        raise InputError(
            f"The label for {name} confirms no frame. Confirm some in the editor, or name those "
            'that a person has checked: --frames 3 7, or {"frames": [3, 7]}.'
        )
    return chosen


def frame_list(frames: Any, tracing: Tracing) -> list[int]:
    """Return the frames that a request names, having checked them."""
    valid = range(tracing.frame_count)
    if not isinstance(frames, list) or not all(type(f) is int and f in valid for f in frames):
        raise InputError(f"frames must be a list of numbers from 0 to {valid[-1]}.")
    return frames


class Studies:
    """What the MONAI Label app works on, with nothing of MONAI Label in it."""

    def __init__(self, root: Path, bundle: str | None = None) -> None:
        self.root, self.base = root, bundle_root(bundle).absolute()
        self._cache, self._offers = root / ".vtbundle", dict[str, int]()
        self._loaded: tuple[Path, Tracer] | None = None
        self.refresh()

    def refresh(self) -> None:
        """Look for scans again. Each is named by its path, with an extension only if need be."""
        self.scans: dict[str, Scan] = {}
        found = [scan for scan in find_scans([self.root]) if scan.files and not scan.unwanted]
        found = [scan for scan in found if Path(str(scan.files[0])).exists()]
        for scan in found:
            first = Path(str(scan.files[0])).relative_to(self.root)
            name = (
                first.with_name(stem(first))
                if format_of(first)
                else _series_name(scan, first.parent)
            )
            self.scans[(first if name.as_posix() in self.scans else name).as_posix()] = scan

    def scan(self, name: Any) -> Scan:
        """Return the scan of that name."""
        if not isinstance(name, str) or name not in self.scans:
            self.refresh()
        if not isinstance(name, str) or name not in self.scans:
            raise InputError(f"The studies hold no scan {name!r}. See /datastore/?output=all.")
        return self.scans[name]

    def image(self, name: str) -> Path:
        """Return a scan as a NIfTI file that viewers can show."""
        path = self._cache / "images" / (scan := self.scan(name)).stamp / "image.nii"
        if not path.exists():
            if is_viewed_as_stored(series := read_series(scan)):
                return Path(str(scan.files[0]))
            write_viewed(series, path)
        return path

    def add_scan(self, name: str, upload: Path) -> str:
        """Copy a scan in, and return its name. Nothing is ever replaced."""
        if not re.fullmatch(r"\w[\w .-]{0,100}", name):
            raise InputError(f"{name!r} is no name for a scan. Use letters, digits, . _ and -.")
        self.refresh()
        ending = upload.name.removeprefix(stem(upload))
        if name in self.scans or (self.root / f"{name}{ending}").exists():
            raise InputError(f"The studies hold {name} already. Give another name.")
        if not format_of(upload):
            raise InputError("Only a video, NIfTI or image file can be uploaded. Copy DICOM in.")
        read_series(upload)
        with atomic_file(self.root / f"{name}{ending}") as file:
            shutil.copyfile(upload, file)
        self.refresh()
        return name

    def models(self) -> list[Path]:
        """Return the bundle that training starts from, and then each that it has made."""
        pattern = re.compile(rf"{re.escape(self.base.name)}-(\d+)")
        made = filter(None, (pattern.fullmatch(p.name) for p in self.root.glob("models/*")))
        return [
            self.base,
            *(self.root / "models" / m[0] for m in sorted(made, key=lambda m: int(m[1]))),
        ]

    @property
    def tracer(self) -> Tracer:
        """The newest model, which another process may have trained."""
        newest = self.models()[-1]
        if not self._loaded or self._loaded[0] != newest:
            self._loaded = newest, Tracer(newest)
        return self._loaded[1]

    def label_path(self, name: str) -> Path:
        """Return where a scan's label is, or would be."""
        self.scan(name)
        return self.root / "labels/final" / f"{name}{LABEL_SUFFIX}"

    def labelled(self) -> list[str]:
        """Return the scans that have a label."""
        return [name for name in self.scans if self.label_path(name).exists()]

    def _label_on(self, name: str, series: Series, path: Path) -> Tracing:
        label = import_tracing(path, as_viewed(series))
        if label.provenance.get("pixels_sha256", series.digest) != series.digest:
            raise InputError(
                f"{path} was made on other pixels than {name}. Give its own scan's label."
            )
        return label

    def submit(self, name: str, upload: Path, frames: Any = None, person: str = "") -> list[int]:
        """Add a label's confirmed frames to a scan's stored ones, and return all of those."""
        series, path = read_series(self.scan(name)), self.label_path(name)
        try:
            label = as_ours(self._label_on(name, series, upload))
            chosen = _confirmed(name, label, frames)
            history = with_history(label).placed_by
            if label.placed_by is None and history is not None:
                history = np.where(chosen, f"person: {person or 'unnamed'}", history)
            provenance = {"origin": "frames that people confirmed", "pixels_sha256": series.digest}
            label = replace(label, confirmed=chosen, placed_by=history, provenance=provenance)
            label = replace(label.only(np.flatnonzero(chosen)), doubtful=None)
            items_of(upload, series, label, self.tracer)
        except InputError as error:
            raise InputError(str(error).replace(str(upload), "The label")) from None
        if path.exists():
            stored = self._label_on(name, series, path)
            stored = replace(stored, spacing_mm=label.spacing_mm or stored.spacing_mm)
            label = merged(stored, completed(label, stored), chosen)
        save_tracing(label, path)
        return np.flatnonzero(label.traced).tolist()

    def withdraw(self, name: str, frames: Any = None) -> None:
        """Take a label, or some of its frames, out of use. A copy is kept."""
        if not (path := self.label_path(name)).exists():
            return
        label = load_tracing(path)
        left = np.flatnonzero(label.traced)
        left = np.setdiff1d(left, left if frames is None else frame_list(frames, label))
        save_tracing(label, self.root / f"labels/withdrawn/{name}.{time.time_ns()}.npz")
        if len(left):
            save_tracing(label.only(left), path)
        else:
            path.unlink()

    def _traced(self, name: str) -> Tracing | None:
        with suppress(InputError):
            return self.tracer.trace(self.scan(name))
        return None

    def _sureness(self) -> dict[str, float | None]:
        """Return the confidence of each scan's least sure tenth, or None if it is refused."""
        path = (
            self._cache / f"sureness-{self.tracer.pipeline.provenance['weights_sha256'][:16]}.json"
        )
        known = json.loads(path.read_bytes()) if path.exists() else {}
        stamps = {name: scan.stamp for name, scan in self.scans.items()}
        for name in (name for name, stamp in stamps.items() if stamp not in known):
            tracing = self._traced(name)
            known[stamps[name]] = tracing and float(np.nanquantile(sureness(tracing), 0.1))
        with atomic_file(path) as file:
            file.write_text(json.dumps(known))
        return {name: known[stamp] for name, stamp in stamps.items()}

    def next_scan(self) -> dict[str, Any]:
        """Offer the least sure scan that has had the fewest turns, with the frames to look at."""
        self.refresh()
        scores, labelled = self._sureness(), set(self.labelled())
        turns = {name: self._offers.get(name, 0) + 0.5 * (name in labelled) for name in scores}
        ranked = sorted((turns[n], s, n) for n, s in scores.items() if s is not None)
        for _, score, name in ranked:
            try:
                tracing = self.tracer.trace(series := read_series(self.scan(name)))
                if name in labelled:
                    label = self._label_on(name, series, self.label_path(name))
                    tracing = merged(tracing, label, label.traced)
            except InputError as error:
                _log.warning("%s is not offered: %s", name, error)
                continue
            if frames := frames_to_review(tracing):
                self._offers[name] = self._offers.get(name, 0) + 1
                return {"id": name, "frames": frames, "confidence": round(score, 3)}
        return {}

    def _lay_out(self, data: Path, names: Sequence[str]) -> None:
        """Make a training folder. A speaker is a folder of the studies, or a scan outside any."""
        for name in names:
            scan, speaker = self.scan(name), data / f"speaker {name.partition('/')[0]}"
            self._label_on(name, read_series(scan), self.label_path(name))
            (home := speaker / name.replace("/", " ").replace(".", " ")).mkdir(parents=True)
            for number, file in enumerate(Path(str(file)) for file in scan.files):
                (home / f"{number} {file.name}").symlink_to(file.absolute())
            shutil.copyfile(self.label_path(name), f"{home}{LABEL_SUFFIX}")

    def train(self, settings: Settings = (), show: Any = print) -> dict[str, Any]:
        """Fine-tune the first bundle on all labels. It comes into use only if it does better."""
        self.refresh()
        if not (names := self.labelled()):
            raise InputError("No scan has a label. Submit at least four confirmed frames.")
        newest = self.models()[-1]
        number = 1 if newest == self.base else int(newest.name.rpartition("-")[2]) + 1
        output = self.root / "models" / f"{self.base.name}-{number}"
        with TemporaryDirectory(prefix="labels-") as data:
            self._lay_out(Path(data), names)
            return {"model": output.name} | finetune(Path(data), output, self.base, settings, show)
