"""What each network is shown. Training and inference both build their inputs here."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms.window import Box, Window

LV_GRID = (160, 128)
LV_MAPS = ("cavity", "myocardium", "atrium")
LV_VERDICTS = ("long_axis", "short_axis", "two_chamber", "mirrored", "inverted", "dice")

LESION_GRID = (128, 128)
LESION_CHANNELS = ("picture", "box", "include", "exclude", "previous")
LESION_VERDICTS = ("present", "dice")

BREAST_GRID = (160, 192)
BREAST_VERDICTS = ("tissue", "lesion", "dice")

SPINE_TRAINING_GRID = (192, 128)
SPINE_MAPS = ("body", "core", "sacrum")
SPINE_VERDICTS = ("spine", "mirrored", "dice")
SPINE_BODY_SIZE = 30
"""The square root of a body's area, in grid pixels, in the close view."""

DETECTOR_GRID = (160, 160)
DETECTOR_CLASSES = ("background", "long_axis", "short_axis")

_CLICK_HEIGHTS, _CLICK_WIDTHS = np.array([(3, 1.5), (3, 12)], np.float32)

Point = tuple[float, float]


def standardise(picture: NDArray[Any]) -> NDArray[np.float32]:
    """Zero mean and unit deviation, so that gain and bit depth do not matter."""
    values = picture.astype(np.float32)
    values -= cv2.mean(values)[0]
    values /= max(cv2.norm(values) / values.size**0.5, 1e-12)
    return values


def standardise_mr(picture: NDArray[Any]) -> NDArray[np.float32]:
    """As `standardise`, after a square root: fat beside the coil would otherwise drown the bone."""
    values = picture.astype(np.float32)
    return standardise(np.sqrt(values - values.min()))


def heart_box(heart: Box, aspect: float) -> Box:
    """The close view around ventricle and atrium; `aspect` is a pixel's height over its width."""
    tall = LV_GRID[0] / LV_GRID[1]
    height = max(1.15 * heart.height, 1.25 * heart.width / aspect * tall)
    return Box.centred(heart.centre, height, height * aspect / tall)


def detector_box(cavity: Box) -> Box:
    """The close view for the detector's second look."""
    return Box.centred(cavity.centre, 1.8 * cavity.height, 2.3 * cavity.width)


def lesion_box(lesion: Box, *, boxed: bool) -> Box:
    """The close view around a user's box, or around an estimate, which needs more room.

    Each axis is scaled on its own, so the pixel's shape hardly matters.
    """
    room = 1.35 if boxed else 1.6
    height, width = max(lesion.height, lesion.width / 3), max(lesion.width, lesion.height / 3)
    return Box.centred(lesion.centre, room * height, room * width)


def prompted(
    picture: NDArray[Any],
    window: Window,
    *,
    box: Box | None = None,
    include: Sequence[Point] = (),
    exclude: Sequence[Point] = (),
    previous: NDArray[Any] | None = None,
) -> NDArray[np.float32]:
    """LESION_CHANNELS. `picture` and `previous` are on the grid; prompts are in the scan's pixels."""
    channels = np.zeros((len(LESION_CHANNELS), *window.shape), np.float32)
    channels[0] = standardise(picture)
    rows, cols = (np.arange(length, dtype=np.float32) + 0.5 for length in window.shape)
    if box is not None:
        corners = window.to_grid(np.array([(box.top, box.left), (box.bottom, box.right)]))
        (top, left), (bottom, right) = corners.min(axis=0), corners.max(axis=0)
        channels[1] = 2 * np.outer(_covered(rows, top, bottom), _covered(cols, left, right))
    for channel, points in ((channels[2], include), (channels[3], exclude)):
        for row, col in window.to_grid(np.array(points)) if len(points) else ():
            # A peak to mark the pixel, on a broad hill that deep layers can still see.
            spot = (_bells(rows, row) * _CLICK_HEIGHTS) @ _bells(cols, col).T
            np.maximum(channel, spot, out=channel)
    if previous is not None:
        channels[4] = previous
    return channels


def _covered(centres: NDArray[Any], start: float, stop: float) -> NDArray[Any]:
    return np.asarray(np.clip(np.minimum(centres - start, stop - centres) + 0.5, 0, 1))


def _bells(centres: NDArray[Any], middle: float) -> NDArray[Any]:
    away = (centres[:, None] - float(middle)) / _CLICK_WIDTHS
    return np.asarray(np.exp(-np.minimum(away**2 / 2, 20)))
