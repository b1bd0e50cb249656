"""Secondary captures with the overlay, for viewers that show no presentation state or report."""

import io
from collections.abc import Sequence

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.tag import Tag
from pydicom.valuerep import DSfloat

from vtbundle.cores import on_cores
from vtbundle.dicom_results.source import NOTICE, Source, item
from vtbundle.report.overlay import Overlay

_FOOTER = "vtbundle, research use only"
_MOST_FRAMES = 5000  # Of a cine. The times of more would not fit one element.
_LOSSY = {
    uid.JPEGBaseline8Bit: "ISO_10918_1",
    uid.JPEGExtended12Bit: "ISO_10918_1",
    uid.JPEGLSNearLossless: "ISO_14495_1",
}


def _inherited(source: Source, frames: Sequence[int]) -> Dataset:
    """Return what stays true of any picture of these frames: text in them, and loss (C.7.6.1)."""
    images = {id(own := source.series.headers[i].dataset): own for i in frames}.values()
    # This means text that identifies the patient, which ours does not.
    named = any(str(image.get("BurnedInAnnotation")).upper() == "YES" for image in images)
    tags = item(BurnedInAnnotation="YES" if named else "NO")
    for image in images:
        method = _LOSSY.get(image.file_meta.TransferSyntaxUID)
        if method or image.get("LossyImageCompression") == "01":
            tags.LossyImageCompression = "01"
            if methods := image.get("LossyImageCompressionMethod") or method:
                tags.LossyImageCompressionMethod = methods
            if ratios := image.get("LossyImageCompressionRatio"):
                tags.LossyImageCompressionRatio = ratios
            break
    return tags


def _add_own_loss(dataset: Dataset) -> None:
    """List a cine's JPEG step after its source's. Ratios and methods must pair up."""
    methods, ratios = (
        np.ravel(dataset.get(f"LossyImageCompression{name}", [])).tolist()
        for name in ("Method", "Ratio")
    )
    dataset.LossyImageCompression = "01"
    dataset.LossyImageCompressionMethod = [*methods, _LOSSY[uid.JPEGBaseline8Bit]]
    dataset.pop("LossyImageCompressionRatio", None)
    if len(ratios) == len(methods):
        own = 3 * dataset.Rows * dataset.Columns * dataset.NumberOfFrames / len(dataset.PixelData)
        dataset.LossyImageCompressionRatio = [f"{float(r):.4g}" for r in (*ratios, own)]


def _picture(source: Source, dataset: Dataset, overlay: Overlay, frames: Sequence[int]) -> Dataset:
    dataset.update(
        item(
            ImageType=["DERIVED", "SECONDARY"],
            ConversionType="WSD",
            PatientOrientation=None,
            ContentDate=dataset.SeriesDate,
            ContentTime=dataset.SeriesTime,
            DerivationDescription=f"Vocal tract contours and landmarks. {NOTICE}",
            SourceImageSequence=source.references(frames),
            Columns=overlay.size[0],
            Rows=overlay.size[1],
            SamplesPerPixel=3,
            PlanarConfiguration=0,
            BitsAllocated=8,
            BitsStored=8,
            HighBit=7,
            PixelRepresentation=0,
        )
    )
    dataset.update(_inherited(source, frames))
    return dataset


def captures(source: Source, key_frames: dict[int, str]) -> list[Dataset]:
    """Return a plain colour image of each key frame."""
    overlay, images = Overlay(source.series, source.tracing, 640), []
    for number, (frame, reason) in enumerate(key_frames.items(), 1):
        dataset = source.header(uid.SecondaryCaptureImageStorage, "OT", "key frames", 3, number)
        dataset.ImageComments = f"frame {frame}, {reason}"
        dataset.PhotometricInterpretation = "RGB"
        picture = overlay.picture(frame, f"{dataset.ImageComments}\n{_FOOTER}")
        dataset.add_new("PixelData", "OB", picture.tobytes())
        images.append(_picture(source, dataset, overlay, [frame]))
    return images


def _cine(source: Source, overlay: Overlay, frames: range, number: int) -> Dataset:
    dataset = source.header(
        uid.MultiFrameTrueColorSecondaryCaptureImageStorage, "OT", "overlay", 4, number
    )

    def jpeg(frame: int) -> bytes:
        picture = overlay.picture(frame, _FOOTER)
        picture.save(file := io.BytesIO(), "JPEG", quality=90, subsampling="4:2:2")
        return file.getvalue()

    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    dataset.add_new("PixelData", "OB", encapsulate(on_cores(jpeg, frames, frames=len(frames))))
    dataset["PixelData"].is_undefined_length = True
    dataset.PhotometricInterpretation, dataset.NumberOfFrames = "YBR_FULL_422", len(frames)
    if (times := source.tracing.time_s) is None:
        dataset.FrameIncrementPointer = Tag("PageNumberVector")
        dataset.PageNumberVector = [frame + 1 for frame in frames]
    else:
        steps = 1000 * np.diff(times[frames], prepend=times[frames[0]])
        dataset.FrameIncrementPointer = Tag("FrameTimeVector")
        dataset.FrameTimeVector = [DSfloat(f"{step:.6g}") for step in steps]
    _add_own_loss(_picture(source, dataset, overlay, frames))
    return dataset


def cines(source: Source) -> list[Dataset]:
    """Return the whole clip as JPEG frames, in one object unless it is very long."""
    overlay, count = Overlay(source.series, source.tracing, 448), len(source.series)
    parts = np.array_split(np.arange(count), -(-count // _MOST_FRAMES)) if count > 1 else []
    return [_cine(source, overlay, range(p[0], p[-1] + 1), n) for n, p in enumerate(parts, 1)]
