"""Grey levels: blurs, stretches, histograms and thresholds."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmeter.algorithms import masks
from segmeter.errors import InputError

Picture = NDArray[np.floating[Any]]


def as_picture(image: ArrayLike) -> Picture:
    picture = np.ascontiguousarray(image, np.float32)
    if picture.ndim != 2 or not picture.size or not np.isfinite(picture).all():
        raise InputError(
            f"The image must be (rows, cols) of finite values; it has shape {picture.shape}."
        )
    return picture


def on_grid(
    values: ArrayLike, picture: Picture, name: str, dtype: Any = np.float32
) -> NDArray[Any]:
    """A map or a single number as an array of the picture's shape."""
    array = np.asarray(values, dtype)
    if array.ndim and array.shape != picture.shape:
        raise InputError(f"{name} has shape {array.shape}, but the image has {picture.shape}.")
    return np.ascontiguousarray(array) if array.ndim else np.full(picture.shape, array, dtype)


def blur(picture: NDArray[Any], sigma: float) -> Picture:
    values = np.asarray(picture, np.float32)
    return cv2.GaussianBlur(values, (0, 0), sigma) if sigma > 0 else values


def shrunk(picture: NDArray[Any], longest: int) -> NDArray[Any]:
    """At most `longest` pixels a side. Halving is the only area average that OpenCV does fast."""
    scale = min(longest / max(picture.shape), 1.0)
    size = [max(round(length * scale), 1) for length in picture.shape[1::-1]]
    while picture.shape[0] >= 2 * size[1] and picture.shape[1] >= 2 * size[0]:
        picture = halved(picture)
    return cv2.resize(picture, size)


def halved(picture: NDArray[Any]) -> NDArray[Any]:
    even = picture[: picture.shape[0] // 2 * 2, : picture.shape[1] // 2 * 2]
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def gradient_size(picture: Picture) -> Picture:
    return cv2.magnitude(
        *(cv2.Sobel(picture, cv2.CV_32F, *axis, ksize=1, scale=0.5) for axis in ((1, 0), (0, 1)))
    )


def stretch(picture: NDArray[Any], percent: float) -> Picture:
    """Map the percentiles `percent` and 100 - `percent` to 0 and 255."""
    values = picture.astype(np.float32)  # which also sorts far sooner than bytes do
    ordered = np.sort(values, axis=None)
    tail = int(percent / 100 * len(ordered))
    low, high = float(ordered[tail]), float(ordered[-1 - tail])
    return np.clip((values - low) * (255 / max(high - low, 1e-12)), 0, 255)


def to_levels(values: NDArray[Any]) -> NDArray[np.uint8]:
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)


def histogram(values: NDArray[Any]) -> NDArray[np.float64]:
    """Counts of the grey levels 0 to 255."""
    return np.bincount(to_levels(values.astype(np.float32)).ravel(), minlength=256).astype(
        np.float64
    )


def otsu_thresholds(counts: NDArray[Any], classes: int = 2) -> list[int]:
    """The levels that part a histogram best; a class runs up to and including its threshold."""
    weight, mass = (
        np.concatenate([[0], np.cumsum(v)]) for v in (counts, counts * np.arange(len(counts)))
    )
    if classes == 2:
        scores: Any = sum(
            m**2 / np.maximum(w, 1e-12)
            for m, w in ((mass, weight), (mass[-1] - mass, weight[-1] - weight))
        )
        return [int(np.argmax(scores[1:]))]
    # gain[i, j] is the worth of one class over levels i to j - 1.
    gain = (mass - mass[:, None]) ** 2 / np.maximum(weight - weight[:, None], 1e-12)
    gain[np.tril_indices(len(weight))] = -np.inf
    best, starts = gain[0], []
    for _ in range(classes - 1):
        total = best[:, None] + gain
        best = total.max(axis=0)
        starts.append(total.argmax(axis=0))
    cuts = [len(counts)]
    for start in reversed(starts):
        cuts.append(int(start[cuts[-1]]))
    return [cut - 1 for cut in cuts[:0:-1]]


def standing_out(values: NDArray[Any], mask: masks.Mask) -> float:
    """0 to 1 for how far the mask's grey lies from its ring's, in their own deviations."""
    ring = masks.dilate(mask, 6) & ~mask
    if not mask.any() or not ring.any():
        return 0.0
    smooth = blur(values, 1.0)
    spread = np.sqrt((smooth[mask].var() + smooth[ring].var()) / 2)
    return float(np.tanh(abs(smooth[mask].mean() - smooth[ring].mean()) / (spread + 1e-6) / 1.6))
