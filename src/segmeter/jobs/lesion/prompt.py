"""What a lesion method is asked, and what it answers. Points are (row, col) on pixel edges."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.window import Box, Window
from segmeter.networks.inputs import Point


@dataclass(frozen=True)
class Prompt:
    """`previous` is a contour to refine or, with nothing else, a neighbouring frame's."""

    box: Box | None = None
    include: tuple[Point, ...] = ()
    exclude: tuple[Point, ...] = ()
    previous: masks.Mask | None = None

    @property
    def centre(self) -> Point:
        if self.box is None and self.previous is not None:
            return Box.around(self.previous).centre
        return self.box.centre if self.box else self.include[0]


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
        mask, (where, piece) = np.zeros(shape, bool), self.window.piece(self.logits, shape)
        mask[where] = piece
        return mask

    def box(self) -> Box | None:
        inside = masks.one_piece(self.logits > 0)
        return (
            self.window.regridded(inside.shape).bounds(Box.around(inside)) if inside.any() else None
        )


# Takes a frame, a prompt, and a way to ask for the scan's box, which only a click needs.
Tracer = Callable[[NDArray[Any], Prompt, Callable[[], Box]], Answer]
