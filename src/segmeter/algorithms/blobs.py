"""Thresholded blobs as guesses at a lesion, each with features that say how much it looks like one.

Pictures are about 128 pixels a side with grey levels of 0 to 255.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey, masks
from segmeter.algorithms.ellipses import shares_of
from segmeter.algorithms.grey import Picture
from segmeter.algorithms.jit import kernel
from segmeter.algorithms.window import Box, Slices

_RING = 4


class Blob(NamedTuple):
    """`features` are contrast, rim gradient, grey, deviation, area and its square, circularity, rim
    on the border, depth and its square, distance from the middle, brightness above and below, and
    tallness and its square. A click adds its depth in the blob, its distance from the blob's centre,
    and the share of the rim that lies on the window."""

    where: Slices
    mask: masks.Mask
    features: NDArray[np.float64]


def votes(blobs: list[Blob], weights: Any, shape: tuple[int, ...]) -> Picture:
    """Each pixel's share of the blobs, by their weighted features."""
    total = np.zeros(shape, np.float32)
    if not blobs:
        return total
    shares = shares_of(np.array([blob.features for blob in blobs]), weights)
    for blob, share in zip(blobs, shares, strict=True):
        if share > 1e-3:
            total[blob.where] += share * blob.mask
    return total


def dark_blobs(picture: Picture) -> Iterator[Blob]:
    smooth = grey.blur(picture, 1.5)
    gradient = grey.gradient_size(smooth)
    by_depth = grey.blur(np.sort(smooth, axis=1)[:, [int(0.6 * smooth.shape[1])]], 8)
    percentiles = np.array([1, 2, 3.5, 5, 8, 11, 15, 19, 24, 29, 35, 41, 48, 55, 63, 71]) / 100
    seen = set()
    for source in (smooth, smooth / (by_depth + 15)):
        thresholds = np.sort(source, axis=None)[(percentiles * source.size).astype(int)]
        for radius in (2, 5):
            # Opening every threshold's mask is closing the picture once.
            closed = cv2.morphologyEx(source, cv2.MORPH_CLOSE, masks.disc(radius))
            for threshold in thresholds:
                found, _ = cv2.findContours(
                    masks.as_bytes(closed <= threshold), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
                )
                for rim in found:
                    area, box = cv2.contourArea(rim), cv2.boundingRect(rim)
                    if 30 <= area <= 0.45 * picture.size and (area, box) not in seen:
                        seen.add((area, box))
                        yield _described(rim, smooth, gradient)


def blobs_at(picture: Picture, pixel: tuple[int, int]) -> Iterator[Blob]:
    smooth = grey.blur(picture, 1.2)
    around = Box.centred(pixel, 40, 40).slices(smooth.shape)
    near = Box.centred(pixel, 8, 8).slices(smooth.shape)
    bright = smooth[near].mean() > smooth[around].mean() + 0.8 * smooth[around].std()
    found = [] if bright else list(_dark_at(smooth, pixel))
    yield from found or _dark_at(255 - smooth, pixel)


def _dark_at(smooth: Picture, pixel: tuple[int, int]) -> Iterator[Blob]:
    gradient = grey.gradient_size(smooth)
    rows, cols = np.ogrid[: smooth.shape[0], : smooth.shape[1]]
    distance = np.hypot((rows - pixel[0]) * 1.15, (cols - pixel[1]) / 1.15)
    for reach in (6, 8, 11, 15, 20, 27, 36, 48, 64):
        inside = distance <= reach
        values = smooth[inside]
        closed = cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, masks.disc(max(1, reach // 10)))
        otsu = grey.otsu_thresholds(grey.histogram(values))[0] + 0.5
        for shift in (-0.5, 0, 0.5, 1.0):
            dark = masks.closing((closed <= otsu + shift * values.std()) & inside, 1)
            found, _ = cv2.findContours(
                masks.as_bytes(dark), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
            )
            for rim in found:
                depth, area = cv2.pointPolygonTest(rim, pixel[::-1], True), cv2.contourArea(rim)
                if depth >= 0 and area >= 15:
                    radius, points = np.sqrt(area / np.pi), rim[:, 0, ::-1]
                    of_click = (
                        np.log(min((depth + 1) / radius, 0.6)),
                        np.linalg.norm(points.mean(axis=0) - pixel) / radius,
                        (distance[points[:, 0], points[:, 1]] > reach - 1.5).mean(),
                    )
                    blob = _described(rim, smooth, gradient)
                    yield blob._replace(features=np.append(blob.features, of_click))


def _described(rim: NDArray[Any], smooth: Picture, gradient: Picture) -> Blob:
    left, top, width, height = cv2.boundingRect(rim)
    where = Box(top - _RING, left - _RING, top + height + _RING, left + width + _RING).slices(
        smooth.shape
    )
    mask = np.zeros(smooth[where].shape, np.uint8)
    cv2.drawContours(mask, [rim], 0, 1, cv2.FILLED, offset=(-where[1].start, -where[0].start))
    grown = cv2.dilate(mask, masks.disc(_RING))
    features = _features(
        smooth,
        gradient,
        mask,
        grown,
        where[0].start,
        where[1].start,
        cv2.arcLength(rim, True),
        height / width,
    )
    return Blob(where, mask.view(np.bool_), features)


@kernel
def _features(
    smooth: Any,
    gradient: Any,
    mask: Any,
    grown: Any,
    top: int,
    left: int,
    perimeter: float,
    tallness: float,
) -> Any:
    rows, cols = smooth.shape
    area = total = square = mean_row = mean_col = rim = rim_gradient = on_border = 0.0
    ring, ring_total = np.full(3, 1e-6), np.zeros(3)  # above, beside and below
    for r in range(mask.shape[0]):
        for c in range(mask.shape[1]):
            row, col = top + r, left + c
            value = smooth[row, col]
            if mask[r, c]:
                area, total, square = area + 1, total + value, square + value * value
                mean_row, mean_col = mean_row + row, mean_col + col
                if row == 0 or col == 0 or row == rows - 1 or col == cols - 1:
                    rim, on_border = rim + 1, on_border + 1
                elif not (mask[r - 1, c] and mask[r + 1, c] and mask[r, c - 1] and mask[r, c + 1]):
                    rim, rim_gradient = rim + 1, rim_gradient + gradient[row, col]
            elif grown[r, c]:
                third = 3 * r // mask.shape[0]
                ring[third] += 1
                ring_total[third] += value
    mean, size, depth = total / area, np.log(area / 500), mean_row / area / rows - 0.35
    sides = np.log((ring_total + 1e-6 * mean) / ring + 10) - np.log(mean + 10)
    return np.array([
        np.log(max(ring_total.sum() / ring.sum() - mean, 0) + 1),
        np.log(rim_gradient / max(rim - on_border, 1) + 0.1),
        np.log(mean + 20),
        np.log(np.sqrt(max(square / area - mean * mean, 0)) + 3),
        size,
        size * size,
        np.log(min(4 * np.pi * area / (perimeter + 3) ** 2, 1)),
        on_border / rim,
        depth,
        depth * depth,
        (mean_col / area / cols - 0.5) ** 2,
        sides[0],
        sides[2],
        np.log(tallness),
        np.log(tallness) ** 2,
    ])  # fmt: skip
