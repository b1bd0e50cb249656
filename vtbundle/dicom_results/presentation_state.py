"""A greyscale presentation state with the contours and landmarks of every frame."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_dataset
from pydicom.tag import Tag
from pydicom.valuerep import DSfloat

from vtbundle.dicom_results.source import NOTICE, Source, item
from vtbundle.io.dicom_pixels import is_negative
from vtbundle.measures.events import runs
from vtbundle.report.overlay import warning_of
from vtbundle.report.sheets import window

# Each layer's colour in CIELab, as DICOM scales it.
_LAYERS = {
    "CONTOURS": (58000, 30000, 54000),
    "LANDMARKS": (58000, 20000, 29000),
    "NOTES": (51000, 37000, 52000),
}
_ANNOTATIONS, _OBJECTS = Tag("GraphicAnnotationSequence"), Tag("GraphicObjectSequence")
_MOST_POINTS = 8000  # The length of an element of floats must fit 16 bits.


def _encoded(dataset: Dataset) -> bytes:
    buffer = DicomBytesIO()
    buffer.is_little_endian, buffer.is_implicit_VR = True, False
    write_dataset(buffer, dataset)
    return buffer.getvalue()


def _as_item(content: bytes) -> bytes:
    return struct.pack("<HHI", 0xFFFE, 0xE000, len(content)) + content


class _Graphics:
    """Encodes graphic objects, of which a clip has thousands.

    pydicom needs half a millisecond for each. So it encodes one of each shape, and the others are
    copies of that with their own coordinates.
    """

    def __init__(self) -> None:
        self._shells: dict[tuple[int, bool], list[bytes]] = {}

    def _object(self, points: np.ndarray) -> bytes:
        shape = (len(points), len(points) > 1 and bool((points[0] == points[-1]).all()))
        if shape not in self._shells:
            blank = np.full(2 * len(points), np.pi, "<f4")
            graphic = item(
                GraphicAnnotationUnits="PIXEL",
                GraphicDimensions=2,
                NumberOfGraphicPoints=len(points),
                GraphicData=blank.tolist(),
                GraphicType="POLYLINE" if len(points) > 1 else "POINT",
                **({"GraphicFilled": "N"} if shape[1] else {}),
            )
            self._shells[shape] = _as_item(_encoded(graphic)).split(blank.tobytes())
        return (points + 0.5).astype("<f4").tobytes().join(self._shells[shape])

    def sequence(self, parts: list[np.ndarray]) -> bytes:
        """Return a GraphicObjectSequence. DICOM counts from the corner of the first pixel."""
        content = b"".join(map(self._object, parts))
        return struct.pack("<HH2s2xI", _OBJECTS.group, _OBJECTS.elem, b"SQ", len(content)) + content


def _note(text: str, row: float) -> Dataset:
    return item(
        BoundingBoxAnnotationUnits="DISPLAY",
        UnformattedTextValue=text,
        BoundingBoxTopLeftHandCorner=[0.02, row],
        BoundingBoxBottomRightHandCorner=[0.98, row + 0.04],
        BoundingBoxTextHorizontalJustification="LEFT",
    )


def _annotations(source: Source) -> Iterator[bytes]:
    tracing, graphics = source.tracing, _Graphics()
    layers = {name: _encoded(item(GraphicLayer=name)) for name in _LAYERS}
    for frame in np.flatnonzero(tracing.traced).tolist():
        image = _encoded(item(ReferencedImageSequence=source.references([frame])))
        contours = [
            lines[frame, start:stop][:_MOST_POINTS]
            for lines in tracing.contours.values()
            for start, stop in runs(np.isfinite(lines[frame, :, 0]))
            if stop - start > 1
        ]
        marks = [xy[[frame]] for xy in tracing.landmarks.values() if np.isfinite(xy[frame, 0])]
        for layer, parts in (("CONTOURS", contours), ("LANDMARKS", marks)):
            if parts:
                yield image + layers[layer] + graphics.sequence(parts)
    yield _encoded(item(GraphicLayer="NOTES", TextObjectSequence=[_note(NOTICE, 0.94)]))
    warned = defaultdict(list)
    for frame in np.flatnonzero(tracing.doubt(*tracing.lines)).tolist():
        warned[warning_of(tracing, frame)].append(frame)
    for warning, frames in warned.items():
        images, notes = source.references(frames), [_note(warning, 0.02)]
        yield _encoded(
            item(ReferencedImageSequence=images, GraphicLayer="NOTES", TextObjectSequence=notes)
        )


def _windows(source: Source) -> list[Dataset]:
    """Return one window for the clip, in the stored values of each group of frames."""
    groups, frames = defaultdict(list), source.series.frames
    for frame, header in enumerate(source.series.headers):
        groups[header.rescale].append(frame)
    levels = np.array(window(frames))
    if is_negative(source.first):
        levels = source.series.headers[0].black - levels
    windows = []
    for (slope, intercept), own in groups.items():
        low, high = sorted((levels - intercept) / slope)
        windows.append(
            item(
                ReferencedImageSequence=source.references(own),
                WindowCenter=DSfloat((low + high) / 2, auto_format=True),
                WindowWidth=DSfloat(max(high - low, 1), auto_format=True),
            )
        )
    return windows


def presentation_state(source: Source) -> Dataset:
    """Return the presentation state. Its graphics are in the order of the CSV files' rows."""
    rows, columns = source.series.frame_shape
    aspect = Fraction(source.series.pixel_aspect).limit_denominator(1000)
    dataset = source.header(uid.GrayscaleSoftcopyPresentationStateStorage, "PR", "contours", 1)
    inverted = is_negative(source.first)
    images = source.references(range(len(source.series)))
    dataset.update(
        item(
            ContentLabel="VTBUNDLE",
            ContentDescription=NOTICE,
            ContentCreatorName=None,
            PresentationCreationDate=dataset.SeriesDate,
            PresentationCreationTime=dataset.SeriesTime,
            ReferencedSeriesSequence=[
                item(
                    SeriesInstanceUID=source.first.SeriesInstanceUID, ReferencedImageSequence=images
                )
            ],
            DisplayedAreaSelectionSequence=[
                item(
                    DisplayedAreaTopLeftHandCorner=[1, 1],
                    DisplayedAreaBottomRightHandCorner=[columns, rows],
                    PresentationSizeMode="SCALE TO FIT",
                    PresentationPixelAspectRatio=[aspect.numerator, aspect.denominator],
                )
            ],
            GraphicLayerSequence=[
                item(
                    GraphicLayer=name,
                    GraphicLayerOrder=order,
                    GraphicLayerRecommendedDisplayGrayscaleValue=65535,
                    GraphicLayerRecommendedDisplayCIELabValue=list(colour),
                )
                for order, (name, colour) in enumerate(_LAYERS.items(), 1)
            ],
            SoftcopyVOILUTSequence=_windows(source),
            PresentationLUTShape="INVERSE" if inverted else "IDENTITY",
        )
    )
    content = b"".join(map(_as_item, _annotations(source)))
    dataset[_ANNOTATIONS] = RawDataElement(
        _ANNOTATIONS, "SQ", len(content), content, 0, False, True
    )
    dataset.set_original_encoding(False, True, dataset._character_set)  # Or it is parsed again.
    return dataset
