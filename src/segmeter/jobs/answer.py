"""A map of part of a frame, which is how most methods give a contour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.window import Box, Window


@dataclass(frozen=True)
class Answer:
    """A map of the window that is above 0 inside, and what the method thinks of it, from 0 to 1."""

    window: Window
    logits: NDArray[Any]
    present: float = 1.0
    dice: float = 1.0
    iterations: int = 0

    def mask(self, shape: tuple[int, ...]) -> masks.Mask:
        """The largest piece, without holes, on the picture's own grid."""
        mask = np.zeros(shape, np.uint8)
        self.window.paint(mask, self.logits, 1)
        return mask.view(np.bool_)

    def box(self) -> Box | None:
        inside = masks.one_piece(self.logits > 0)
        return (
            self.window.regridded(inside.shape).bounds(Box.around(inside)) if inside.any() else None
        )


def mean_map(windows: Sequence[Window], maps: Any) -> NDArray[Any]:
    """The mean of a map for each window, on the first window; each counts where it reaches."""
    total, weight = maps[0].copy(), np.ones_like(maps[0])
    for window, other in zip(windows[1:], maps[1:], strict=True):
        total += window.carry(other, windows[0], total.shape)
        weight += window.carry(np.ones_like(other), windows[0], total.shape)
    return total / weight


def merged(answers: Sequence[Answer]) -> Answer:
    """The mean of several looks, on the first one's window."""
    logits = mean_map([one.window for one in answers], [one.logits for one in answers])
    opinions = np.mean([(one.present, one.dice) for one in answers], axis=0)
    return Answer(answers[0].window, logits, *opinions.tolist())
