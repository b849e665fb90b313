"""A TID 1500 measurement report, with each outline in its source frame's own coordinates."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from highdicom import sr
from pydicom import Dataset, uid
from pydicom.sr.coding import Code

from segmeter._version import __version__
from segmeter.algorithms import contour, masks
from segmeter.export.dicom import PRIVATE_SCHEME, SourceFrames, item, new_instance, reference
from segmeter.export.dicom_segmentation import finding
from segmeter.result import Result

_UNITS = {
    "mm": Code("mm", "UCUM", "millimeter"),
    "mm2": Code("mm2", "UCUM", "square millimeter"),
    "ml": Code("ml", "UCUM", "milliliter"),
    "percent": Code("%", "UCUM", "percent"),
    "ratio": Code("{ratio}", "UCUM", "ratio"),
    "degrees": Code("deg", "UCUM", "degree"),
    "px": Code("{pixels}", "UCUM", "pixels"),
    "bpm": Code("{H.B.}/min", "UCUM", "beats per minute"),
}
_STANDARD = {
    "area_mm2": Code("42798000", "SCT", "Area"),
    "long_axis_mm": Code("103339001", "SCT", "Long Axis"),
    "short_axis_mm": Code("103340004", "SCT", "Short Axis"),
    "perimeter_mm": Code("131191004", "SCT", "Perimeter"),
    "volume_ml": Code("118565006", "SCT", "Volume"),
    "heart_rate_bpm": Code("8867-4", "LN", "Heart rate"),
}
# LOINC codes for two planes and for the four-chamber view; other views take the general ones.
_VENTRICLE = {
    "ef_percent": ("Left ventricular ejection fraction", "79991-6", "79993-2", "18043-0"),
    "edv_ml": ("Left ventricular end diastolic volume", "79996-5", "79999-9", "18026-5"),
    "esv_ml": ("Left ventricular end systolic volume", "80001-1", "80004-5", "18148-7"),
}
_YES, _NO = Code("373066001", "SCT", "Yes"), Code("373067005", "SCT", "No")
_DEVICE_UID = "2.25.152487309861440262215733815604278631907"


def build(result: Result, source: SourceFrames) -> Dataset:
    flag = sr.QualitativeEvaluation(_private("needs_review"), _YES if result.needs_review else _NO)
    groups: list[Any] = []
    if result.job in ("lv", "spine"):
        whole = _measurements(result.measurements, result)
        groups.append(
            sr.MeasurementsAndQualitativeEvaluations(
                _tracking("summary"), measurements=whole or None, qualitative_evaluations=[flag]
            )
        )
    for name, label, frame, values in _outlined(result):
        groups.append(
            sr.PlanarROIMeasurementsAndQualitativeEvaluations(
                _tracking(name),
                referenced_region=_region(result.labels[frame] == label, *source.frames[frame]),
                finding_type=finding(result.job, label),
                measurements=_measurements(values, result),
                qualitative_evaluations=[flag],
            )
        )
    device = sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, name=f"segmeter {__version__}")
    (root,) = sr.MeasurementReport(
        sr.ObservationContext(
            observer_device_context=sr.ObserverContext(
                sr.CodedConcept("121007", "DCM", "Device"), device
            )
        ),
        procedure_reported=Code("363679005", "SCT", "Imaging procedure"),
        imaging_measurements=groups,
    )
    dataset = new_instance(result, source, uid.ComprehensiveSRStorage, "SR", 901)
    first = source.images[0]
    series = item(
        SeriesInstanceUID=first.SeriesInstanceUID,
        ReferencedSOPSequence=[reference(image) for image in source.images],
    )
    dataset.update(root)
    dataset.update(
        item(
            CompletionFlag="COMPLETE",
            VerificationFlag="UNVERIFIED",
            PerformedProcedureCodeSequence=[],
            ReferencedPerformedProcedureStepSequence=[],
            CodingSchemeIdentificationSequence=[
                item(
                    CodingSchemeDesignator=PRIVATE_SCHEME, CodingSchemeName="segmeter measurements"
                )
            ],
            CurrentRequestedProcedureEvidenceSequence=[
                item(StudyInstanceUID=first.StudyInstanceUID, ReferencedSeriesSequence=[series])
            ],
        )
    )
    return dataset


def _outlined(result: Result) -> Iterator[tuple[str, int, int, dict[str, Any]]]:
    """Each outline that a number was read from: its name, label, frame and own measurements."""
    names = result.label_names()
    if result.job == "lv":
        phases = [
            (f"beat {b['beat']} {p.upper()}", b[f"{p}_frame"])
            for b in result.tables["beats"]
            for p in ("ed", "es")
        ]
        for name, frame in phases or [("cavity", masks.fullest_frame(result.labels == 1))]:
            yield name, 1, frame, result.tables["frames"][frame]
        return
    for row in result.tables.get("lesions") or result.tables.get("vertebrae", []):
        label = row.get("lesion") or row["body"]
        sizes = (result.labels == label).sum(axis=(1, 2))
        frame = row["frame" if "frame" in row else "slice"]
        yield (
            names[label],
            label,
            frame if frame < len(sizes) and sizes[frame] else int(sizes.argmax()),
            row,
        )


def _tracking(name: str) -> sr.TrackingIdentifier:
    return sr.TrackingIdentifier(uid.generate_uid(None), name)


def _private(key: str) -> Code:
    return Code(key, PRIVATE_SCHEME, key.replace("_", " "))


def _region(mask: Any, image: Dataset, index: int) -> sr.ImageRegion:
    ring = contour.outline(mask)
    points = ring[:: max(len(ring) // 200, 1), ::-1].clip(min=0)
    numbers = [index + 1] if int(image.get("NumberOfFrames") or 1) > 1 else None
    return sr.ImageRegion(
        "POLYLINE",
        np.vstack([points, points[:1]]),
        sr.SourceImageForRegion(image.SOPClassUID, image.SOPInstanceUID, numbers),
    )


def _measurements(values: dict[str, Any], result: Result) -> list[sr.Measurement]:
    found, calibrated = [], values.get("area_mm2") is not None
    for key, value in values.items():
        unit = key.rpartition("_")[2]
        if value is None or unit not in _UNITS or (unit == "px" and calibrated):
            continue
        name = _STANDARD.get(key) or _private(key)
        if key in _VENTRICLE:
            meaning, biplane, four_chamber, other = _VENTRICLE[key]
            single = four_chamber if result.measurements["view"] == "4ch" else other
            name = Code(biplane if result.measurements["planes"] == 2 else single, "LN", meaning)
        found.append(sr.Measurement(name, float(value), _UNITS[unit]))
    return found
