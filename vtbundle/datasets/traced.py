"""A folder of scans with tracings, checked and split by speaker.

DATA/<speaker>/<name>.avi           any scan: a file, or a folder of DICOM or image frames
DATA/<speaker>/<name>.tracing.npz   its labels, for any of its frames and structures, in any format
"""

import hashlib
import logging
from collections.abc import Sequence
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

from vtbundle.datasets.labels import Item, Witness, read_items
from vtbundle.errors import InputError
from vtbundle.io.discovery import natural_key, walk
from vtbundle.io.tracing_folder import LABEL_SUFFIX, is_result, scans_beside, tracings_among

type Names = str | int | Sequence[str | int]

_log = logging.getLogger(__name__)


def _names(names: Names, speakers: Sequence[str], folder: Path) -> list[str]:
    if isinstance(names, str | int):  # The command line leaves [01,02] as text.
        names = str(names).strip("[]").split(",")
    listed = [str(name).strip() for name in names]
    for name in listed:
        if name not in speakers:
            raise InputError(f"{folder} has no speaker {name}. Use one of {', '.join(speakers)}.")
    return listed


def labels_by_speaker(folder: Path) -> dict[str, list[Path]]:
    """Return each speaker's label files in a training folder."""
    found: dict[str, list[Path]] = {}
    for speaker in sorted(filter(Path.is_dir, folder.glob("[!.]*")), key=natural_key):
        files = list(walk(speaker))
        for path in files:
            if path.suffix == ".npz" and not path.name.endswith(LABEL_SUFFIX):
                raise InputError(
                    f"{path} is not named as a label. Put it beside its scan as "
                    f"<name>{LABEL_SUFFIX}, or move it out of the training folder."
                )
        labels = [
            path
            for path in tracings_among(files).values()
            if path.suffix == ".npz" or (not is_result(path) and scans_beside(path))
        ]
        if labels:
            found[speaker.name] = labels
        else:
            _log.warning("%s has no labels, and is left out.", speaker)
    if not found or any(folder.glob(f"*{LABEL_SUFFIX}")):
        raise InputError(
            f"{folder} is no training folder. Give each speaker a folder in it, "
            f"with a <name>{LABEL_SUFFIX} beside each scan <name>."
        )
    return found


def read_speakers(labels: dict[str, list[Path]], witness: Witness | None) -> dict[str, list[Item]]:
    """Return each speaker's items, or name every file that is faulty or repeats frames."""
    items: dict[str, list[Item]] = {speaker: [] for speaker in labels}
    problems: list[str] = []
    owners: dict[bytes, str] = {}
    for speaker, paths in labels.items():
        for label in paths:
            try:
                items[speaker] += (frames := read_items(label, witness))
            except InputError as error:
                problems.append(str(error))
                continue
            for other in {owners.setdefault(f["digest"], speaker) for f in frames} - {speaker}:
                problems.append(f"{label} labels frames that {other} has too. Keep one copy.")
    if problems:
        raise InputError("\nerror: ".join(problems))
    return items


def _digest(items: dict[str, list[Item]], held_back: list[str]) -> str:
    summary = hashlib.sha256(repr((list(items), sorted(held_back))).encode())
    for _, group in groupby(chain(*items.values()), itemgetter("label")):
        frames = list(group)
        summary.update(
            b"".join([f["digest"] for f in frames] + [f["points"].tobytes() for f in frames])
        )
    return summary.hexdigest()


class TracedScans:
    """The labelled frames of a training folder, by speaker. Building it checks every file.

    Args:
        dataset_dir: The folder, or None for no traced scans.
        validation_speakers: Speakers held back for validation. None holds back every fifth,
            starting with the last, unless there is only one.
        left_out_speakers: Speakers that are not read at all, kept for a later test.
        witness: Traces each labelled frame, to catch labels that lie nowhere near the anatomy
            and to find the head where the labels cover too little of it.
        held_back_share: This share of the training frames is held back for validation too: each
            speaker's last ones. It is for folders too small to spare a speaker.

    Attributes:
        training, validation: Each speaker's items.
        digest: Changes with any label, labelled frame or speaker's role.
    """

    def __init__(
        self,
        dataset_dir: str | Path | None,
        validation_speakers: Names | None = None,
        left_out_speakers: Names = (),
        witness: Witness | None = None,
        held_back_share: float = 0.0,
    ) -> None:
        self.training: dict[str, list[Item]] = {}
        self.validation: dict[str, list[Item]] = {}
        self.digest = ""
        if dataset_dir is None:
            return
        folder = Path(dataset_dir)
        labels = labels_by_speaker(folder)
        left_out = _names(left_out_speakers, list(labels), folder)
        speakers = [name for name in labels if name not in left_out]
        if validation_speakers is None:
            validation_speakers = speakers[:0:-5]
        held_back = [n for n in _names(validation_speakers, list(labels), folder) if n in speakers]
        if not set(speakers) - set(held_back):
            raise InputError(f"{folder} has no speaker left to train on. Hold back fewer.")
        items = read_speakers({name: labels[name] for name in speakers}, witness)
        self.digest = _digest(items, held_back)
        for name, frames in items.items():
            (self.validation if name in held_back else self.training)[name] = frames
        if held_back_share:
            self._hold_back(held_back_share, folder)
        for part, groups in (("Training", self.training), ("Validating", self.validation)):
            if groups:
                _log.info(
                    "%s on %d traced frames of %d speakers.",
                    part,
                    sum(map(len, groups.values())),
                    len(groups),
                )

    def _hold_back(self, share: float, folder: Path) -> None:
        seen = held = 0
        for name, frames in list(self.training.items()):
            seen += len(frames)
            count = int(share * seen) - held
            held += count
            if count:
                self.validation[name], self.training[name] = frames[-count:], frames[:-count]
            if not self.training[name]:
                del self.training[name]
        if not held:
            raise InputError(
                f"{folder} has {seen} labelled frames, too few to spare one. Label more."
            )
