"""Sub-pixel outlines of masks, and the geometry of polygons. Points are (row, col)."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks

Points = NDArray[np.float64]


def outline(mask: masks.Mask, smoothing: float = 2.0) -> Points:
    """The closed line between the largest part of a mask and its outside.

    It runs through the middles of the pixel edges, so it encloses the part's own area, and is
    smoothed over `smoothing` of those, so that its length is not the staircase's.
    """
    left, top, width, height = cv2.boundingRect(masks.as_bytes(mask))
    lattice = np.zeros((2 * height + 1, 2 * width + 1), np.uint8)
    lattice[1::2, 1::2] = mask[top : top + height, left : left + width]
    grown = cv2.dilate(lattice, np.ones((3, 3), np.uint8)).view(np.bool_)
    rim = max(masks.trace_outlines(grown), key=len)
    points = rim[rim.sum(axis=1) % 2 == 1] / 2 + (top, left)
    return smoothed(points, min(smoothing, len(points) / 16))


def smoothed(ring: Points, sigma: float) -> Points:
    """Smooth a closed line without shrinking it: what one blur removes is blurred and put back."""
    frequency = 2 * np.pi * np.fft.rfftfreq(len(ring))
    blur = np.exp(-((sigma * frequency) ** 2) / 2)
    spectrum = np.fft.rfft(ring, axis=0) * (2 * blur - blur**2)[:, None]
    return np.fft.irfft(spectrum, len(ring), axis=0)


def length(line: Points, *, closed: bool = False) -> float:
    steps = np.diff(line, axis=0, append=line[:1]) if closed else np.diff(line, axis=0)
    return float(np.hypot(*steps.T).sum())


def area(ring: Points) -> float:
    return float(abs(ring[:, 0] @ np.roll(ring[:, 1], 1) - ring[:, 1] @ np.roll(ring[:, 0], 1)) / 2)


def hull(points: Points) -> Points:
    return np.asarray(points[cv2.convexHull(points.astype(np.float32), returnPoints=False).ravel()])


def solidity(ring: Points) -> float:
    return min(area(ring) / max(area(hull(ring)), 1e-12), 1.0)


def chords(ring: Points, origin: Points, direction: Points, offsets: NDArray[Any]) -> Points:
    """The ends, as (offsets, 2, 2), of the cuts at right angles to a unit `direction`.

    A cut that misses the ring has no length.
    """
    normal = np.array([-direction[1], direction[0]])
    along, across = (ring - origin) @ direction, (ring - origin) @ normal
    following = np.arange(1 - len(ring), 1)
    next_along, next_across = along[following], across[following]
    cut, edge = np.nonzero((along <= offsets[:, None]) != (next_along <= offsets[:, None]))
    share = (offsets[cut] - along[edge]) / (next_along[edge] - along[edge])
    crossing = across[edge] + share * (next_across[edge] - across[edge])
    low, high = np.full(len(offsets), np.inf), np.full(len(offsets), -np.inf)
    np.minimum.at(low, cut, crossing)
    np.maximum.at(high, cut, crossing)
    ends = np.where((low <= high)[:, None], np.column_stack([low, high]), 0)
    return np.asarray(origin + offsets[:, None, None] * direction + ends[..., None] * normal)


def spans(ends: Points) -> NDArray[np.float64]:
    """The lengths of segments given as (..., 2, 2)."""
    return np.asarray(np.linalg.norm(ends[..., 1, :] - ends[..., 0, :], axis=-1))
