"""The files that vtbundle writes into a results folder."""

import re
from pathlib import Path

RESULT_NAME, REPORT_NAME, RECEIPT_NAME = "tracing.npz", "report.html", ".finished"
INDEX_NAMES = ("index.html", "vtbundle-index.html")

_NAMES = re.compile(
    r"(contours|landmarks|measures|tract|events|intervals)\.csv|closures\.TextGrid|tracing\.npz"
    r"|report\.html|preview\.jpg|(presentation_state|report|capture|cine)_\d+\.dcm"
)


def result_files(folder: Path) -> list[Path]:
    """Return the files in a folder that writing results there could replace."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in paths if _NAMES.fullmatch(path.name) and path.is_file()]


def is_result_file(path: Path) -> bool:
    """Whether a file is one of ours in a results folder. Scans may lie there too."""
    marks = (RESULT_NAME, REPORT_NAME, RECEIPT_NAME)
    return bool(_NAMES.fullmatch(path.name)) and any(path.with_name(n).exists() for n in marks)
