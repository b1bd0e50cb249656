"""The scans to be traced, one inference item each."""

from collections.abc import Sequence
from pathlib import Path

from monai.data import Dataset

from vtbundle.io.discovery import find_scans
from vtbundle.series import Spacing


class ScanDataset(Dataset):
    """Items that name each scan in a file, a folder or a list of them. They are read later."""

    def __init__(
        self,
        inputs: str | Path | Sequence[str | Path] | None,
        spacing_mm: Spacing | None = None,
        fps: float | None = None,
        sequence: bool = False,
    ) -> None:
        paths = inputs if isinstance(inputs, list | tuple) else [inputs]
        scans = find_scans((str(path) for path in paths if path is not None), sequence=sequence)
        super().__init__([{"source": scan, "spacing_mm": spacing_mm, "fps": fps} for scan in scans])
