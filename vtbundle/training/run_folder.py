"""Make a training run's folder a bundle of its own."""

import json
import shutil
from pathlib import Path
from typing import Any

import yaml

from vtbundle.errors import BundleError
from vtbundle.handlers import CHECKPOINT, WEIGHTS
from vtbundle.io.atomic import atomic_file

# What inference must take over from training for the weights to mean the same.
_MODEL_KEYS = ("view_size", "heatmap_sigma", "network_def", "decoding")
# What may differ when a run is resumed.
_FREE_KEYS = {"epochs", "device", "amp", "workers", "patience", "cache_dir"}
_PLACE_KEYS = ("bundle_root", "output_dir", "_meta_")

_CARD = """# A trained vtbundle run

`configs/train.yaml` holds the settings that made `models/model.pt`, and `tensorboard/` its curves.
Figures for vtbundle's own weights do not apply to it. It is for research and is no medical device.

    vtbundle trace SCAN -o OUT --bundle THIS_FOLDER
"""


def _write(path: Path, text: str) -> None:
    with atomic_file(path) as file:
        file.write_text(text, encoding="utf-8")


def _read_yaml(path: Path) -> dict[str, Any]:
    return yaml.safe_load(path.read_text(encoding="utf-8"))


def _check_resumable(folder: Path, settings: dict[str, Any]) -> None:
    if not (folder / CHECKPOINT).exists():
        ours = (folder / "tensorboard").is_dir()
        if (folder / WEIGHTS).exists() or (not ours and any(folder.glob("*"))):
            raise BundleError(
                f"{folder} holds files that are no unfinished run. Give a new --output_dir."
            )
        return
    before = _read_yaml(folder / "configs/train.yaml")
    for key in settings.keys() - _FREE_KEYS:
        if before.get(key) != settings[key]:
            raise BundleError(
                f"{folder} holds a run with another {key}. "
                "Give a new --output_dir, or the same settings to resume it."
            )


def start_run(config: dict[str, Any], bundle_root: Path, folder: Path) -> None:
    """Lay out `folder` as a bundle, given the training config with its overlays and overrides.

    Its configs name the folder itself as their root, so they cannot reach other weights.
    """
    source = bundle_root / "configs"
    if not (source / "inference.yaml").is_file():
        raise BundleError(f"{bundle_root} is no bundle. Name its folder with --bundle_root.")
    settings = {key: value for key, value in config.items() if key not in _PLACE_KEYS}
    settings = json.loads(json.dumps(settings, default=str))
    _check_resumable(folder, settings)
    root = {"bundle_root": str(folder.resolve())}
    inference = _read_yaml(source / "inference.yaml") | root | {k: settings[k] for k in _MODEL_KEYS}
    training = root | {"output_dir": "@bundle_root"} | settings
    metadata = json.loads((source / "metadata.json").read_text(encoding="utf-8"))
    metadata["name"] = f"{metadata['name'].removesuffix(' run')} run"
    metadata["description"] = "A training run. Its settings are in configs/train.yaml."
    metadata["data_source"] = "See dataset_dir and initial_weights in configs/train.yaml."

    with atomic_file(folder / "tensorboard/.keep") as file:
        file.touch()
    _write(folder / "configs/train.yaml", yaml.safe_dump(training, sort_keys=False))
    _write(folder / "configs/inference.yaml", yaml.safe_dump(inference, sort_keys=False))
    _write(folder / "configs/metadata.json", json.dumps(metadata, indent=2))
    _write(folder / "docs/README.md", _CARD)
    for name in ("LICENSE", "configs/logging.conf", "docs/data_license.txt"):
        with atomic_file(folder / name) as file:
            shutil.copyfile(bundle_root / name, file)
