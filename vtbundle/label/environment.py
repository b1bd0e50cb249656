"""MONAI Label's Python environment: the server's own packages, laid over vtbundle's.

Its list of requirements cannot be met beside ours, so it is no extra of this package. torch and
all else that traces is this installation's, and is not installed twice.
"""

import os
import site
import subprocess
import sys
import sysconfig
from pathlib import Path

from vtbundle.errors import VtbundleError

VARIABLE = "VTBUNDLE_LABEL_ENV"
APP = Path(__file__).parent
_RELEASE = "monailabel==0.8.5"
_REQUIREMENTS = APP / "requirements.txt"
_STAMP = "vtbundle.txt"


def _home() -> Path:
    return Path(os.environ.get(VARIABLE) or "~/.local/share/vtbundle/label").expanduser().absolute()


def _link() -> str:
    """Return the text of a `.pth` file that adds this installation's packages."""
    own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    folders = [*own, *site.getsitepackages()]
    return "".join(f"import site; site.addsitedir({folder!a})\n" for folder in folders)


def _recipe() -> str:
    return f"{_RELEASE}\n{_link()}{_REQUIREMENTS.read_text(encoding='utf-8')}"


def _run(*command: str | Path) -> None:
    if subprocess.run(command).returncode:
        raise VtbundleError(
            f"{_home()} is not set up. Put right what is said above, and run again."
        )


def set_up() -> Path:
    """Make the environment afresh from the package index, and return its folder."""
    home = _home()
    if home.is_dir() and any(home.iterdir()) and not (home / _STAMP).exists():
        raise VtbundleError(f"{home} holds other files. Set {VARIABLE} to a new folder.")
    try:
        _run(sys.executable, "-m", "venv", "--clear", home)
    finally:
        if home.is_dir():
            (home / _STAMP).write_text("")
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    (packages / "vtbundle.pth").write_text(_link())
    # MONAI Label imports it for DICOM SEG, which this app never uses. It would need pydicom 2.
    (packages / "pydicom_seg.py").touch()
    install = (home / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile")
    _run(*install, "--requirement", _REQUIREMENTS)
    _run(*install, "--no-deps", "--ignore-installed", _RELEASE, "setuptools")  # For its distutils.
    (home / _STAMP).write_text(_recipe(), encoding="utf-8")
    return home


def python() -> Path:
    """Return the environment's Python, having checked that it is set up for this vtbundle."""
    stamp = _home() / _STAMP
    if not stamp.is_file() or stamp.read_text(encoding="utf-8") != _recipe():
        raise VtbundleError(
            f"{_home()} is not set up for this vtbundle. Run: vtbundle label --setup"
        )
    return _home() / "bin/python"
