"""Carry a contour from one frame through the clip, until its lesion leaves the plane."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter import metrics
from segmeter.algorithms import masks
from segmeter.algorithms.window import Box
from segmeter.jobs.lesion.prompt import Answer, Prompt
from segmeter.measure.section import grey_levels

_PATIENCE = 2
_LEAST_OVERLAP = 0.45
_LEAST_CONTRAST = 0.3  # of the first frame's

Step = Callable[[int, Prompt], Answer]


def follow(
    step: Step,
    frames: NDArray[Any],
    first: int,
    mask: masks.Mask,
    present: float,
    onward: Sequence[int],
) -> Iterator[tuple[int, Answer, masks.Mask]]:
    """Each further frame's answer. A frame or two without the lesion are stepped over."""
    contrast, misses = _contrast(frames[first], mask), 0
    for frame in onward:
        answer = step(frame, Prompt(previous=mask))
        found = answer.mask(mask.shape)
        kept = (
            np.count_nonzero(found) >= 16
            and answer.present >= min(0.5, 0.6 * present)
            and metrics.dice(found, mask) >= _LEAST_OVERLAP
            and (
                abs(contrast) < 0.3 or _contrast(frames[frame], found) / contrast >= _LEAST_CONTRAST
            )
        )
        if kept:
            mask, misses = found, 0
            yield frame, answer, found
        elif (misses := misses + 1) > _PATIENCE:
            return


def _contrast(picture: NDArray[Any], mask: masks.Mask) -> float:
    inside, around = grey_levels(picture, mask)
    spread = float(picture[Box.around(mask).scaled(1.2).slices(mask.shape)][::2, ::2].std())
    return (inside - around) / spread if around is not None and spread else 0.0
