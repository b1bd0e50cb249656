"""Give each scan of a batch its own results folder: the one that it had, or else a free one."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

from vtbundle.errors import VtbundleError
from vtbundle.io.discovery import Scan, natural_key
from vtbundle.io.reading import read_series
from vtbundle.io.receipts import pixels_of, read_receipt
from vtbundle.io.result_names import INDEX_NAMES, result_files


def _key(path: Path) -> str:
    return str(path).casefold()  # Some file systems ignore letter case.


def _by_name(parent: Path) -> dict[str, list[Path]]:
    """Return what a folder holds, by the names that it can stand for: scan-2 also for scan."""
    found = defaultdict(list)
    with suppress(OSError):
        for path in sorted(parent.iterdir(), key=natural_key):
            for name in {path.name, re.sub(r"-\d+$", "", path.name)}:
                found[name.casefold()].append(path)
    return found


def _is_taken(path: Path) -> bool:
    try:
        return not path.is_dir() or bool(result_files(path))
    except OSError:
        return True


def placed(scans: Sequence[Scan], output: Path) -> list[Scan]:
    """Return the scans, each with a folder below `output` that holds no other scan's results."""
    wishes = {i: output / (s.asked_for or s.output) for i, s in enumerate(scans) if not s.unwanted}
    listing = cache(_by_name)
    earlier = {
        wish: list(filter(_is_taken, listing(wish.parent).get(wish.name.casefold(), [])))
        for wish in dict.fromkeys(wishes.values())
    }
    places: dict[int, Path] = {}
    used: set[str] = set()

    def recognise(of_folder: Callable[[Path], str | None], of_scan: Callable[[Scan], str]) -> None:
        @cache
        def owners(wish: Path) -> dict[str | None, list[Path]]:
            found = defaultdict(list)
            for folder in (own for own in earlier[wish] if _key(own) not in used):
                found[of_folder(folder)].append(folder)
            found.pop(None, None)
            return found

        for i in (i for i, wish in wishes.items() if i not in places and owners(wish)):
            with suppress(OSError, VtbundleError, MemoryError):  # Tracing will say what is wrong.
                own = owners(wishes[i]).get(of_scan(scans[i]), [])
                if folder := next((folder for folder in own if _key(folder) not in used), None):
                    places[i] = folder
                    used.add(_key(folder))

    # A scan is known by its pixels. It need not be read if its files are as they were.
    recognise(lambda folder: read_receipt(folder).get("scan"), lambda scan: scan.stamp)
    recognise(pixels_of, lambda scan: read_series(scan).digest)
    used |= {_key(folder) for folders in earlier.values() for folder in folders}
    used |= {_key(output / name) for name in INDEX_NAMES}
    wished, numbers = set(map(_key, wishes.values())), defaultdict[str, count](lambda: count(2))
    for i, wish in ((i, wish) for i, wish in wishes.items() if i not in places):
        folder = wish
        while _key(folder) in used or (folder != wish and _key(folder) in wished):
            folder = Path(f"{wish}-{next(numbers[_key(wish)])}")
        places[i] = folder
        used.add(_key(folder))
    return [
        replace(s, output=places[i].relative_to(output), asked_for=s.asked_for or s.output)
        if i in places
        else s
        for i, s in enumerate(scans)
    ]
