"""The scans to be traced, one inference item each."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from monai.data import Dataset

from vtbundle.io.discovery import find_scans
from vtbundle.io.search_notes import search_notes
from vtbundle.series import Spacing

_log = logging.getLogger(__name__)


class ScanDataset(Dataset):
    """Items that name each scan in a file, a folder or a list of them. They are read later.

    Among several scans, `spacing_mm` and `fps` fill in only what a scan's header does not record,
    unless `replace_headers` is set.
    """

    def __init__(
        self,
        inputs: str | Path | Sequence[str | Path] | None,
        spacing_mm: Spacing | None = None,
        fps: float | None = None,
        sequence: bool = False,
        replace_headers: bool = False,
    ) -> None:
        paths = inputs if isinstance(inputs, list | tuple) else [inputs]
        names = [str(path) for path in paths if path is not None]
        scans = find_scans(names, sequence=sequence)
        for note in search_notes([Path(name) for name in names], scans):
            _log.info("note: %s", note)
        options: dict[str, Any] = {"spacing_mm": spacing_mm, "fps": fps}
        several = sum(not scan.unwanted for scan in scans) > 1
        if several and not replace_headers and (spacing_mm is not None or fps is not None):
            options["keep_header"] = True
        super().__init__([{"source": scan, **options} for scan in scans])
