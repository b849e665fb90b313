"""What every job does alike: check its arguments, and keep its remarks."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.window import Window
from segmeter.errors import InputError
from segmeter.networks.runner import probability
from segmeter.scan import Scan, Spacing

FrameCache = dict[int, Any]
"""What was measured in each frame. Whoever changes a frame, or the calibration, drops its entry."""

UNCALIBRATED = (
    "The scan has no usable calibration, so sizes are in pixels only. Give --spacing "
    "ROW_MM,COL_MM (spacing= in Python) for millimetres."
)
ACROSS_PANES = "The contour does not lie within one calibrated pane of the screen, so sizes are in pixels only."


@dataclass
class Remarks:
    """Sentences about a result. A doubt makes it need review; a note does not."""

    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def add(self, other: "Remarks") -> None:
        self.notes = list(dict.fromkeys(self.notes + other.notes))
        self.doubts = list(dict.fromkeys(self.doubts + other.doubts))

    def doubt(self, sentence: str) -> None:
        if sentence not in self.doubts:
            self.doubts.append(sentence)


@dataclass
class Tracing:
    """What a method gives: labels, and how they came about."""

    labels: NDArray[np.uint8]
    method: str = "given"
    options: Any = None
    model: Mapping[str, str] | None = None
    remarks: Remarks = field(default_factory=Remarks)
    soft: dict[int, list[tuple[Window, NDArray[Any]]]] = field(default_factory=dict)
    """By frame, logit maps with the windows that they lie in, in the frames of `upright`."""
    upright: Callable[[NDArray[Any]], NDArray[Any]] = lambda volume: volume
    cache: FrameCache = field(default_factory=dict)
    pictures: dict[str, Callable[[], NDArray[Any]]] = field(default_factory=dict)

    def _soft_map(self) -> NDArray[np.float32]:
        soft = np.zeros(self.labels.shape, np.float32)
        frames = self.upright(soft)
        for frame, maps in self.soft.items():
            for window, logits in maps:
                part = frames[frame][where := window.bounds().slices(frames.shape)]
                np.maximum(part, probability(window.paste(logits, where, outside=-20)), out=part)
        return soft

    def provenance(self) -> dict[str, Any]:
        """The fields of a `Result` that say how it was made."""
        parameters = {} if self.options is None else dataclasses.asdict(self.options)
        return {
            "labels": self.labels,
            "method": self.method,
            "parameters": parameters,
            "model": self.model,
            "warnings": self.remarks.doubts + self.remarks.notes,
            "review_reasons": list(self.remarks.doubts),
            "soft": self._soft_map if self.soft else None,
            "pictures": self.pictures,
        }


def checked_scan(scan: Any, name: str = "scan") -> Scan:
    if not isinstance(scan, Scan):
        raise InputError(
            f"{name} is a {type(scan).__name__}; give segmeter.read(path) or segmeter.Scan(array)."
        )
    return scan


def checked_labels(labels: ArrayLike, scan: Scan, name: str = "labels") -> NDArray[np.uint8]:
    values = np.asarray(labels)
    values = values[None] if values.ndim == 2 else values
    if values.shape != scan.frames.shape:
        raise InputError(
            f"The {name} have shape {values.shape}, but the scan has {scan.frames.shape}."
        )
    whole = values.astype(np.uint8, copy=False) if values.dtype.kind in "buif" else None
    if whole is None or (values.dtype != np.uint8 and (whole != values).any()):
        raise InputError(f"The {name} must be whole numbers from 0 to 255.")
    return np.ascontiguousarray(whole)


def choose_method(
    methods: Mapping[str, type], method: str | None, options: Any, model: object = None
) -> tuple[str, Any]:
    """The method's name and its options. The first method is the default; options imply theirs."""
    if method is None:
        fitting = (name for name, kind in methods.items() if type(options) is kind)
        method = next(fitting, next(iter(methods)))
    if method not in methods:
        raise InputError(f"There is no method {method!r} here. Choose from: {', '.join(methods)}.")
    if model is not None and method not in ("network", "mean-shift"):
        raise InputError(f"The method {method} uses no model; leave one of the two out.")
    kind = methods[method]
    if options is not None and type(options) is not kind:
        raise InputError(
            f"The method {method} takes {kind.__name__}, not {type(options).__name__}."
        )
    return method, kind() if options is None else options


def calibration(scan: Scan, traced: masks.Mask, remarks: Remarks) -> Spacing | None:
    """The spacing under a contour, with the reason noted when there is none."""
    spacing = scan.spacing_at(traced)
    for note in scan.notes:
        remarks.note(note)
    if spacing is None:
        remarks.note(ACROSS_PANES if scan.panes else UNCALIBRATED)
    return spacing


def numbered_parts(labels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Labels as they are; a plain mask gets one label for each of its connected parts."""
    top = labels.max()
    if not top or ((labels > 0) & (labels < top)).any():
        return labels
    if len(labels) == 1:
        count, parts = masks.label_parts(labels[0] > 0)
    else:
        from scipy import ndimage

        parts, count = ndimage.label(labels, np.ones((3, 3, 3)))
    if count > 255:
        raise InputError(
            f"The mask falls into {count} parts; the limit is 255. Remove its specks first."
        )
    return parts.reshape(labels.shape).astype(np.uint8)


def rounded(values: Mapping[str, Any]) -> dict[str, Any]:
    """Plain Python values, floats to six figures, and None for NaN."""

    def plain(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, float):
            return value
        return float(f"{value:.6g}") if np.isfinite(value) else None

    return {key: plain(value) for key, value in values.items()}
