"""The same oblong scan, with unequal spacing, gives the same points in every format."""

import numpy as np
import pytest
import support
import tifffile
from PIL import Image

PAIR = {"spacing_mm": (2.0, 2.5)}
UNTIMED = PAIR | {"fps": 25}
DICOM = {"PixelSpacing": [2.5, 2.0]}


def npy(path, frames):
    np.save(path, frames)
    return path


def tiff(path, frames, **options):
    tifffile.imwrite(path, frames, **options)
    return path


def rgba(folder, frames):
    return support.write_images(
        folder, [np.asarray(Image.fromarray(f).convert("RGBA")) for f in frames]
    )


IMAGEJ = {"axes": "TYX", "unit": "mm", "finterval": 0.04}
FORMATS = {
    "avi": (lambda d, f: support.write_video(d / "s.avi", f), PAIR),
    "mkv": (lambda d, f: support.write_video(d / "s.mkv", f), PAIR),
    "nifti x-y-t": (lambda d, f: support.write_nifti(d / "s.nii", f.T, (2, 2.5, 1)), {"fps": 25}),
    "nifti x-y-1-t": (
        lambda d, f: support.write_nifti(d / "s.nii.gz", f.T[:, :, None], (2, 2.5, 8, 0.04)),
        {},
    ),
    "dicom folder": (lambda d, f: support.write_dicom_folder(d, f, **DICOM), {}),
    "dicom multi-frame": (
        lambda d, f: support.write_dicom(d / "s.dcm", f, FrameTime=40, **DICOM),
        {},
    ),
    "dicom compressed": (lambda d, f: support.write_dicom_folder(d, f, rle=True, **DICOM), {}),
    "dicom enhanced": (lambda d, f: support.write_enhanced_dicom(d / "s.dcm", f, [2.5, 2]), {}),
    "png": (support.write_images, UNTIMED | {"sequence": True}),
    "png rgba": (rgba, UNTIMED | {"sequence": True}),
    "png 16-bit": (
        lambda d, f: support.write_images(d, f.astype(np.uint16) * 200),
        UNTIMED | {"sequence": True},
    ),
    "tiff stack": (lambda d, f: tiff(d / "s.tif", f / 255.0), UNTIMED),
    "tiff imagej": (
        lambda d, f: tiff(d / "s.tif", f, imagej=True, resolution=(0.5, 0.4), metadata=IMAGEJ),
        {},
    ),
    "npy": (lambda d, f: npy(d / "s.npy", f), UNTIMED),
    "recon.h5": (
        lambda d, f: support.write_h5(d / "s_recon.h5", "recon", f.swapaxes(1, 2) * 1e-5),
        UNTIMED,
    ),
}


@pytest.fixture(scope="module")
def expected(tracer, oblong):
    return tracer.trace(oblong[0])


def test_the_points_are_right_to_begin_with(expected, oblong):
    assert oblong[0].frame_shape[0] != oblong[0].frame_shape[1]
    assert support.mean_distance(expected.landmarks, oblong[1]) < 1


@pytest.mark.parametrize("name", FORMATS)
def test_same_points_in_every_format(name, tmp_path, tracer, oblong, expected):
    write, options = FORMATS[name]
    tracing = tracer.trace(write(tmp_path, oblong[0].frames), **options)
    assert tracing.spacing_mm == pytest.approx((2, 2.5))
    np.testing.assert_allclose(tracing.time_s, [0, 0.04, 0.08, 0.12, 0.16], atol=1e-6)
    for part in ("contours", "landmarks"):
        for key, points in getattr(expected, part).items():
            np.testing.assert_allclose(getattr(tracing, part)[key], points, atol=0.01)
