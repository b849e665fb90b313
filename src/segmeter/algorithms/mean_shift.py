"""The adaptive mean shift of Zhu et al. (2018), its bandwidth rules, and region growing."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from segmeter.algorithms import grey, masks
from segmeter.algorithms.clustering import binned
from segmeter.algorithms.grey import Picture
from segmeter.algorithms.jit import decay, inlined, kernel
from segmeter.errors import InputError
from segmeter.parallel import cores, each

_FAR = 1e6  # the grey level outside the picture, which no kernel reaches


def spatial_bandwidth(classes: ArrayLike, least: float = 1.0, most: float = 32.0) -> Picture:
    """h_s: each pixel's distance to the nearest pixel of another class."""
    labels = np.asarray(classes)
    distance = np.zeros(labels.shape, np.float32)
    for label in np.unique(labels):
        distance += np.minimum(
            cv2.distanceTransform(
                masks.as_bytes(labels == label), cv2.DIST_L2, cv2.DIST_MASK_PRECISE
            ),
            most,
        )
    return np.maximum(distance, least)


def range_bandwidth(image: ArrayLike, spatial: ArrayLike, floor: float = 0.01) -> Picture:
    """h_r: how far each pixel lies from the mean of the disc of its spatial bandwidth.

    The paper's rule is 0 on flat areas, hence the `floor`.
    """
    picture = grey.as_picture(image)
    radii = np.rint(grey.on_grid(spatial, picture, "spatial")).astype(int)
    means = np.empty_like(picture)
    for radius in np.unique(radii):
        disc = masks.disc(int(radius)).astype(np.float32)
        np.copyto(means, cv2.filter2D(picture, -1, disc / disc.sum()), where=radii == radius)
    return np.maximum(np.abs(means - picture), floor)


def neighbour_bandwidth(image: ArrayLike, share: float = 0.15, floor: float = 1.0) -> Picture:
    """The range-only rule: each grey level's distance to its k-th nearest, k being `share` of all."""
    counts, levels, bins = binned(image)
    total = np.concatenate([[0], np.cumsum(counts)])
    at, reach = np.ogrid[: len(counts), : len(counts)]
    within = total[np.minimum(at + reach + 1, len(counts))] - total[np.maximum(at - reach, 0)]
    distance = levels[(within >= share * total[-1]).argmax(axis=1)] - levels[0]
    return np.maximum(distance, floor).astype(np.float32)[bins]


def mean_shift_filter(
    image: ArrayLike,
    spatial: ArrayLike,
    tonal: ArrayLike,
    *,
    power: float = 0.0,
    steps: int = 5,
    tolerance: float = 0.1,
) -> Picture:
    """Move each pixel to its Gaussian mode in position and grey, and give the grey level there.

    `spatial` (h_s) and `tonal` (h_r) are numbers, or maps for the adaptive rules. Each neighbour
    weighs h_r ** -`power`; the window reaches 2 h_s. A pixel stops when it moves by under
    `tolerance` grey levels.

    Notes
    -----
    The weights are rebuilt from the paper's prose: h_s is the moving pixel's, h_r the neighbour's.
    """
    picture = grey.as_picture(image)
    widths, tones = grey.on_grid(spatial, picture, "spatial"), grey.on_grid(tonal, picture, "tonal")
    if not (0 < widths.min() <= widths.max() <= 128 and tones.min() > 0):
        raise InputError("Bandwidths must be above 0, and the spatial one at most 128 pixels.")
    margin = int(2 * widths.max() + 0.5) + 8
    layers = [(picture, _FAR), (0.5 / tones**2, 1.0), (power * np.log(tones / tones.min()), 0.0)]
    padded = [
        np.pad(layer.astype(np.float32), margin, constant_values=fill).ravel()
        for layer, fill in layers
    ]
    filtered, adaptive = np.empty_like(picture), bool(np.ptp(tones))
    bands = cores() if picture.size > 10_000 else 1
    each(
        lambda band: _shift(
            *padded, widths, margin, adaptive, steps, float(tolerance), filtered, band, bands
        ),
        range(bands),
    )
    return filtered


def grow_region(
    image: ArrayLike,
    seed: tuple[int, int],
    step: float | None = None,
    *,
    admitted: ArrayLike = True,
) -> masks.Mask:
    """Grow from a (row, col) seed over 8 neighbours while the grey step is under `step`.

    None is the paper's rule: the mean step from the seed to its neighbours. Growth stays within
    `admitted`.
    """
    picture = grey.as_picture(image)
    row, col = seed
    if not (0 <= row < picture.shape[0] and 0 <= col < picture.shape[1]):
        raise InputError(f"The seed {seed} is outside the image of shape {picture.shape}.")
    if step is None:
        near = picture[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2]
        step = float(np.abs(near - picture[row, col]).sum()) / max(near.size - 1, 1)
    walls = np.pad(masks.as_bytes(~grey.on_grid(admitted, picture, "admitted", bool)), 1)
    limit = min(step * (1 - 1e-6), 1e30)
    cv2.floodFill(
        picture, walls, (int(col), int(row)), 0, limit, limit, 8 | cv2.FLOODFILL_MASK_ONLY | 2 << 8
    )
    return walls[1:-1, 1:-1] == 2


@inlined
def _gather(source: Any, first: int, stride: int, side: int, window: Any) -> None:
    """Copy a square into one run, so that the sums over it compile to one long vector loop."""
    for row in range(side):
        start, end = np.uint64(first + row * stride), np.uint64(row * side)
        for block in range(0, side, 8):  # rows overrun by up to 7, and the next row mends that
            for lane in range(8):
                window[end + np.uint64(block + lane)] = source[start + np.uint64(block + lane)]


@kernel
def _shift(
    values: Any,
    sharpness: Any,
    handicap: Any,
    widths: Any,
    margin: int,
    adaptive: bool,
    steps: int,
    tolerance: float,
    filtered: Any,
    band: int,
    bands: int,
) -> None:
    rows, cols = filtered.shape
    stride, room = cols + 2 * margin, (2 * margin + 1) ** 2 + 40
    tones = np.empty(room, np.float32)
    sharp = np.full(room, sharpness[margin * stride + margin])
    extra = np.zeros(room, np.float32)
    downs, acrosses = np.empty(room, np.float32), np.empty(room, np.float32)
    laid_out = -1
    for row in range(band, rows, bands):
        for col in range(cols):
            reach = max(int(2 * widths[row, col] + 0.5), 1)
            narrowness = np.float32(0.5 / widths[row, col] ** 2)
            side = 2 * reach + 1
            count = (side * side + 15) // 16 * 16
            if reach != laid_out:
                for i in range(count):
                    downs[i] = i // side - reach if i < side * side else 1e4
                    acrosses[i] = i % side - reach
                tones[:count], laid_out = 0, reach
            y = np.float32(row)
            x = np.float32(col)
            level = values[(row + margin) * stride + col + margin]
            held = -1
            for _ in range(steps):
                top, left = int(y + 0.5), int(x + 0.5)
                first = (top + margin - reach) * stride + left + margin - reach
                if first != held:
                    held = first
                    _gather(values, first, stride, side, tones)
                    if adaptive:
                        _gather(sharpness, first, stride, side, sharp)
                        _gather(handicap, first, stride, side, extra)
                off_y, off_x = y - np.float32(top), x - np.float32(left)
                total = sum_y = sum_x = sum_level = np.float32(0)
                for i in range(np.uint64(count)):
                    dy, dx, dl = downs[i] - off_y, acrosses[i] - off_x, tones[i] - level
                    exponent = (dy * dy + dx * dx) * narrowness + dl * dl * sharp[i]
                    weight = (
                        decay(exponent + extra[i]) if exponent < np.float32(20) else np.float32(0)
                    )
                    total += weight
                    sum_y += weight * dy
                    sum_x += weight * dx
                    sum_level += weight * dl
                if total <= 0:
                    break
                y, x, level = y + sum_y / total, x + sum_x / total, level + sum_level / total
                if abs(sum_level) < tolerance * total:
                    break
            filtered[row, col] = level
