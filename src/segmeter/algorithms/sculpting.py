"""A hand's changes to a mask. Points are (row, col) on pixel edges, and radii in pixel widths."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import contour, masks
from segmeter.algorithms.contour import Points
from segmeter.algorithms.masks import Mask
from segmeter.algorithms.window import Box


def stroke(shape: tuple[int, ...], points: Points, radius: float, aspect: float = 1.0) -> Mask:
    """The pixels under a round brush drawn along a line."""
    covered, pixel = np.zeros(shape, bool), np.array([aspect, 1.0])
    for start, end in zip(points, points[1:] if len(points) > 1 else points, strict=False):
        low, high = np.minimum(start, end) - radius / pixel, np.maximum(start, end) + radius / pixel
        where = Box(*low, *high).slices(shape)
        offsets = (np.moveaxis(np.mgrid[where], 0, -1) + 0.5 - start) * pixel
        step = (end - start) * pixel
        along = np.clip(offsets @ step / max(float(step @ step), 1e-12), 0, 1)
        covered[where] |= np.linalg.norm(offsets - along[..., None] * step, axis=-1) <= radius
    return covered


def enclosed(shape: tuple[int, ...], ring: Points) -> Mask:
    """The pixels whose centres lie inside a closed line."""
    where = Box(*ring.min(axis=0), *ring.max(axis=0)).slices(shape)
    mask, fine = np.zeros(shape, bool), 4
    if mask[where].size:
        # OpenCV also fills the pixels that a line only touches, so draw finer and sample.
        canvas = np.zeros(np.multiply(mask[where].shape, fine), np.uint8)
        corners = (ring - (where[0].start, where[1].start)) * fine
        cv2.fillPoly(canvas, [np.rint(corners[:, ::-1]).astype(np.int32)], 1)
        mask[where] = canvas[fine // 2 :: fine, fine // 2 :: fine]
    return mask


def pulled(mask: Mask, grip: Points, target: Points, radius: float) -> Mask:
    """Drag the outline's nearest point to `target`; the rest follows less the farther along it is."""
    ring = contour.outline(mask, smoothing=0)
    held = int(np.linalg.norm(ring - grip, axis=1).argmin())
    move = target - ring[held]
    steps = np.abs(np.arange(len(ring)) - held)
    along = np.minimum(steps, len(ring) - steps) * contour.length(ring, closed=True) / len(ring)
    reach = max(2 * radius, 2 * float(np.linalg.norm(move)))
    return masks.one_piece(
        enclosed(
            mask.shape, ring + np.cos(np.pi / 2 * np.minimum(along / reach, 1))[:, None] ** 2 * move
        )
    )


def severed(mask: Mask, line: NDArray[Any]) -> Mask:
    """The largest piece left after cutting along a line."""
    return masks.one_piece(mask & ~stroke(mask.shape, line, 1.0))
