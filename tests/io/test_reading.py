import numpy as np
import pytest
import support
from PIL import Image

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


def test_options_replace_the_header(tmp_path, frames):
    path = support.write_dicom(tmp_path / "s.dcm", frames, PixelSpacing=[1, 2], FrameTime=10)
    series = read_series(path, spacing_mm=3, fps=4)
    assert (series.spacing_mm, series.pixel_aspect) == ((3, 3), 1)
    assert series.time_s.tolist() == [0, 0.25, 0.5, 0.75]
