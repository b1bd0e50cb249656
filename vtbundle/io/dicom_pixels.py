"""Turn a DICOM file's stored values into the brightness that a viewer shows."""

from collections.abc import Iterator

import imagecodecs
import numpy as np
from pydicom import Dataset, encaps, pixels, uid

from vtbundle.io.dicom_times import FrameHeader
from vtbundle.io.pixels import grey, inverted


def _stored(dataset: Dataset, count: int) -> np.ndarray:
    if dataset.file_meta.TransferSyntaxUID != uid.JPEGExtended12Bit or dataset.BitsStored <= 8:
        return dataset.pixel_array  # With any YBR turned into RGB.
    # pydicom has no decoder for lossy JPEG of 12 bits but one under the GPL.
    packed = encaps.generate_frames(dataset.PixelData, number_of_frames=count)
    values = np.stack([imagecodecs.jpeg8_decode(frame) for frame in packed]).astype(np.uint16)
    spare = 16 - dataset.BitsStored
    return (values << spare).view(np.int16) >> spare if dataset.PixelRepresentation else values


def is_negative(dataset: Dataset) -> bool:
    """Whether the lowest value is shown as white. A file may say so twice."""
    shape = dataset.get("PresentationLUTShape")
    return dataset.PhotometricInterpretation == "MONOCHROME1" or shape == "INVERSE"


def brightness(dataset: Dataset, count: int) -> Iterator[tuple[FrameHeader, np.ndarray]]:
    """Yield each frame with its header. No window is applied, since that would clip tissue."""
    values = _stored(dataset, count)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, dataset)
    images = grey(values.reshape(count, dataset.Rows, dataset.Columns, -1))
    for index, image in enumerate(images):
        header = FrameHeader(dataset, index)
        if dataset.get("ModalityLUTSequence"):
            image = pixels.apply_modality_lut(image, dataset)
        elif (rescale := header.rescale) != (1, 0):
            image = image * np.float32(rescale[0]) + np.float32(rescale[1])
        yield header, inverted(image) if is_negative(dataset) else image
