"""A TID 1500 measurement report: the summary of each measure, and the key frames' coordinates."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from highdicom import sr
from pydicom import Dataset, uid
from pydicom.sr.coding import Code

from vtbundle.dicom_results.key_frames import sound_values
from vtbundle.dicom_results.source import NOTICE, Source, item
from vtbundle.measures.events import CONSTRICTIONS, runs
from vtbundle.measures.measuring import Measures
from vtbundle.version import VERSION

SCHEME = "99VTBUNDLE"
_NONE = Code("1", "UCUM", "no units")
_UNITS = {
    "mm": Code("mm", "UCUM", "millimeter"),
    "px": Code("{pixels}", "UCUM", "pixels"),
    "deg": Code("deg", "UCUM", "degree"),
}
_SUMMARIES: dict[Any, Any] = {
    Code("255605001", "SCT", "Minimum"): np.min,
    Code("373098007", "SCT", "Mean"): np.mean,
    Code("56851009", "SCT", "Maximum"): np.max,
}
_DEVICE = sr.CodedConcept("121007", "DCM", "Device")
_PROCEDURE = Code("25056-3", "LN", "MRI unspecified body region")


def _code(name: str) -> Code:
    return Code(name, SCHEME, name.replace("_", " "))


def _measurements(measures: Measures) -> Iterator[Any]:
    tracing = measures.shapes.tracing
    counts = {"frames": tracing.frame_count, "traced_frames": tracing.traced.sum()}
    counts["doubtful_frames"] = (tracing.traced & tracing.flagged).sum()
    closures = [event.constriction for event in measures.events if event.kind == "closure"]
    for name, gap in CONSTRICTIONS.items():
        if np.isfinite(measures.values[gap]).sum() > 1:
            counts[f"{name}_closures"] = closures.count(name)
    for name, count in counts.items():
        yield sr.Measurement(_code(name), int(count), _NONE)
    for name, column in zip(measures.values, measures.columns, strict=True):
        unit = _UNITS.get(column.rpartition("_")[2], _NONE)
        values = sound_values(measures, name)
        if len(known := values[np.isfinite(values)]):
            for kind, summary in _SUMMARIES.items() if len(known) > 1 else [(None, np.max)]:
                yield sr.Measurement(
                    _code(name), round(float(summary(known)), 3), unit, derivation=kind
                )


def _regions(source: Source, frame: int, reason: str) -> Iterator[Any]:
    (image,), tracing = source.references([frame]), source.tracing
    numbers = [image.ReferencedFrameNumber] if "ReferencedFrameNumber" in image else None
    for name, lines in tracing.lines.items():
        doubt = ", DOUBTFUL" if tracing.doubt(name)[frame] else ""
        for start, stop in runs(np.isfinite(lines[frame, :, 0])):
            points = lines[frame, start:stop].astype(float) + 0.5  # From the first pixel's corner.
            yield sr.PlanarROIMeasurementsAndQualitativeEvaluations(
                sr.TrackingIdentifier(
                    source.uid(f"{name} {frame} {start}"), f"{name}, frame {frame}, {reason}{doubt}"
                ),
                sr.ImageRegion(
                    "POLYLINE" if len(points) > 1 else "POINT",
                    points,
                    sr.SourceImageForRegion(
                        image.ReferencedSOPClassUID, image.ReferencedSOPInstanceUID, numbers
                    ),
                ),
                finding_type=_code(name),
            )


def _content(source: Source, measures: Measures, key_frames: dict[int, str]) -> Dataset:
    device = sr.DeviceObserverIdentifyingAttributes(
        uid.generate_uid(entropy_srcs=["vtbundle", VERSION]),
        name=f"vtbundle {VERSION}",
        model_name=source.model,
    )
    summary = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(source.uid("summary"), "vocal tract, without doubtful values"),
        algorithm_id=sr.AlgorithmIdentification("vtbundle", VERSION, [source.model, NOTICE]),
        measurements=list(_measurements(measures)),
    )
    regions = [region for key in key_frames.items() for region in _regions(source, *key)]
    return sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(_DEVICE, device)),
        _PROCEDURE,
        [summary, *regions],
    )[0]


def measurement_report(source: Source, measures: Measures, key_frames: dict[int, str]) -> Dataset:
    """Return the report. It is complete, and verified by no person."""
    dataset = source.header(uid.ComprehensiveSRStorage, "SR", "measures", 2)
    dataset.update(_content(source, measures, key_frames))
    images = source.references(range(len(source.series)))
    for image in images:
        image.pop("ReferencedFrameNumber", None)
    series = item(SeriesInstanceUID=source.first.SeriesInstanceUID, ReferencedSOPSequence=images)
    dataset.update(
        item(
            ContentDate=dataset.SeriesDate,
            ContentTime=dataset.SeriesTime,
            CompletionFlag="COMPLETE",
            VerificationFlag="UNVERIFIED",
            PreliminaryFlag="PRELIMINARY",
            ReferencedPerformedProcedureStepSequence=[],
            PerformedProcedureCodeSequence=[],
            CodingSchemeIdentificationSequence=[
                item(CodingSchemeDesignator=SCHEME, CodingSchemeName="vtbundle's names")
            ],
            CurrentRequestedProcedureEvidenceSequence=[
                item(StudyInstanceUID=dataset.StudyInstanceUID, ReferencedSeriesSequence=[series])
            ],
        )
    )
    return dataset
