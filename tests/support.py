"""Write scans as other programs would, and compare results."""

import csv
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import h5py
import nibabel
import numpy as np
from PIL import Image
from praatio import textgrid
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

import vtbundle

ROOT = Path(__file__).parents[1]
PATIENT = "Secret^Name"
SAGITTAL = [0, 1, 0, 0, 0, -1]
STUDY = {
    "PatientID": "P4711",
    "StudyInstanceUID": "1.2.4711",
    "ImageOrientationPatient": SAGITTAL,
    "ImagePositionPatient": [2, -90, 80],
    "PixelSpacing": [2, 2],
}


def landmark_array(landmarks):
    return np.stack([landmarks[name] for name in vtbundle.LANDMARKS], 1)


def mean_distance(found, truth):
    return np.nanmean(np.linalg.norm(landmark_array(found) - landmark_array(truth), axis=2))


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def python(*arguments, cwd=ROOT, env=None):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)


def write_video(path, frames, stamps_ms=None, codec="ffv1", pixels="gray", options=None, rate=25):
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, rate=rate)
        stream.cctx.height, stream.cctx.width = frames.shape[1:]
        stream.cctx.pix_fmt = pixels
        if codec == "mjpeg":  # Of one quality throughout, as programs export it.
            stream.cctx.qmin = stream.cctx.qmax = 6
        if stamps_ms is not None:
            stream.cctx.time_base = Fraction(1, 1000)
        for i, image in enumerate(frames):
            kind = "gray" if image.dtype == np.uint8 else "gray16le"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format=kind)
            frame.pts = i if stamps_ms is None else stamps_ms[i]
            frame.time_base = Fraction(1, rate if stamps_ms is None else 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_nifti(path, array, zooms=None, units=("mm", "sec")):
    image = nibabel.Nifti1Image(array, np.eye(4))
    if zooms:
        image.header.set_zooms(zooms)
        image.header.set_xyzt_units(*units)
    nibabel.save(image, path)
    return path


def write_h5(path, name, array):
    with h5py.File(path, "w") as file:
        file[name] = array
    return path


def write_images(folder, frames, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    for i, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"frame{i + 8}{suffix}")  # 9 comes before 10.
    return folder


def write_textgrid(path, tiers, form="long_textgrid"):
    grid = textgrid.Textgrid(0, 20)
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, 20))
    grid.save(str(path), form, True)
    return path


def item(**tags):
    dataset = Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def write_dicom(path, pixels, *, rle=False, **tags):
    """Write one frame or several. A tag given as None is left out."""
    standard = {
        "SOPClassUID": uid.MRImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": "1.2.3",
        "PatientName": PATIENT,
        "Modality": "MR",
        "Rows": pixels.shape[-2],
        "Columns": pixels.shape[-1],
        "NumberOfFrames": len(pixels) if pixels.ndim == 3 else None,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 0,
        "PixelData": pixels.astype("<u2").tobytes(),
    }
    dataset = item(**{key: value for key, value in (standard | tags).items() if value is not None})
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    dataset.preamble = bytes(128)
    if rle:
        dataset.compress(uid.RLELossless, encoding_plugin="pydicom")
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path)
    return path


def write_dicom_folder(folder, frames, per_frame=None, **tags):
    """Write one file for each frame, named and numbered against the order of time."""
    per_frame = per_frame or (lambda i: {"AcquisitionTime": f"1200{0.04 * i:09.6f}"})
    for i, frame in enumerate(frames):
        number = len(frames) - i
        write_dicom(
            folder / f"IM{number}", frame, **({"InstanceNumber": number} | tags | per_frame(i))
        )
    return folder


def write_enhanced_dicom(path, frames, spacing):
    """Write the frames last to first, with geometry and time in functional groups."""
    times = [f"20200101120000.{40_000 * i:06}" for i in range(len(frames))][::-1]
    return write_dicom(
        path,
        frames[::-1],
        SOPClassUID=uid.EnhancedMRImageStorage,
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=[item(PixelSpacing=spacing)])],
        PerFrameFunctionalGroupsSequence=[
            item(FrameContentSequence=[item(FrameAcquisitionDateTime=time)]) for time in times
        ],
    )


def write_training_folder(folder, speakers=("A", "B", "C"), frames=3):
    for seed, speaker in enumerate(speakers):
        series, truth = vtbundle.simulate(100 + seed, frames=frames, spacing_mm=2.5)
        vtbundle.save_tracing(truth, folder / speaker / "scan.tracing.npz")
        np.save(folder / speaker / "scan.npy", series.frames)
    return folder
