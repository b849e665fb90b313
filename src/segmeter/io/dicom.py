"""A DICOM file's header: what it holds, its calibration and its timing."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import Dataset

from segmeter.errors import InputError
from segmeter.io.dicom_pixels import decode_frames
from segmeter.io.stored import Stored
from segmeter.scan import Pane, Spacing

_TWO_DIMENSIONAL, _CENTIMETRES = 1, 3
_UNDEFINED = 0xFFFFFFFF
_FRAME_TIME_VECTOR = 0x00181065


def read_header(path: Path) -> Dataset:
    """Every tag, with the pixels and other bulk left on disk."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pydicom quotes header values, which may name a patient
        return pydicom.dcmread(path, defer_size="64 KB", force=True)


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    """A tag's values; none where it is absent, empty or malformed."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            values = np.asarray(dataset.get(keyword, ()), float).ravel()
    except (TypeError, ValueError):
        return []
    return values.tolist() if np.isfinite(values).all() else []


def text(dataset: Dataset, keyword: str) -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return str(dataset.get(keyword) or "")


def open_dicom(path: Path, header: Dataset) -> Stored:
    if "PixelData" not in header:
        kind = getattr(header.get("SOPClassUID"), "name", "")
        if "Rows" in header or "Image" in kind or not kind:
            raise InputError("the DICOM file is cut short: its pixels are missing.")
        raise InputError(f"it is a DICOM {kind} file, which holds no picture.")
    count = int((numbers(header, "NumberOfFrames") or [1])[0]) or 1
    shape = (count, int(header.Rows), int(header.Columns))
    stored = Stored("DICOM", [path], shape, lambda: decode_frames(path, header, shape))
    pixels: Any = header.get_item("PixelData", keep_deferred=True)
    inflated = getattr(header, "buffer", None) is not None
    if (
        not inflated
        and pixels.length != _UNDEFINED
        and pixels.value_tell + pixels.length > path.stat().st_size + 1
    ):
        raise InputError("the DICOM file is cut short: part of its pixels is missing.")
    stored.patient = text(header, "PatientID") or None
    stored.study = text(header, "StudyInstanceUID") or None
    _calibrate(stored, header)
    stored.times = _times(header, count)
    if stored.times is not None:
        stored.r_waves = [time / 1000 for time in numbers(header, "RWaveTimeVector")]
    return stored


def positive_pair(values: list[float]) -> Spacing | None:
    return (values[0], values[1]) if len(values) == 2 and min(values) > 0 else None


def _calibrate(stored: Stored, header: Dataset) -> None:
    _, rows, cols = stored.shape
    if ratio := positive_pair(numbers(header, "PixelAspectRatio")):
        stored.aspect = ratio[0] / ratio[1]
    regions = header.get("SequenceOfUltrasoundRegions") or []
    panes = [pane for region in regions if (pane := _pane(region))]
    if not panes:
        stored.spacing = positive_pair(numbers(header, "PixelSpacing"))
        return
    bottom, right = max(pane.bottom for pane in panes), max(pane.right for pane in panes)
    if bottom > rows + 1 or right > cols + 1:  # one pixel over is a common off-by-one
        stored.notes.append(
            f"The header calibrates a region out to {right - 1} x {bottom - 1} pixels, but the "
            f"picture is {cols} x {rows}: it was resized or cropped since, so that calibration "
            "is not used."
        )
        return
    for pane in panes:  # a colour box repeats its tissue pane's spacing, give or take rounding
        alike = (p.spacing for p in stored.panes if np.allclose(p.spacing, pane.spacing, rtol=1e-3))
        stored.panes.append(pane._replace(spacing=next(alike, pane.spacing)))
    stored.aspect = panes[0].spacing[0] / panes[0].spacing[1]
    if len({pane.spacing for pane in stored.panes}) == 1:
        stored.spacing = panes[0].spacing


def _pane(region: Dataset) -> Pane | None:
    def value(keyword: str) -> float:
        return (numbers(region, keyword) or [math.nan])[0]

    units = {value("PhysicalUnitsXDirection"), value("PhysicalUnitsYDirection")}
    if value("RegionSpatialFormat") != _TWO_DIMENSIONAL or units != {_CENTIMETRES}:
        return None
    top, left, bottom, right = (
        value(f"RegionLocation{corner}") for corner in ("MinY0", "MinX0", "MaxY1", "MaxX1")
    )
    row_mm, col_mm = 10 * abs(value("PhysicalDeltaY")), 10 * abs(value("PhysicalDeltaX"))
    if not (row_mm > 0 and col_mm > 0 and bottom > top and right > left):
        return None
    return Pane(
        max(int(top), 0), max(int(left), 0), int(bottom) + 1, int(right) + 1, (row_mm, col_mm)
    )


def _times(header: Dataset, count: int) -> NDArray[Any] | None:
    vector, step = numbers(header, "FrameTimeVector"), numbers(header, "FrameTime")
    if _FRAME_TIME_VECTOR in numbers(header, "FrameIncrementPointer") or (vector and not step):
        steps = np.array(vector[1:])
    else:
        steps = np.repeat(step[:1], count - 1)
    if count < 2 or len(steps) != count - 1 or steps.min() <= 0:
        return None
    return np.concatenate([[0], np.cumsum(steps)]) / 1000
