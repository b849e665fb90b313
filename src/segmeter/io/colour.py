"""Colour pixels to grey, keeping track of where colour was overlaid."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.io.stored import Frame
from segmeter.scan import COLOUR_STEP

_LEAST_CHROMA = 45


def from_rgb(rgb: NDArray[Any]) -> Frame:
    thumbnail = _sampled(rgb)
    if rgb.dtype != np.uint8:
        rgb = rgb.astype(np.float32)
        thumbnail = (thumbnail * (255 / max(float(thumbnail.max()), 1))).astype(np.uint8)
    return Frame(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), thumbnail)


def from_bgr(bgr: NDArray[np.uint8]) -> Frame:
    thumbnail = cv2.cvtColor(_sampled(bgr), cv2.COLOR_BGR2RGB)
    return Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), thumbnail)


def from_ybr(ybr: NDArray[Any]) -> Frame:
    thumbnail = _sampled(ybr).take([0, 2, 1], axis=2)
    return Frame(cv2.extractChannel(ybr, 0), cv2.cvtColor(thumbnail, cv2.COLOR_YCrCb2RGB))


def _sampled(pixels: NDArray[Any]) -> NDArray[Any]:
    return pixels[::COLOUR_STEP].take(range(0, pixels.shape[1], COLOUR_STEP), axis=1)


def overlaid(thumbnail: NDArray[Any]) -> NDArray[np.bool_]:
    """Pixels that carry colour of their own, not the tint of a sepia or blue grey map."""
    red, green, blue = cv2.split(thumbnail)
    if cv2.norm(red, green, cv2.NORM_INF) + cv2.norm(green, blue, cv2.NORM_INF) < _LEAST_CHROMA:
        return np.zeros(red.shape, bool)
    hue, saturation, value = cv2.split(cv2.cvtColor(thumbnail, cv2.COLOR_RGB2HSV))
    chroma = cv2.multiply(saturation, value, scale=1 / 255)
    coloured = np.asarray(chroma > _LEAST_CHROMA)
    if not coloured.any():
        return coloured
    lit = value > 30
    commonest = int(np.bincount(hue[coloured]).argmax())
    tinted = np.abs((hue.astype(np.int16) - commonest + 90) % 180 - 90) <= 12
    if (tinted & (chroma > 8))[lit].mean() > 0.6 and np.median(saturation[lit]) < 230:
        coloured &= ~tinted
    return coloured
