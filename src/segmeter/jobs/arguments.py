"""The arguments that every job checks alike."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmeter.algorithms import masks
from segmeter.errors import InputError
from segmeter.scan import Scan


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
