"""Bring the inference config of a bundle that an earlier release trained up to date.

The stored file is left as it is. Each way of running a bundle migrates what it has read.
"""

from typing import Any

_HOME = "vtbundle.transforms."


def _steps(step: Any) -> list[Any]:
    """Return what takes the place of one postprocessing step."""
    match step:
        case {"_target_": target} if target == f"{_HOME}BridgeLipsd":
            return []
        case {"_target_": target, "closed_mm": within} if target == f"{_HOME}SettleContactsd":
            # Such a bundle has no second stage to tell what touches.
            near = {"_target_": f"{_HOME}TouchNearbyd", "within_mm": within}
            return [near, {"_target_": f"{_HOME}CloseContactsd"}]
    return [step]


def migrated(config: dict[str, Any]) -> dict[str, Any]:
    """Return the config as this release runs it. One that is up to date comes back equal."""
    match config:
        case {"postprocessing": {"transforms": [*steps]} as compose}:
            steps = [new for step in steps for new in _steps(step)]
            return config | {"postprocessing": compose | {"transforms": steps}}
    return config
