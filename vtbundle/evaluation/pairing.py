"""Tell which prediction belongs to which reference, and whose scan each is."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vtbundle.errors import InputError
from vtbundle.io.receipts import corrected_table
from vtbundle.io.tracing_folder import (
    find_tracings,
    is_result,
    read_label,
    read_with_any_scan,
    scan_name,
)
from vtbundle.series import Spacing, as_spacing

_log = logging.getLogger(__name__)


class Pair(NamedTuple):
    """A scan's reference file, and its prediction if there is one."""

    speaker: str
    scan: str
    reference: Path
    predicted: Path | None
    spacing_mm: tuple[float, float]


class _File(NamedTuple):
    """A tracing file, with its scan's name in its folder and what is known about that scan."""

    path: Path
    name: Path
    digest: str | None
    spacing_mm: tuple[float, float] | None


def _described(name: Path, path: Path) -> _File:
    if not is_result(path):
        with suppress(InputError):  # Labels can be scored without their scans.
            series, tracing = read_label(path)
            return _File(path, name, series.digest, tracing.spacing_mm)
    tracing = read_with_any_scan(path)
    return _File(path, name, tracing.provenance.get("pixels_sha256"), tracing.spacing_mm)


def _files(root: Path) -> list[_File]:
    """Return the tracings in a folder. Where a person corrected a table, that is the tracing."""
    files = []
    for name, path in find_tracings(root).items():
        if root.is_dir() and (table := corrected_table(path)):
            _log.info("%s was corrected, and is scored in place of %s.", table, path.name)
            path = table
        elif root.is_file():
            with suppress(InputError):
                if table := corrected_table(path):
                    _log.warning(
                        "%s lacks the corrections in %s. Name that to score them.", path, table
                    )
        files.append(_described(name, path))
    return files


def _shared_ending(a: Path, b: Path) -> int:
    pairs = zip(a.parts[::-1], b.parts[::-1], strict=False)
    return len(list(takewhile(lambda parts: parts[0] == parts[1], pairs)))


def _fit(reference: _File, found: _File) -> tuple[bool, int] | None:
    """Return how well two files go together, by pixels and then by name, or None if they do not."""
    comparable = bool(reference.digest and found.digest)
    same_pixels = comparable and reference.digest == found.digest
    shorter = min(len(reference.name.parts), len(found.name.parts))
    ends_alike = _shared_ending(reference.name, found.name) == shorter
    if not (same_pixels or reference.name == found.name or (ends_alike and not comparable)):
        return None
    return same_pixels, _shared_ending(*(scan_name(f.path.absolute()) for f in (reference, found)))


def _partners(references: list[_File], predictions: list[_File]) -> dict[_File, _File]:
    """Pair the files that fit best first. A tie is refused."""
    index = defaultdict(list)
    for found in predictions:
        index[found.name.name].append(found)
        index[found.digest or ""].append(found)
    links = defaultdict(list)
    for reference in references:
        exact = [f for f in index[reference.name.name] if f.name == reference.name]
        alike = index[reference.digest] if reference.digest else []
        for found in dict.fromkeys([*alike, *(exact or index[reference.name.name])]):
            if fit := _fit(reference, found):
                links[fit].append((reference, found))
    partners: dict[_File, _File] = {}
    for fit in sorted(links, reverse=True):
        taken = {*partners, *partners.values()}
        rivals: dict[tuple[int, _File], _File] = {}
        for link in (link for link in links[fit] if taken.isdisjoint(link)):
            for side, (one, other) in enumerate((link, link[::-1])):
                if (first := rivals.setdefault((side, one), other)) != other:
                    raise InputError(
                        f"{one.path} fits {first.path} and {other.path}. "
                        "Give predictions and references the same folders."
                    )
            partners[link[0]] = link[1]
    return partners


def _paired(predicted: Path, reference: Path, references: list[_File]) -> dict[_File, _File]:
    predictions = _files(predicted)
    if len(references) == len(predictions) == 1 and (predicted.is_file() or reference.is_file()):
        return {references[0]: predictions[0]}
    partners = _partners(references, predictions)
    if spare := len(predictions) - len(partners):
        _log.info("%s has %d tracings without a reference. They are not scored.", predicted, spare)
    return partners


def _check_coverage(predicted: Path, references: list[_File], partners: dict[_File, _File]) -> None:
    lacking = [file for file in references if file not in partners]
    if len(lacking) == len(references):
        raise InputError(
            f"{predicted} has no tracing that goes with {lacking[0].path} or another reference. "
            "Trace the same scans, with --sequence if they are folders of images."
        )
    if lacking:
        _log.warning(
            "%s lacks %d of %d scans, such as %s. They count as misses; --speakers scores fewer.",
            *(predicted, len(lacking), len(references), lacking[0].name),
        )
    for file in references:
        found = partners.get(file, file)
        if file.digest and found.digest and file.digest != found.digest:
            _log.warning("%s was traced on other pixels than %s.", found.path, file.path)


def _spacing(reference: _File, predictions: list[_File]) -> tuple[float, float]:
    """Return one pixel size for all methods: the reference's, or the one that they agree on."""
    sizes = [file.spacing_mm for file in predictions if file.spacing_mm]
    if reference.spacing_mm:
        return reference.spacing_mm
    if sizes and np.allclose(sizes, sizes[0], rtol=1e-3):
        return sizes[0]
    more = ", and its predictions differ in theirs" if sizes else ""
    raise InputError(f"{reference.path} records no pixel size{more}. Give it with --spacing-mm.")


def pair_files(
    methods: Sequence[Path],
    reference: Path,
    speakers: Sequence[str] = (),
    spacing_mm: Spacing | None = None,
) -> list[list[Pair]]:
    """Return, for each method's predictions, a pair for each reference or for those of `speakers`.

    A speaker is a folder directly in `reference`. Tracings that lie in none share one speaker.
    `spacing_mm` replaces the files' pixel size.
    """
    references = _files(reference)
    home = (reference.parent if reference.is_file() else reference).resolve().name
    owners = {file: file.name.parts[0] if file.name.parent.parts else home for file in references}
    known = dict.fromkeys(owners.values())
    if unknown := [name for name in speakers if name not in known]:
        raise InputError(f"{reference} has no speaker {unknown[0]}. Use {', '.join(known)}.")
    wanted = [file for file in references if not speakers or owners[file] in speakers]
    partners = [_paired(predicted, reference, references) for predicted in methods]
    for predicted, own in zip(methods, partners, strict=True):
        _check_coverage(predicted, wanted, own)
    pairs: list[list[Pair]] = [[] for _ in methods]
    for file in wanted:
        found = [own.get(file) for own in partners]
        size = as_spacing("--spacing-mm", spacing_mm) or _spacing(file, list(filter(None, found)))
        for into, other in zip(pairs, found, strict=True):
            path = other.path if other else None
            into.append(Pair(owners[file], file.name.as_posix(), file.path, path, size))
    return pairs
