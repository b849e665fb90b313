"""What the DICOM Segmentation and the report share: their source, and the patient's identity."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.sr.coding import Code

from segmeter._version import __version__
from segmeter.errors import InputError
from segmeter.io.dicom import read_header
from segmeter.io.reading import Location, open_scan
from segmeter.result import Result, Writer

PRIVATE_SCHEME = "99SEGMETER"
_REQUIRED = "PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime StudyID AccessionNumber ReferringPhysicianName"


@dataclass(frozen=True)
class SourceFrames:
    """For each frame of the labels, its image's header and its index there."""

    frames: list[tuple[Dataset, int]]
    in_space: bool

    @property
    def images(self) -> list[Dataset]:
        return list({header.SOPInstanceUID: header for header, _ in self.frames}.values())


def dicom_writers(result: Result, location: Location) -> dict[str, Writer]:
    from segmeter.export import dicom_report, dicom_segmentation

    stored = open_scan(location)
    if not stored.format.startswith("DICOM"):
        raise InputError(
            f"DICOM output must refer to a DICOM source, and this one is {stored.format}."
        )
    if not result.labels.any():
        raise InputError("Nothing is traced, so there is no DICOM segmentation or report to write.")
    headers = {path: read_header(path) for path in stored.files}
    origins = stored.slices or [(stored.files[0], index) for index in range(stored.shape[0])]
    in_space = stored.affine is not None and "FrameOfReferenceUID" in headers[stored.files[0]]
    source = SourceFrames([(headers[path], index) for path, index in origins], in_space)
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"):
        if not all(image.get(keyword) for image in headers.values()):
            raise InputError(f"The source has no {keyword}, so DICOM output cannot refer to it.")

    def writer(build: Callable[[Result, SourceFrames], Dataset]) -> Writer:
        def write(path: Path) -> None:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about the source's own values, which are copied
                build(result, source).save_as(path, enforce_file_format=True)

        return write

    return {
        "segmentation.dcm": writer(dicom_segmentation.build),
        "report.dcm": writer(dicom_report.build),
    }


def item(**values: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset


def coded(code: Code) -> list[Dataset]:
    return [
        item(
            CodeValue=code.value,
            CodingSchemeDesignator=code.scheme_designator,
            CodeMeaning=code.meaning,
        )
    ]


def reference(image: Dataset) -> Dataset:
    return item(
        ReferencedSOPClassUID=image.SOPClassUID, ReferencedSOPInstanceUID=image.SOPInstanceUID
    )


def new_instance(
    result: Result, source: SourceFrames, sop_class: str, modality: str, series_number: int
) -> Dataset:
    """A new series in the source's study, for the source's patient."""
    first, now = source.images[0], datetime.now()
    dataset = item(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=sop_class,
        SOPInstanceUID=uid.generate_uid(None),
        StudyInstanceUID=first.StudyInstanceUID,
        SeriesInstanceUID=uid.generate_uid(None),
        SeriesNumber=series_number,
        SeriesDescription=f"segmeter {result.job}" + " NEEDS REVIEW" * result.needs_review,
        InstanceNumber=1,
        Modality=modality,
        Manufacturer="segmeter",
        ManufacturerModelName="segmeter",
        DeviceSerialNumber="0",
        SoftwareVersions=__version__,
        ContentDate=now.strftime("%Y%m%d"),
        ContentTime=now.strftime("%H%M%S"),
        **{keyword: str(first.get(keyword) or "") for keyword in _REQUIRED.split()},
    )
    if first.get("IssuerOfPatientID"):
        dataset.IssuerOfPatientID = first.IssuerOfPatientID
    dataset.file_meta = FileMetaDataset(item(TransferSyntaxUID=uid.ExplicitVRLittleEndian))
    return dataset
