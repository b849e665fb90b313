"""A rough lesion, from the votes of thresholded blobs and of ellipses.

This serves the level set's click and stands in for the saliency model of Shao et al., whose details
are not published. Pictures are about `SIZE` pixels a side with grey levels of 0 to 255.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmeter.algorithms import blobs, grey, masks
from segmeter.algorithms.ellipses import Ellipses, shares_of, spread
from segmeter.algorithms.grey import Picture

SIZE = 128
_ANYWHERE, _AT_CLICK = spread(3000, 4), spread(400, 4)

# A weight for each of a guess's features. The first list is set by hand, and the rest are fitted on
# `train` by `python -m benchmarks.tune_guesses`.
# fmt: off
BLOB_ANYWHERE = [7.5, 2.5, -2.5, 0, 1.5, 0, 5, -20, 0, -27.5, -27.5, 0, 0, 0, 0]
BLOB_AT_CLICK = [
    -0.21, 1.23, -0.19, 0.75, 0.68, -0.24, 0.91, -2.85, -2.95, -18.88, -22.25, 1.37, 1.65,
    -0.63, -0.17, 0.41, -0.36, -1.06,
]
ELLIPSE_ANYWHERE = [
    3.62, 0.09, 9.84, -0.73, 0.02, -2.6, 1.59, -2.05, 0.3, 0.01, -2.42, -24.19, -18.33, 0.32,
]
ELLIPSE_AT_CLICK = [
    1.86, 0.23, 5.43, -0.08, 0.14, -1.24, 0.62, -0.66, 0.14, -0.16, -0.24, -14.15, -21.15, 0.03,
    -0.2,
]
# fmt: on


class Saliency(NamedTuple):
    """Each pixel's share of the guesses' votes, and the rough lesion that they agree on."""

    votes: Picture
    mask: masks.Mask


def salient_region(image: ArrayLike) -> Saliency:
    """The most lesion-like dark region. It outlines something in any picture: it is no detector."""
    picture = grey.as_picture(image)
    of_blobs = blobs.votes(list(blobs.dark_blobs(picture)), BLOB_ANYWHERE, picture.shape)
    first = of_blobs + 1.5 * _votes(*ellipses_anywhere(picture), ELLIPSE_ANYWHERE, picture.shape)
    # Guesses over the whole picture are sparse; those around the likeliest spot fit it better.
    closer = ellipses_at(picture, masks.deepest_pixel(agreed(first)))
    votes = (first + 1.5 * _votes(*closer, ELLIPSE_AT_CLICK, picture.shape)) / 4
    return Saliency(votes, agreed(votes))


def region_at(image: ArrayLike, pixel: tuple[int, int]) -> Saliency:
    """The most lesion-like region under a (row, col) pixel, dark or bright."""
    picture = grey.as_picture(image)
    of_blobs = blobs.votes(list(blobs.blobs_at(picture, pixel)), BLOB_AT_CLICK, picture.shape)
    votes = (of_blobs + _votes(*ellipses_at(picture, pixel), ELLIPSE_AT_CLICK, picture.shape)) / 2
    return Saliency(votes, agreed(votes))


def agreed(votes: Picture) -> masks.Mask:
    return masks.fill_holes(
        masks.part_overlapping(votes > 0.42 * votes.max(), votes > 0.9 * votes.max())
    )


def ellipses_anywhere(picture: Picture) -> tuple[Ellipses, NDArray[Any]]:
    """Guesses over the whole picture, most of them small, with their features."""
    size, width, down, across = _ANYWHERE
    centres = np.column_stack([0.08 + 0.67 * down, 0.1 + 0.8 * across]) * picture.shape
    guesses = Ellipses(centres, _radii(5 / np.sqrt(1 - 0.99 * size**0.6), width), 0 * size)
    return guesses, _features(guesses, picture)


def ellipses_at(picture: Picture, pixel: tuple[int, int]) -> tuple[Ellipses, NDArray[Any]]:
    """Guesses that hold a pixel in their inner half, with their features."""
    size, width, away, turn = _AT_CLICK
    radii, angle = _radii(5 * 12**size, width), 2 * np.pi * turn
    offsets = 0.55 * np.sqrt(away) * [np.sin(angle), np.cos(angle)]
    guesses = Ellipses(pixel + radii * offsets.T, radii, 0 * size)
    return guesses, np.column_stack([_features(guesses, picture), away])


def _radii(size: NDArray[Any], width: NDArray[Any]) -> NDArray[Any]:
    """From as tall as wide to twice as wide, as `width` goes from 0 to 1."""
    stretch = np.exp(0.4 * width - 0.04)
    return np.column_stack([size / stretch, size * stretch])


def _features(guesses: Ellipses, picture: Picture) -> NDArray[Any]:
    return np.column_stack(
        guesses.evidence(grey.blur(picture, 1.5)) + guesses.placing(picture.shape)
    )


def _votes(
    guesses: Ellipses, features: NDArray[Any], weights: Any, shape: tuple[int, ...]
) -> Picture:
    return guesses.votes(shares_of(features, weights), shape)
