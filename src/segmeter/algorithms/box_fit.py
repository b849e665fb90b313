"""How tightly a drawn box holds its lesion, judged from the picture and not assumed."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey
from segmeter.algorithms.window import Box

_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_TIGHT, _LOOSE = 96, 224
_SHARPNESS = 9.0
_BAND = 0.13


def _margins() -> NDArray[np.float32]:
    """Ways to draw a box, as each side's margin in lesion widths: with care, or at a glance."""
    spread = (0.5 + np.arange(1, _LOOSE + 1)[:, None] * 1.1673 ** -np.arange(1.0, 5.0)) % 1
    return np.concatenate([-0.03 + 0.06 * spread[:_TIGHT], -0.05 + 0.27 * spread]).astype(
        np.float32
    )


_MARGINS = _margins()
# Each way is tried at its own lean: the correlation of row with column along the ellipse.
_LEANS = 1.3 * ((np.arange(len(_MARGINS))[:, None] * [0.7549, 0.5698] % 1).mean(axis=1) - 0.5)
_RIMS = np.stack(
    [np.sin(_ANGLES + 0 * _LEANS[:, None]), np.cos(_ANGLES - np.arcsin(_LEANS[:, None]))], axis=1
).astype(np.float32)


def fitted_radius(picture: NDArray[Any], box: Box) -> NDArray[np.float32]:
    """`elliptical_radius` for the mean of the ellipses that a box may mean, weighted by their edges."""
    before, after = _MARGINS[:, :2], _MARGINS[:, 2:]
    sides = np.array([box.height, box.width], np.float32) / (1 + before + after)
    starts = np.array([box.top, box.left], np.float32) + before * sides
    centres, radii = starts + sides / 2 - 0.5, sides / 2
    smooth = grey.blur(picture, 0.03 * box.size)
    smooth = smooth / max(float(smooth[box.slices(smooth.shape)].std()), 1e-12)

    def along(scale: float) -> NDArray[Any]:
        points = centres[:, :, None] + scale * radii[:, :, None] * _RIMS
        return cv2.remap(
            smooth, points[:, 1], points[:, 0], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )

    evidence = np.abs(np.tanh(along(1 + _BAND) - along(1 - _BAND)).mean(axis=1))
    weights = np.exp(_SHARPNESS * (evidence - evidence.max()) / (evidence.max() + 0.1))
    edges = weights @ np.hstack([starts, starts + sides]) / weights.sum()
    return elliptical_radius(
        picture.shape, Box(*edges.tolist()), float(weights @ _LEANS / weights.sum())
    )


def elliptical_radius(shape: tuple[int, ...], box: Box, lean: float = 0.0) -> NDArray[np.float32]:
    """0 at the box's centre and 1 on the ellipse inscribed in it."""
    rows, cols = (np.arange(length, dtype=np.float32) + 0.5 for length in shape)
    down, across = 2 * (rows - box.centre[0]) / box.height, 2 * (cols - box.centre[1]) / box.width
    return np.sqrt(down[:, None] ** 2 + (across - lean * down[:, None]) ** 2 / (1 - lean**2))
