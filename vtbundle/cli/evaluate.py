"""`vtbundle evaluate`. It does without torch."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from vtbundle.errors import InputError
from vtbundle.evaluation import tables
from vtbundle.evaluation.page import write_page
from vtbundle.evaluation.pairing import pair_files
from vtbundle.evaluation.scores import STRUCTURES, paired_tests, score, summaries
from vtbundle.io.atomic import atomic_folder
from vtbundle.series import Spacing


def evaluate(
    predicted: Path,
    reference: Path,
    output: Path | None = None,
    versus: Path | None = None,
    speakers: Sequence[str] = (),
    structures: Sequence[str] = (),
    spacing_mm: Spacing | None = None,
) -> int:
    """Print the errors of one method or two and, given a folder, write the files."""
    if versus and predicted.resolve() == versus.resolve():
        raise InputError(f"{versus} is given for both methods. Give --versus another folder.")
    paths = [predicted, versus] if versus else [predicted]
    paired = zip(paths, pair_files(paths, reference, speakers, spacing_mm), strict=True)
    methods = [score(str(path), pairs, structures or STRUCTURES) for path, pairs in paired]
    summary = list(chain.from_iterable(map(summaries, methods)))
    tests = list(paired_tests(*methods)) if len(methods) > 1 else []
    shown = tables.reading_tables(summary, tests)
    if output:
        with atomic_folder(output) as scratch:
            errors = chain.from_iterable(map(tables.error_rows, methods))
            tables.write_csv(scratch / "errors.csv", tables.ERROR_COLUMNS, errors)
            tables.write_csv(scratch / "summary.csv", tables.SUMMARY_COLUMNS, summary)
            # Also without tests, so that those of an earlier comparison do not stay behind.
            tables.write_csv(scratch / "t_tests.csv", tables.TEST_COLUMNS, tests)
            write_page(methods, shown, scratch / "evaluation.html")
    print("\n\n".join(f"{title}\n{tables.as_text(table)}" for title, table in shown.items()))
    if output:
        print(f"\nOpen {(output / 'evaluation.html').absolute()}")
    return 0
