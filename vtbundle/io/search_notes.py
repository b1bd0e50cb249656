"""Say what a search of folders left out, so that no scan goes missing without a word."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from vtbundle.io.discovery import Scan, walk
from vtbundle.io.formats import format_of

_MANY_STILLS = 5


def _ending(path: Path) -> str:
    return path.suffix.lower() if re.fullmatch(r"\.[a-zA-Z]\w{0,7}", path.suffix) else "other"


def search_notes(inputs: Sequence[Path], scans: Sequence[Scan]) -> Iterator[str]:
    """Yield a count of the files that each folder holds besides its scans, and any hint."""
    taken = {file for scan in scans for file in scan.files}
    for root in dict.fromkeys([*inputs, *(scan.found_in for scan in scans if scan.found_in)]):
        if endings := Counter(
            _ending(path) for path in walk(root) if path != root and path not in taken
        ):
            counts = ", ".join(f"{count} {ending}" for ending, count in endings.most_common(8))
            total, more = endings.total(), " and more" * (len(endings) > 8)
            files = "1 file that is no scan" if total == 1 else f"{total} files that are no scans"
            yield f"{root}: passed over {files} in a known format ({counts}{more})."
    lone = Counter(
        file.parent if isinstance(file, Path) else file.archive
        for scan in scans
        if len(scan.files) == 1 and not scan.unwanted
        for file in scan.files
        if not (kind := isinstance(file, Path) and format_of(file)) or kind.is_image
    )
    for folder, count in lone.items():
        if count >= _MANY_STILLS:
            yield (
                f"{folder}: each of {count} files is traced as a scan of its own. "
                "If they are the frames of one clip, add --sequence."
            )
