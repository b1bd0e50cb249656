"""Make a training run's folder a bundle of its own."""

import json
import shutil
from pathlib import Path
from typing import Any

import yaml

from vtbundle.errors import BundleError
from vtbundle.handlers import CHECKPOINT, WEIGHTS
from vtbundle.io.atomic import atomic_file
from vtbundle.networks.weights import read_tensors

MARKER = "run.json"

# What inference must take over from training for the weights to mean the same.
MODEL_KEYS = (
    "view_size", "heatmap_sigma", "landmarks", "locate", "locator", "scaling", "network_def",
    "decoding", "refiner_def",
)  # fmt: skip
# What may differ when a run is resumed.
_FREE_KEYS = {
    "epochs",
    "device",
    "amp",
    "bfloat16",
    "workers",
    "patience",
    "cache_dir",
    "dataset_dir",
}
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


def _check_resumable(folder: Path, settings: dict[str, Any], data_digest: str) -> None:
    if not (folder / MARKER).is_file():
        # Merely building the trainer, as `check_properties` does, opens TensorBoard's files.
        if any(path.name != "tensorboard" for path in folder.glob("*")):
            raise BundleError(f"{folder} holds files and is no run. Give a new --output_dir.")
        return
    if not (folder / CHECKPOINT).exists():
        if (folder / WEIGHTS).exists():
            raise BundleError(f"{folder} has weights but no checkpoint. Give a new --output_dir.")
        return
    before = _read_yaml(stored := folder / "configs/train.yaml")
    changed = [key for key in settings.keys() - _FREE_KEYS if before.get(key) != settings[key]]
    if json.loads((folder / MARKER).read_bytes())["data_sha256"] != data_digest:
        changed.append("set of traced scans")
    if changed:
        raise BundleError(
            f"{folder} holds a run with another {min(changed)}. "
            f"Give a new --output_dir, or resume it with --config_file {stored}."
        )
    if (done := read_tensors(folder / CHECKPOINT)["epoch"]) > settings["epochs"]:
        raise BundleError(f"{folder} has {done} epochs already. Give more, or a new --output_dir.")


def start_run(config: dict[str, Any], bundle_root: Path, folder: Path, data_digest: str) -> None:
    """Lay out `folder` as a bundle, given the training config with its overlays and overrides.

    Its configs name the folder itself as their root, so they cannot reach other weights.
    """
    source = bundle_root / "configs"
    if not (source / "inference.yaml").is_file():
        raise BundleError(f"{bundle_root} is no bundle. Name its folder with --bundle_root.")
    settings = {key: value for key, value in config.items() if key not in _PLACE_KEYS}
    settings = json.loads(json.dumps(settings, default=str))
    _check_resumable(folder, settings, data_digest)
    root = {"bundle_root": str(folder.resolve())}
    model = {key: settings[key] for key in MODEL_KEYS if key in settings}
    inference = _read_yaml(source / "inference.yaml") | root | model
    training = root | {"output_dir": "@bundle_root"} | settings
    metadata = json.loads((source / "metadata.json").read_text(encoding="utf-8"))
    metadata["name"] = f"{metadata['name'].removesuffix(' run')} run"
    metadata["description"] = "A training run. Its settings are in configs/train.yaml."
    metadata["data_source"] = "See dataset_dir and initial_weights in configs/train.yaml."

    _write(folder / MARKER, json.dumps({"data_sha256": data_digest}))
    _write(folder / "configs/train.yaml", yaml.safe_dump(training, sort_keys=False))
    _write(folder / "configs/inference.yaml", yaml.safe_dump(inference, sort_keys=False))
    _write(folder / "configs/metadata.json", json.dumps(metadata, indent=2))
    _write(folder / "docs/README.md", _CARD)
    for name in ("LICENSE", "configs/logging.conf", "docs/data_license.txt"):
        with atomic_file(folder / name) as file:
            shutil.copyfile(bundle_root / name, file)


def finish_run(folder: Path, home: Path, report: str) -> None:
    """Make a finished run ready to be moved to `home`, and add a report to its card."""
    for path in (folder / "configs/train.yaml", folder / "configs/inference.yaml"):
        config = _read_yaml(path) | {"bundle_root": str(home.resolve())}
        _write(path, yaml.safe_dump(config, sort_keys=False))
    _write(folder / "docs/README.md", f"{_CARD}\n```\n{report}```\n")
