"""Read the `*_recon.h5` files of the USC 75-speaker data set."""

from pathlib import Path

import h5py

from vtbundle.errors import InputError
from vtbundle.series import Series, check_size


def read_recon(path: Path) -> Series:
    """Return `/recon`, which is stored as (frames, columns, rows) without pixel size or rate."""
    with h5py.File(path, "r") as file:
        if "dataset/data" in file:
            raise InputError(f"{path} holds k-space, not images. Give the matching *_recon.h5.")
        recon = file.get("recon")
        if not isinstance(recon, h5py.Dataset) or recon.ndim != 3:
            raise InputError(f"{path} holds no images under /recon. Give a USC *_recon.h5 file.")
        check_size(str(path), recon.shape[0], recon.shape[2], recon.shape[1])
        frames = recon[()]
    # These are reconstructed images, so complex values only mean that the phase was kept.
    if frames.dtype.names:
        frames = frames[frames.dtype.names[0]] + 1j * frames[frames.dtype.names[1]]
    return Series(
        (abs(frames) if frames.dtype.kind == "c" else frames).swapaxes(1, 2), name=str(path)
    )


def h5_is_stray(path: Path) -> bool:
    """Whether the file is sound but holds no reconstruction."""
    with h5py.File(path, "r") as file:
        return "recon" not in file
