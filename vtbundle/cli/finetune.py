"""`vtbundle finetune`."""

import shlex
from pathlib import Path

from vtbundle import finetuning
from vtbundle.training_run import Settings


def finetune(data: Path, output: Path, bundle: str | None = None, settings: Settings = ()) -> int:
    """Fine-tune a bundle, and print its errors before and after."""
    finetuning.finetune(data, output, bundle, settings, lambda report: print(f"\n{report}"))
    print(f"Trace with: vtbundle trace SCAN -o OUT --bundle {shlex.quote(str(output))}")
    return 0
