"""Sub-pixel outlines of masks, and the geometry of polygons. Points are (row, col)."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks

Points = NDArray[np.float64]

# The eight neighbours as (row, col), in the order in which a traced rim goes round its outside.
_WAYS = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])
_WAY_OF_STEP = np.array([3, 2, 1, 4, 0, 0, 5, 6, 7])


def _outer_edges() -> tuple[Points, masks.Mask]:
    """By the ways to the rim's last pixel and to its next, the edges of a pixel that lie between."""
    last, following, turn = np.ogrid[:8, :8, :4]
    way = last // 2 * 2 + 2 + 2 * turn
    between = way - last < (following - last - 1) % 8 + 1
    return np.broadcast_to(0.5 + _WAYS[way % 8] / 2, (8, 8, 4, 2)).reshape(
        64, 4, 2
    ), between.reshape(64, 4)


_EDGE_MIDDLES, _EDGE_IS_OUTER = _outer_edges()


def outline(mask: masks.Mask, smoothing: float = 2.0) -> Points:
    """The closed line between the largest part of a mask and its outside.

    It runs through the middles of the pixel edges, so it encloses the part's own area, and is
    smoothed over `smoothing` of those, so that its length is not the staircase's.
    """
    return outlines(mask, smoothing, most=1)[0]


def outlines(mask: masks.Mask, smoothing: float = 2.0, *, most: int) -> list[Points]:
    """The `outline` of each part, the longest first."""
    left, top, width, height = cv2.boundingRect(masks.as_bytes(mask))
    rims = masks.trace_outlines(mask[top : top + height, left : left + width]) if width else []
    rims.sort(key=len, reverse=True)
    return [_around(np.add(rim, (top, left)), smoothing) for rim in rims[:most]]


def _around(rim: NDArray[Any], smoothing: float) -> Points:
    if len(rim) == 1:
        return smoothed(0.5 + _WAYS[::2] / 2 + rim, min(smoothing, 1 / 4))
    codes = rim @ (3, 1)
    steps = _WAY_OF_STEP[4 + np.diff(np.concatenate([codes[-1:], codes, codes[:1]]))]
    turns = 8 * (steps[:-1] ^ 4) + steps[1:]
    pixel, edge = np.nonzero(_EDGE_IS_OUTER[turns])
    points = rim[pixel] + _EDGE_MIDDLES[turns[pixel], edge]
    return smoothed(points, min(smoothing, len(points) / 16))


def smoothed(ring: Points, sigma: float) -> Points:
    """Smooth a closed line without shrinking it: what one blur removes is blurred and put back."""
    if not sigma:
        return ring
    reach = int(6 * sigma) + 1
    once, twice = (cv2.getGaussianKernel(2 * reach + 1, s)[:, 0] for s in (sigma, sigma * 2**0.5))
    wrapped = ring.T.take(np.arange(-reach, len(ring) + reach), axis=1, mode="wrap")
    return cv2.sepFilter2D(wrapped, -1, 2 * once - twice, np.ones(1))[:, reach:-reach].T.copy()


def length(line: Points, *, closed: bool = False) -> float:
    steps = np.diff(line, axis=0, append=line[:1]) if closed else np.diff(line, axis=0)
    return float(np.hypot(*steps.T).sum())


def area(ring: Points) -> float:
    before = np.concatenate([ring[-1:], ring[:-1]])
    return float(abs(ring[:, 0] @ before[:, 1] - ring[:, 1] @ before[:, 0]) / 2)


def hull(points: Points) -> Points:
    return np.asarray(points[cv2.convexHull(points.astype(np.float32), returnPoints=False).ravel()])


def solidity(ring: Points) -> float:
    return min(area(ring) / max(area(hull(ring)), 1e-12), 1.0)


def chords(ring: Points, origin: Points, direction: Points, offsets: NDArray[Any]) -> Points:
    """The ends, as (offsets, 2, 2), of the cuts at right angles to a unit `direction`.

    A cut that misses the ring has no length.
    """
    axes = np.array([direction, (-direction[1], direction[0])])
    along, across = axes @ (np.concatenate([ring, ring[:1]]) - origin).T
    beyond = along <= offsets[:, None]
    cut, edge = np.divmod(np.flatnonzero(beyond[:, :-1] != beyond[:, 1:]), len(ring))
    share = (offsets[cut] - along[edge]) / (along[edge + 1] - along[edge])
    crossing = across[edge] + share * (across[edge + 1] - across[edge])
    ends = np.full((len(offsets), 2), (np.inf, -np.inf))
    np.minimum.at(ends[:, 0], cut, crossing)
    np.maximum.at(ends[:, 1], cut, crossing)
    ends[np.isinf(ends)] = 0
    return np.asarray(origin + offsets[:, None, None] * axes[0] + ends[..., None] * axes[1])


def spans(ends: Points) -> NDArray[np.float64]:
    """The lengths of segments given as (..., 2, 2)."""
    steps = ends[..., 1, :] - ends[..., 0, :]
    return np.hypot(steps[..., 0], steps[..., 1])
