"""Slices in space: a series of DICOM files, or one enhanced multi-frame file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from segmeter.errors import InputError
from segmeter.io.dicom import numbers, open_dicom, positive_pair, read_header, text
from segmeter.io.stored import Frame, Stored
from segmeter.io.volume import LPS_TO_RAS


def group_series(paths: list[Path]) -> list[list[Path]]:
    """Slices that make one volume go together; a cine or an ultrasound still stands alone."""
    groups: dict[object, list[Path]] = {}
    for path in paths:
        key: object = path
        try:
            header = read_header(path)
            if (
                "Rows" not in header
                and "Image" not in header.file_meta.MediaStorageSOPClassUID.name
            ):
                continue  # a DICOMDIR or a report
            if "ImagePositionPatient" in header and numbers(header, "NumberOfFrames") in ([], [1]):
                turn = np.round(numbers(header, "ImageOrientationPatient"), 1) + 0.0
                tags = ("SeriesInstanceUID", "EchoNumbers", "ImageType", "Rows", "Columns")
                key = (*(text(header, tag) for tag in tags), *turn)
        except Exception:
            pass
        groups.setdefault(key, []).append(path)
    return list(groups.values())


def open_dicom_files(paths: list[Path]) -> Stored:
    """One file as it is, or slices sorted along their normal."""
    headers = [read_header(path) for path in paths]
    files = [open_dicom(path, header) for path, header in zip(paths, headers, strict=True)]
    frames = [(h, i) for h, file in zip(headers, files, strict=True) for i in range(file.shape[0])]
    first = headers[0]
    axes = of_frame(first, 0, "PlaneOrientationSequence", "ImageOrientationPatient")
    spacing = positive_pair(of_frame(first, 0, "PixelMeasuresSequence", "PixelSpacing"))
    if len(axes) != 6 or spacing is None or files[0].panes:
        if len(files) > 1:
            raise InputError("its slices do not say how they lie in space.")
        return files[0]
    places = [of_frame(*frame, "PlanePositionSequence", "ImagePositionPatient") for frame in frames]
    if any(len(place) != 3 for place in places):
        raise InputError("a slice does not say where it lies.")
    positions, normal = np.array(places), np.cross(axes[:3], axes[3:])
    order = np.argsort(positions @ normal, kind="stable")
    scales = [_rescale(*frame) for frame in frames]

    def slices() -> Iterator[Frame]:
        decoded = [frame for file in files for frame in file.frames()]
        rescaled = any(scale != (1, 0) for scale in scales)
        for index in order:
            grey, (slope, intercept) = decoded[index].grey, scales[index]
            yield Frame(grey.astype(np.float32) * slope + intercept) if rescaled else decoded[index]

    name = "DICOM series" if len(files) > 1 else "DICOM"
    stored = Stored(name, paths, (len(frames), *files[0].shape[1:]), slices, spacing)
    origins = [(file.files[0], index) for file in files for index in range(file.shape[0])]
    stored.slices = [origins[index] for index in order]
    stored.patient, stored.study = files[0].patient, files[0].study
    if len(frames) > 1 and np.ptp(positions @ normal) < 1e-3 and len(files) == 1:
        stored.times = files[0].times  # one plane over time
        return stored
    step = _slice_step(positions[order], normal, stored.notes)
    if step is None:
        step = normal * (positive_pair(numbers(first, "SliceThickness") * 2) or (1, 1))[0]
    affine = np.eye(4)
    columns = [np.multiply(axes[:3], spacing[1]), np.multiply(axes[3:], spacing[0]), step]
    affine[:3] = np.column_stack([*columns, positions[order[0]]])
    stored.affine = LPS_TO_RAS @ affine
    return stored


def of_frame(header: Dataset, index: int, group: str, keyword: str) -> list[float]:
    """A tag from the frame's own functional groups, the shared ones, or the top level."""
    own = header.get("PerFrameFunctionalGroupsSequence") or []
    shared = header.get("SharedFunctionalGroupsSequence") or []
    for groups in (*own[index : index + 1], *shared[:1]):
        if items := groups.get(group):
            return numbers(items[0], keyword)
    return numbers(header, keyword)


def _rescale(header: Dataset, index: int) -> tuple[float, float]:
    slope, intercept = (
        of_frame(header, index, "PixelValueTransformationSequence", keyword)
        for keyword in ("RescaleSlope", "RescaleIntercept")
    )
    return (slope or [1])[0] or 1, (intercept or [0])[0]


def _slice_step(
    positions: NDArray[Any], normal: NDArray[Any], notes: list[str]
) -> NDArray[Any] | None:
    if len(positions) == 1:
        return None
    steps = np.diff(positions, axis=0)
    gaps = steps @ normal
    if gaps.min() < 1e-3:
        raise InputError(
            "several of its slices lie at one position. Keep one echo, phase or copy of each slice."
        )
    usual = int(np.argsort(gaps)[(len(gaps) - 1) // 2])
    if gaps.max() > 1.2 * gaps.min():
        notes.append(
            f"Slices are missing or unevenly spaced: most lie {gaps[usual]:.1f} mm apart, but "
            f"there is a gap of {gaps.max():.1f} mm after slice {gaps.argmax()}. Positions beyond "
            "it are off by the difference."
        )
        return np.asarray(steps[usual])
    return np.asarray(steps.mean(axis=0))
