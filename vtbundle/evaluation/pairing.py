"""Tell which prediction belongs to which reference, and whose scan each is."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vtbundle.errors import InputError
from vtbundle.io.tracing_folder import find_tracings

_log = logging.getLogger(__name__)


class Pair(NamedTuple):
    """A scan's reference file, and its prediction if there is one."""

    speaker: str
    scan: str
    reference: Path
    predicted: Path | None


def _partners(references: dict[Path, Path], predictions: dict[Path, Path]) -> dict[Path, Path]:
    """Pair names that are equal or, failing that, of which one ends in the other."""
    partners = {name: predictions[name] for name in references if name in predictions}
    spare = defaultdict(list)
    for name in predictions:
        if name not in partners:
            spare[name.name].append(name)
    claimed: dict[Path, Path] = {}
    for name in (name for name in references if name not in partners):
        fitting = [
            predictions[other]
            for other in spare[name.name]
            if all(a == b for a, b in zip(name.parts[::-1], other.parts[::-1], strict=False))
        ]
        remedy = "Give predictions and references the same folders."
        if len(fitting) > 1:
            raise InputError(f"{references[name]} fits {fitting[0]} and {fitting[1]}. {remedy}")
        for path in fitting:
            if (first := claimed.setdefault(path, references[name])) != references[name]:
                raise InputError(f"{path} fits {first} and {references[name]}. {remedy}")
            partners[name] = path
    return partners


def pair_files(predicted: Path, reference: Path, speakers: Sequence[str] = ()) -> list[Pair]:
    """Return a pair for each reference, or for each of those of `speakers`.

    A speaker is a folder directly in `reference`. Tracings that lie in none share one speaker.
    """
    references, predictions = find_tracings(reference), find_tracings(predicted)
    if len(references) == len(predictions) == 1 and (predicted.is_file() or reference.is_file()):
        partners = dict(zip(references, predictions.values(), strict=True))
    else:
        partners = _partners(references, predictions)
    home = (reference.parent if reference.is_file() else reference).resolve().name
    pairs = [
        Pair(
            name.parts[0] if name.parent.parts else home, name.as_posix(), path, partners.get(name)
        )
        for name, path in references.items()
    ]
    known = dict.fromkeys(pair.speaker for pair in pairs)
    if unknown := [name for name in speakers if name not in known]:
        raise InputError(f"{reference} has no speaker {unknown[0]}. Use {', '.join(known)}.")
    pairs = [pair for pair in pairs if not speakers or pair.speaker in speakers]
    lacking = [pair.scan for pair in pairs if pair.predicted is None]
    if len(lacking) == len(pairs):
        raise InputError(
            f"{predicted} has no tracing of any scan in {reference}, such as {lacking[0]}. "
            "Trace the same scans, under the same names."
        )
    if lacking:
        _log.warning(
            "%s lacks %d of %d scans, such as %s. They count as misses; --speakers scores fewer.",
            *(predicted, len(lacking), len(pairs), lacking[0]),
        )
    if spare := len(predictions) - len(partners):
        _log.info("%s has %d tracings without a reference. They are not scored.", predicted, spare)
    return pairs
