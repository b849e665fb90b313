"""Ellipses as guesses at a lesion, and the evidence for each in the picture.

Thresholds miss a lesion whose rim is faint in places; a whole shape can still be seen. Pictures have
grey levels of 0 to 255, and points are (row, col) from pixel centres.
"""

import functools
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms.grey import Picture

_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False, dtype=np.float32)
_BELOW, _ABOVE = slice(3, 10), slice(15, 22)
_VOTERS = 40
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Ellipses:
    """`centres` and `radii`, as (count, 2), give their boxes; a lean is row's correlation with col."""

    centres: NDArray[Any]
    radii: NDArray[Any]
    leans: NDArray[Any]

    def rims(self, scale: float = 1.0) -> NDArray[np.float32]:
        """Points around each, as (2, points, count), at that multiple of its size."""
        centres, spokes = self._centres_and_spokes
        return centres + np.float32(scale) * spokes

    @functools.cached_property
    def _centres_and_spokes(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        leans, (tall, wide) = self.leans.astype(np.float32), self.radii.T.astype(np.float32)
        down, across = np.sin(_ANGLES)[:, None], np.cos(_ANGLES)[:, None]
        leaning = np.sqrt(1 - leans**2) * across + leans * down
        return np.array(self.centres.T[:, None], np.float32, order="C"), np.array(
            [tall * down, wide * leaning]
        )

    def sampled(self, picture: Picture, scale: float) -> Picture:
        rows, cols = self.rims(scale)
        return cv2.remap(picture, cols, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def evidence(self, smooth: Picture) -> list[NDArray[Any]]:
        """The step in grey across the rim, in five readings; then the evenness and grey inside."""
        core, inner, outer = (self.sampled(smooth, scale) for scale in (0.45, 0.85, 1.15))
        step, inside = np.tanh((outer - inner) / 30), np.vstack([core, inner])
        return [
            step.mean(axis=0),
            np.abs(step.mean(axis=0)),
            np.abs(step).mean(axis=0),
            step[_ABOVE].mean(axis=0),
            step[_BELOW].mean(axis=0),
            np.tanh((core - inner) / 30).mean(axis=0),
            np.log(inside.std(axis=0) + 3),
            np.log(core.mean(axis=0) + 20),
        ]

    def placing(self, shape: tuple[int, ...]) -> list[NDArray[Any]]:
        """Size and depth with their squares, distance from the middle, and width over height."""
        size = np.log(np.pi * self.radii.prod(axis=1) / 500)
        depth, aside = (self.centres / shape - (0.35, 0.5)).T
        return [
            size,
            size**2,
            depth,
            depth**2,
            aside**2,
            np.log(self.radii[:, 1] / self.radii[:, 0]),
        ]

    def votes(self, shares: NDArray[Any], shape: tuple[int, ...]) -> Picture:
        """Each pixel's share of the likeliest ellipses."""
        best = np.argsort(-shares)[:_VOTERS]
        rims = Ellipses(self.centres[best], self.radii[best], self.leans[best]).rims()
        votes = np.zeros(shape, np.float32)
        for rim, share in zip(rims[::-1].T, shares[best] / shares[best].sum(), strict=True):
            corners = np.ascontiguousarray(rim * 2**_SUBPIXEL_BITS, np.int32)
            votes += cv2.fillConvexPoly(
                np.zeros_like(votes), corners, float(share), shift=_SUBPIXEL_BITS
            )
        return votes


def spread(count: int, dimensions: int) -> NDArray[np.float64]:
    """(dimensions, count) values from 0 to 1 that fill their cube evenly, by Roberts' sequence."""
    ratio = max(np.roots([1, *[0] * (dimensions - 1), -1, -1]).real)
    return (0.5 + ratio ** -np.arange(1.0, dimensions + 1)[:, None] * np.arange(1, count + 1)) % 1


def shares_of(features: NDArray[Any], weights: Any) -> NDArray[np.float64]:
    """The softmax over guesses, from their (count, features)."""
    scores = features @ weights
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()
