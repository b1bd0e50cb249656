"""A NIfTI label map: each articulator as a line one pixel wide, and the airway filled."""

from pathlib import Path

import nibabel
import numpy as np
from PIL import Image, ImageDraw

from vtbundle.anatomy import ARTICULATORS
from vtbundle.io.nifti import nifti_affine
from vtbundle.measures.events import runs
from vtbundle.measures.shapes import Shapes
from vtbundle.measures.tract import walls
from vtbundle.tracing import Tracing

LABELS = {name: value for value, name in enumerate((*ARTICULATORS, "airway"), 1)}


def label_frames(tracing: Tracing) -> np.ndarray:
    """Return each pixel's value in `LABELS`, or 0, as (frames, rows, columns)."""
    shapes, labels = Shapes(tracing), np.zeros((tracing.frame_count, *tracing.frame_shape), "u1")
    inner, outer = walls(shapes)
    airways = shapes.in_pixels(np.hstack([inner, outer[:, ::-1]])).round()
    for frame in np.flatnonzero(tracing.traced):
        pen = ImageDraw.Draw(image := Image.fromarray(labels[frame]))
        if np.isfinite(airways[frame]).all():
            pen.polygon(airways[frame].ravel().tolist(), LABELS["airway"])
        for name, lines in tracing.contours.items():
            for start, stop in runs(np.isfinite(lines[frame]).all(1)):
                pen.line(lines[frame, start:stop].round().ravel().tolist(), LABELS[name])
        labels[frame] = np.asarray(image)
    return labels


def write_label_map(tracing: Tracing, path: Path) -> None:
    """Write the map where the scan lies, with time along the axis that the scan has it."""
    in_its_pixels = np.diag([*(tracing.spacing_mm or (1, tracing.pixel_aspect)), 0, 0])[:3]
    placed = np.array(tracing.provenance.get("to_patient", in_its_pixels), float)
    labels = label_frames(tracing).T
    if tracing.frame_count > 1 and not placed[:, 2].any():
        labels = labels[:, :, None]
    image = nibabel.Nifti1Image(labels, nifti_affine(placed))
    image.header.set_xyzt_units("mm" if tracing.spacing_mm else "unknown", "sec")
    image.header.set_intent("label")
    if labels.ndim == 4 and tracing.time_s is not None:
        image.header["pixdim"][4] = np.ptp(tracing.time_s) / (tracing.frame_count - 1)
    nibabel.save(image, path)
