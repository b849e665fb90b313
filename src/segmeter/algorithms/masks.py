"""Connected parts and holes of binary masks."""

import functools
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def as_bytes(mask: NDArray[Any]) -> NDArray[np.uint8]:
    """A mask as the 0 and 1 that OpenCV takes, without a copy where it can be."""
    return np.ascontiguousarray(mask, np.bool_).view(np.uint8)


@functools.cache
def disc(radius: int) -> NDArray[np.uint8]:
    rows, cols = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return as_bytes(rows**2 + cols**2 <= radius**2)


def dilate(mask: Mask, radius: int) -> Mask:
    return cv2.dilate(as_bytes(mask), disc(radius)).view(np.bool_)


def erode(mask: Mask, radius: int) -> Mask:
    return cv2.erode(as_bytes(mask), disc(radius)).view(np.bool_)


def opening(mask: Mask, radius: int) -> Mask:
    return dilate(erode(mask, radius), radius)


def closing(mask: Mask, radius: int) -> Mask:
    return erode(dilate(mask, radius), radius)


def label_parts(mask: Mask) -> tuple[int, NDArray[Any]]:
    """The number of 8-connected parts, and each pixel's part from 1 up."""
    count, labels = cv2.connectedComponents(as_bytes(mask), connectivity=8)
    return count - 1, labels


def parts(mask: Mask) -> list[Mask]:
    count, labels = label_parts(mask)
    return [labels == label for label in range(1, count + 1)]


def part_overlapping(mask: Mask, other: Mask) -> Mask:
    """The part that shares most pixels with `other`; empty when none does."""
    _, labels = label_parts(mask)
    shared = np.bincount(labels[other & mask], minlength=1)
    return np.asarray(labels == shared.argmax()) if shared.any() else np.zeros_like(mask)


def trace_outlines(mask: Mask) -> list[NDArray[Any]]:
    """The outer rim of each part as (row, col) pixels, in order, by 8-neighbour tracing."""
    found, _ = cv2.findContours(as_bytes(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [outline[:, 0, ::-1] for outline in found]


def draw_piece(canvas: NDArray[np.uint8], mask: Mask, value: int) -> None:
    """Draw a mask's largest part, without holes."""
    if not mask.size:
        return
    rims, _ = cv2.findContours(as_bytes(mask), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    if len(rims) < 2:  # no other part and no hole, and a copy is far quicker than a polygon
        np.copyto(canvas, value, where=as_bytes(mask).view(np.bool_))
    else:
        cv2.drawContours(canvas, [max(rims, key=cv2.contourArea)], -1, (value,), cv2.FILLED)


def claim(labels: NDArray[np.uint8], mask: Mask, label: int) -> None:
    """Give `label` to those pixels of a mask that have none yet."""
    labels += (mask & (labels == 0)) * np.uint8(label)


def fill_holes(mask: Mask) -> Mask:
    filled = np.zeros(mask.shape, np.uint8)
    if mask.size:
        rims, _ = cv2.findContours(as_bytes(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(filled, rims, -1, (1,), cv2.FILLED)
    return filled.view(np.bool_)


def one_piece(mask: Mask) -> Mask:
    """The largest part, without holes."""
    piece = np.zeros(mask.shape, np.uint8)
    draw_piece(piece, mask, 1)
    return piece.view(np.bool_)


def depth(mask: Mask) -> NDArray[Any]:
    """Each pixel's distance to the nearest one outside the mask or the picture."""
    padded = cv2.copyMakeBorder(as_bytes(mask), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
    return cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]


def deepest_pixel(mask: Mask) -> tuple[int, int]:
    row, col = np.unravel_index(depth(mask).argmax(), mask.shape)
    return int(row), int(col)


def centroid(mask: Mask) -> NDArray[np.float64]:
    """The mean (row, col) of a mask that is not empty."""
    left, top, width, height = cv2.boundingRect(as_bytes(mask))
    moments = cv2.moments(as_bytes(mask[top : top + height, left : left + width]), binaryImage=True)
    return np.array([moments["m01"], moments["m10"]]) / moments["m00"] + (top, left)


def fullest_frame(labels: NDArray[Any]) -> int:
    """The frame of (frames, rows, cols) that has most pixels above 0."""
    return int(np.argmax([np.count_nonzero(frame) for frame in labels]))


def spot(shape: tuple[int, ...], centre: tuple[float, float], radius: float) -> Mask:
    """The pixels within `radius` of the pixel at `centre`."""
    rows, cols = np.ogrid[: shape[0], : shape[1]]
    return (rows - int(centre[0])) ** 2 + (cols - int(centre[1])) ** 2 <= radius**2


def signed_depth(mask: Mask) -> NDArray[Any]:
    """Distance to the rim: above 0 inside, below 0 outside."""
    outside = cv2.distanceTransform(as_bytes(~mask), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.where(mask, depth(mask) - 0.5, 0.5 - np.minimum(outside, 1e4))


def cut_away(mask: Mask, keep: Mask, pixels: Sequence[tuple[float, float]]) -> Mask:
    """Cut off the lobe under each pixel at its neck, or with no neck halfway to `keep`."""
    for pixel in pixels:
        unwanted = spot(mask.shape, pixel, 0)
        if not (mask & unwanted).any() or not (mask & keep).any():
            continue
        thickness = depth(mask)
        ours, theirs = spot(mask.shape, deepest_pixel(mask & keep), 0), unwanted
        for level in range(1, int(thickness[unwanted][0])):
            core = part_overlapping(thickness > level, keep)
            if core.any() and not (core & unwanted).any():
                ours, theirs = core, part_overlapping(thickness > level, unwanted)
                break
        mask = part_overlapping(mask & (signed_depth(ours) > signed_depth(theirs)), keep)
    return mask
