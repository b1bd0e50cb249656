"""MONAI Label's own Python environment. Its pins rule out sharing vtbundle's."""

import os
import subprocess
import sys
from importlib import metadata
from importlib.resources import files
from pathlib import Path

from vtbundle.errors import VtbundleError

VARIABLE = "VTBUNDLE_LABEL_ENV"
_RELEASE = "monailabel==0.8.5"
_REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def _home() -> Path:
    return Path(os.environ.get(VARIABLE) or "~/.local/share/vtbundle/label").expanduser().absolute()


def _requirements() -> list[str]:
    """Return what goes in. What runs the network is as here, so that both trace alike."""
    running = "torch", "monai", "onnxruntime"
    same = [f"{name}=={metadata.version(name).partition('+')[0]}" for name in running]
    own = [line for line in metadata.requires("vtbundle") or () if "extra ==" not in line]
    lines = _REQUIREMENTS.read_text(encoding="utf-8").splitlines()
    return [*same, *own, *(line for line in lines if not line.startswith("#"))]


def set_up() -> Path:
    """Make or update the environment from the package index, and return its folder."""
    home, wanted = _home(), _requirements()
    if home.is_dir() and any(home.iterdir()) and not (home / "vtbundle.txt").exists():
        raise VtbundleError(f"{home} holds other files. Set {VARIABLE} to a new folder.")
    home.mkdir(parents=True, exist_ok=True)
    (home / "vtbundle.txt").write_text("")
    pip = [home / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile"]
    steps: list[list] = [
        [sys.executable, "-m", "venv", home],
        [*pip, wanted[0]],  # Alone, or pip would take whichever build another package asks for.
        [*pip, *wanted],
        [*pip, "--no-deps", _RELEASE],
    ]
    for step in steps:
        if subprocess.run(step).returncode:
            raise VtbundleError(
                f"{home} is not set up. Put right what is said above, and run again."
            )
    (home / "vtbundle.txt").write_text("\n".join([_RELEASE, *wanted]))
    return home


def python() -> Path:
    """Return the environment's Python, having checked that it is set up for this vtbundle."""
    stamp = _home() / "vtbundle.txt"
    if not stamp.is_file() or stamp.read_text().splitlines() != [_RELEASE, *_requirements()]:
        raise VtbundleError(
            f"{_home()} is not set up for this vtbundle. Run: vtbundle label --setup"
        )
    return _home() / "bin/python"


def link_package(folder: Path) -> None:
    """Make this very vtbundle, and nothing installed beside it, importable from a folder."""
    (package := folder / "vtbundle").mkdir()
    parts = {path.name: path for path in Path(__file__).parents[1].iterdir()}
    parts |= {name: Path(str(files(f"vtbundle.{name}"))) for name in ("bundles", "overlays")}
    for name, path in parts.items():
        (package / name).symlink_to(path)
    (record := folder / "vtbundle-0.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: vtbundle\nVersion: {metadata.version('vtbundle')}\n")
