"""Catch overrides on the `monai.bundle` command line that would silently mean something else."""

import difflib
import json
import re
from collections.abc import Iterable
from typing import Any

from vtbundle.errors import BundleError

_STANDARD_KEYS = {
    "_meta_", "bundle_root", "finalize", "imports", "inference", "initialize", "run", "training",
}  # fmt: skip
_PATH_KEYS = ("bundle_root", "cache_dir", "dataset_dir", "initial_weights", "locator", "output_dir")
_PYTHON_WORDS = {"false": False, "no": False, "null": None, "none": None}


def _check_words(key: str, value: Any) -> None:
    if isinstance(value, dict) and key != "_meta_":
        # Further down, "none" and "no" may be a library's own words, as in reduction: none.
        for inner, part in value.items():
            if isinstance(part, dict) or str(part).lower() in ("false", "null"):
                _check_words(f"{key}::{inner}", part)
    elif isinstance(value, str) and value.lower() in _PYTHON_WORDS:
        meant = _PYTHON_WORDS[value.lower()]
        raise BundleError(f"--{key} {value} was read as text. Write --{key} {meant}.")


def check_overrides(config: dict[str, Any], entry_keys: Iterable[str]) -> None:
    """Refuse keys that nothing refers to, and values that the command line has misread."""
    referred = re.findall(r"[@%](\w+)", json.dumps(config, default=str))
    used = {*_STANDARD_KEYS, *entry_keys, *referred}
    for key, value in config.items():
        if key not in used:
            close = difflib.get_close_matches(key, used, 1)
            remedy = f"Did you mean --{close[0]}?" if close else "Remove it."
            raise BundleError(f"The config has no use for the setting {key}. {remedy}")
        if key in _PATH_KEYS and isinstance(value, int | float):  # 2024_02 arrives as 202402.
            raise BundleError(f"--{key} was read as the number {value}. Put ./ before the name.")
        _check_words(key, value)
