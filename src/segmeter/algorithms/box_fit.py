"""How tightly a drawn box holds its lesion, judged from the picture and not assumed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey
from segmeter.algorithms.ellipses import Ellipses, shares_of, spread
from segmeter.algorithms.window import Box

# A weight for each of a guess's features, fitted on `train` by `python -m benchmarks.tune_guesses`.
ELLIPSE_IN_BOX = [3.77, 1.59, 6.45, -0.49, 0.28, -1.25, -0.57, -2.24, 0.8, -3.67, -3.58]  # fmt: skip

# Ways to draw a box, with care or at a glance: each side's margin in lesion widths, and a lean.
_WAYS = spread(320, 6)
_CAREFUL = np.arange(320) < 64
_BEFORE, _AFTER = np.split(
    np.where(_CAREFUL, 0.04 * _WAYS[:4] - 0.02, 0.27 * _WAYS[:4] - 0.05).T, 2, axis=1
)
_LEANS = 0.65 * (_WAYS[4] + _WAYS[5] - 1)


def ellipses_in(picture: NDArray[Any], box: Box) -> tuple[Ellipses, NDArray[Any]]:
    """The ellipses that a box may mean, with their features."""
    sides = (box.height, box.width) / (1 + _BEFORE + _AFTER)
    guesses = Ellipses((box.top, box.left) + (_BEFORE + 0.5) * sides - 0.5, sides / 2, _LEANS)
    smooth = grey.blur(grey.stretch(picture, 1), 0.025 * box.size)
    margin = (_BEFORE + _AFTER).mean(axis=1)
    return guesses, np.column_stack([*guesses.evidence(smooth), _CAREFUL, margin, _LEANS**2])


def fitted_radius(picture: NDArray[Any], box: Box) -> NDArray[np.float32]:
    """`elliptical_radius` for the mean of the ellipses that a box may mean, by their evidence."""
    guesses, features = ellipses_in(picture, box)
    shares = shares_of(features, ELLIPSE_IN_BOX)
    (row, col), sides = (shares @ guesses.centres + 0.5).tolist(), 2 * shares @ guesses.radii
    fitted = Box.centred((row, col), *sides.tolist())
    return elliptical_radius(picture.shape, fitted, float(shares @ guesses.leans))


def elliptical_radius(shape: tuple[int, ...], box: Box, lean: float = 0.0) -> NDArray[np.float32]:
    """0 at the box's centre and 1 on the ellipse inscribed in it."""
    rows, cols = (np.arange(length, dtype=np.float32) + 0.5 for length in shape)
    down, across = 2 * (rows - box.centre[0]) / box.height, 2 * (cols - box.centre[1]) / box.width
    return np.sqrt(down[:, None] ** 2 + (across - lean * down[:, None]) ** 2 / (1 - lean**2))
