import h5py
import numpy as np
import pytest
import support
from PIL import Image
from scipy.io import savemat

from vtbundle import VtbundleError, read_series

SUFFIXES = [
    ".mp4",
    ".avi",
    ".nii",
    ".nii.gz",
    ".dcm",
    ".png",
    ".jpg",
    ".tif",
    ".npy",
    ".h5",
    ".txt",
]


def refusal(path):
    with pytest.raises(VtbundleError) as caught:
        read_series(path)
    message = str(caught.value)
    assert path.name in message and "\n" not in message
    return message


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_missing_empty_and_mislabelled_files(tmp_path, suffix):
    path = tmp_path / f"scan{suffix}"
    assert "does not exist" in refusal(path)
    path.touch()
    assert "is empty" in refusal(path)
    path.write_text("Minutes of the lab meeting\n" * 40)
    assert "damaged" in refusal(path) or "no scan" in refusal(path)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("s.png", lambda path, f: Image.fromarray(f[0]).save(path)),
        ("s.jpg", lambda path, f: Image.fromarray(f[0]).save(path)),
        ("s.tif", lambda path, f: Image.fromarray(f[0]).save(path)),
        ("s.npy", np.save),
        ("s.nii", support.write_nifti),
        ("s.nii.gz", support.write_nifti),
        ("s.h5", lambda path, f: support.write_h5(path, "recon", f)),
    ],
)
def test_cut_files(tmp_path, frames, name, write):
    write(path := tmp_path / name, frames.T if "nii" in name else frames)
    path.write_bytes(path.read_bytes()[:-200])
    assert "cut off" in refusal(path)


def test_k_space(tmp_path, frames):
    np.save(tmp_path / "k.npy", np.fft.fft2(frames))
    support.write_nifti(tmp_path / "k.nii", np.fft.fft2(frames).T)
    support.write_h5(tmp_path / "k_raw.h5", "dataset/data", np.zeros(5))
    for path in tmp_path.iterdir():
        assert "k-space" in refusal(path)


def test_a_pickled_array_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.save(tmp_path / "s.npy", np.array([Trap()]))
    refusal(tmp_path / "s.npy")
    assert not (tmp_path / "sprung").exists()


def save_mat73(path, array):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["scan"] = array.T
        file["scan"].attrs["MATLAB_class"] = np.bytes_("uint8")
    path.write_bytes(b"MATLAB 7.3" + path.read_bytes()[10:])


def save_gif(path, frames):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, duration=65)


@pytest.mark.parametrize("count", [6, 24])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("s.gif", save_gif),
        ("s.npy", lambda path, f: np.save(path, np.moveaxis(f, 0, 2))),
        ("s.npy", lambda path, f: np.save(path, f[:, None])),
        ("s.mat", lambda path, f: savemat(path, {"fps": 25, "film": np.moveaxis(f, 0, 2)})),
        ("s.mat", lambda path, f: savemat(path, {"film": np.moveaxis(f, 0, 2)[:, :, None]})),
        ("s.mat", lambda path, f: savemat(path, {"film": f})),
        ("s.mat", lambda path, f: save_mat73(path, np.moveaxis(f, 0, 2))),
    ],
)
def test_stacks_as_other_programs_save_them(tmp_path, clip, name, write, count):
    frames = np.tile(clip[0].frames[:, :80, :70], (2, 1, 1))[:count]
    frames = (frames * (255 / frames.max())).astype(np.uint8)
    write(tmp_path / name, frames)
    series = read_series(tmp_path)
    assert np.array_equal(series.frames, frames) and series.time_s is None


def test_bmp(tmp_path, frames):
    series = read_series(support.write_images(tmp_path, frames, ".bmp"), sequence=True)
    assert np.array_equal(series.frames, frames)
