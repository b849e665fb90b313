"""A binary DICOM Segmentation whose every frame points to the source frame that it covers."""

from typing import Any

import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.coding import Code
from pydicom.valuerep import format_number_as_ds

from segmeter.export.dicom import SourceFrames, coded, item, new_instance, reference
from segmeter.io.dicom_series import of_frame
from segmeter.result import Result

_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
_ALTERED = Code("49755003", "SCT", "Morphologically Abnormal Structure")
_HEART = {
    1: Code("87878005", "SCT", "Left ventricle"),
    2: Code("74281007", "SCT", "Myocardium"),
    3: Code("82471001", "SCT", "Left atrium"),
}
_SEGMENT_NUMBER, _SEGMENT_GROUP = 0x0062000B, 0x0062000A
_POSITION, _POSITION_GROUP = 0x00200032, 0x00209113
_STACK_POSITION, _CONTENT_GROUP = 0x00209057, 0x00209111


def finding(job: str, label: int) -> Code:
    if job == "lv":
        return _HEART[label]
    return (
        Code("3572006", "SCT", "Vertebral body")
        if job == "spine"
        else Code("52988006", "SCT", "Lesion")
    )


def build(result: Result, source: SourceFrames) -> Dataset:
    dataset = new_instance(result, source, uid.SegmentationStorage, "SEG", 900)
    first = source.images[0]
    names, organisation = result.label_names(), uid.generate_uid(None)
    second = (_POSITION, _POSITION_GROUP) if source.in_space else (_STACK_POSITION, _CONTENT_GROUP)
    traced = [
        (number, label, frame)
        for number, label in enumerate(names, 1)
        for frame, labels in enumerate(result.labels)
        if (labels == label).any()
    ]
    steps = {frame: step for step, frame in enumerate(sorted({frame for _, _, frame in traced}), 1)}
    dataset.update(
        item(
            ImageType=["DERIVED", "PRIMARY"],
            ContentLabel=result.job.upper(),
            ContentDescription=dataset.SeriesDescription,
            ContentCreatorName="",
            SamplesPerPixel=1,
            PhotometricInterpretation="MONOCHROME2",
            Rows=result.labels.shape[1],
            Columns=result.labels.shape[2],
            NumberOfFrames=len(traced),
            BitsAllocated=1,
            BitsStored=1,
            HighBit=0,
            PixelRepresentation=0,
            LossyImageCompression=first.get("LossyImageCompression") or "00",
            SegmentationType="BINARY",
            SegmentsOverlap="NO",
            SegmentSequence=[
                _segment(result, number, *named) for number, named in enumerate(names.items(), 1)
            ],
            DimensionOrganizationSequence=[item(DimensionOrganizationUID=organisation)],
            DimensionIndexSequence=[
                item(
                    DimensionOrganizationUID=organisation,
                    DimensionIndexPointer=tag,
                    FunctionalGroupPointer=group,
                )
                for tag, group in ((_SEGMENT_NUMBER, _SEGMENT_GROUP), second)
            ],
            ReferencedSeriesSequence=[
                item(
                    SeriesInstanceUID=first.SeriesInstanceUID,
                    ReferencedInstanceSequence=[reference(image) for image in source.images],
                )
            ],
            SharedFunctionalGroupsSequence=[_shared(result, source)],
            PerFrameFunctionalGroupsSequence=[
                _per_frame(source, number, frame, steps[frame]) for number, _, frame in traced
            ],
        )
    )
    if source.in_space:
        dataset.FrameOfReferenceUID = first.FrameOfReferenceUID
        dataset.PositionReferenceIndicator = ""
    else:
        dataset.PatientOrientation = ""
    dataset.add_new(
        "PixelData", "OB", _packed(result.labels[frame] == label for _, label, frame in traced)
    )
    return dataset


def _packed(masks: Any) -> bytes:
    """Frames follow each other bit by bit, with no padding between them."""
    packed, spare = bytearray(), np.empty(0, bool)
    for mask in masks:
        bits = np.concatenate([spare, mask.ravel()])
        whole = len(bits) // 8 * 8
        packed += np.packbits(bits[:whole], bitorder="little").tobytes()
        spare = bits[whole:]
    packed += np.packbits(spare, bitorder="little").tobytes()
    return bytes(packed + b"\0" * (len(packed) % 2))


def _segment(result: Result, number: int, label: int, name: str) -> Dataset:
    prompted = result.job == "lesion" or "corrected" in result.method or result.method == "given"
    return item(
        SegmentNumber=number,
        SegmentLabel=name,
        SegmentAlgorithmType="SEMIAUTOMATIC" if prompted else "AUTOMATIC",
        SegmentAlgorithmName=f"segmeter {result.method}",
        SegmentedPropertyCategoryCodeSequence=coded(
            _STRUCTURE if result.job in ("lv", "spine") else _ALTERED
        ),
        SegmentedPropertyTypeCodeSequence=coded(finding(result.job, label)),
    )


def _decimals(values: Any) -> list[str]:
    return [format_number_as_ds(float(value)) for value in values]


def _shared(result: Result, source: SourceFrames) -> Dataset:
    shared, first = Dataset(), source.frames[0]
    if source.in_space:
        axes = of_frame(*first, "PlaneOrientationSequence", "ImageOrientationPatient")
        spacing = of_frame(*first, "PixelMeasuresSequence", "PixelSpacing")
        thickness = of_frame(*first, "PixelMeasuresSequence", "SliceThickness") or [
            float(np.linalg.norm(np.asarray(result.scan.affine)[:3, 2]))
        ]
        shared.PlaneOrientationSequence = [item(ImageOrientationPatient=_decimals(axes))]
        shared.PixelMeasuresSequence = [
            item(PixelSpacing=_decimals(spacing), SliceThickness=_decimals(thickness))
        ]
    return shared


def _per_frame(source: SourceFrames, number: int, frame: int, step: int) -> Dataset:
    image, index = source.frames[frame]
    covered = reference(image)
    covered.SpatialLocationsPreserved = "YES"
    covered.PurposeOfReferenceCodeSequence = coded(
        Code("121322", "DCM", "Source image for image processing operation")
    )
    if int(image.get("NumberOfFrames") or 1) > 1:
        covered.ReferencedFrameNumber = index + 1
    content = item(DimensionIndexValues=[number, step])
    groups = item(
        DerivationImageSequence=[
            item(
                SourceImageSequence=[covered],
                DerivationCodeSequence=coded(Code("113076", "DCM", "Segmentation")),
            )
        ],
        FrameContentSequence=[content],
        SegmentIdentificationSequence=[item(ReferencedSegmentNumber=number)],
    )
    if source.in_space:
        position = of_frame(image, index, "PlanePositionSequence", "ImagePositionPatient")
        groups.PlanePositionSequence = [item(ImagePositionPatient=_decimals(position))]
    else:
        content.StackID, content.InStackPositionNumber = "1", step
    return groups
