import numpy as np
import pytest
import tifffile
from PIL import Image
from support import write_images

from vtbundle import VtbundleError, read_series


@pytest.mark.parametrize("suffix", [".PNG", ".tif"])
@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_every_mode_gives_the_grey_image(tmp_path, frames, mode, suffix):
    Image.fromarray(frames[0]).convert(mode).save(tmp_path / f"s{suffix}", dpi=(72, 72))
    series = read_series(tmp_path / f"s{suffix}")
    assert np.array_equal(series.frames, frames[:1])
    assert series.spacing_mm is None


def test_jpeg(tmp_path, frames):
    Image.fromarray(frames[0]).save(tmp_path / "s.jpg", quality=100)
    np.testing.assert_allclose(read_series(tmp_path / "s.jpg").frames[0], frames[0], atol=2)


def test_colour_becomes_luma(tmp_path):
    Image.new("RGB", (20, 20), (100, 200, 50)).save(tmp_path / "s.png")
    assert read_series(tmp_path / "s.png").frames[0, 0, 0] == pytest.approx(153.0)


def test_a_compressed_stack_is_read_and_a_cut_one_refused(tmp_path, frames):
    first, *rest = map(Image.fromarray, frames)
    first.save(
        path := tmp_path / "s.tiff", save_all=True, append_images=rest, compression="tiff_lzw"
    )
    assert np.array_equal(read_series(path).frames, frames)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(VtbundleError, match="cut off"):
        read_series(path)


def test_white_is_zero_tiff_is_turned_round(tmp_path, frames):
    tifffile.imwrite(tmp_path / "s.tif", 255 - frames[0], photometric="miniswhite")
    assert np.array_equal(read_series(tmp_path / "s.tif").frames[0], frames[0])


def test_a_sequence_is_in_natural_order_and_of_one_size(tmp_path, frames):
    assert np.array_equal(read_series(write_images(tmp_path, frames), sequence=True).frames, frames)
    with pytest.raises(VtbundleError, match="holds 4 scans"):
        read_series(tmp_path)
    Image.new("L", (30, 30)).save(tmp_path / "logo.png")
    with pytest.raises(VtbundleError, match="logo.png differs in size"):
        read_series(tmp_path, sequence=True)


def test_pages_keep_their_order_whatever_their_encoding(tmp_path, frames):
    with tifffile.TiffWriter(tmp_path / "s.tif") as tiff:
        for i, frame in enumerate(frames):
            tiff.write(frame, metadata=None, compression="zlib" if i % 2 else None)
    assert np.array_equal(read_series(tmp_path / "s.tif").frames, frames)


def test_a_cut_imagej_stack_with_one_header_is_refused(tmp_path, frames):
    tifffile.imwrite(path := tmp_path / "s.tif", frames, imagej=True, truncate=True)
    assert np.array_equal(read_series(path).frames, frames)
    path.write_bytes(path.read_bytes()[:-700])
    with pytest.raises(VtbundleError, match="cut off"):
        read_series(path)


def test_channels_are_not_taken_for_time(tmp_path, frames):
    tifffile.imwrite(
        tmp_path / "s.ome.tif", frames.reshape(2, 2, 20, 28), metadata={"axes": "TCYX"}
    )
    with pytest.raises(VtbundleError, match="hyperstack"):
        read_series(tmp_path / "s.ome.tif")
