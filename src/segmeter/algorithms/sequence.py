"""What the frames of a clip say about its order in time, and smoothing along it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms.grey import halved
from segmeter.algorithms.window import Box

FEWEST_FOR_SMOOTHING = 10


@dataclass(frozen=True)
class Continuity:
    frozen: bool
    shuffled: bool


def spaced(count: int, most: int) -> list[int]:
    """Up to `most` of `count` frames, evenly from the first to the last."""
    return sorted({round(step * (count - 1) / (most - 1)) for step in range(most)})


def continuity(frames: NDArray[Any], box: Box) -> Continuity:
    """Judge a clip by its pixels in `box`. A few repeated frames, or each shown twice, are fine."""
    rows, cols = box.slices(frames.shape)
    sampled = (
        cv2.resize(f[rows, cols], (128, 128), interpolation=cv2.INTER_NEAREST) for f in frames
    )
    small = np.array([halved(halved(picture)) for picture in sampled], np.float32)
    if len(small) < 2:
        return Continuity(frozen=False, shuffled=False)

    def change(pictures: NDArray[Any], lag: int) -> NDArray[Any]:
        return np.asarray(np.abs(pictures[lag:] - pictures[:-lag]).mean(axis=(1, 2)))

    steps = change(small, 1)
    # A codec makes repeats of one picture differ a little.
    noise = max(0.003 * small.std(), 0.15 * np.percentile(steps, 75))
    fresh = np.flatnonzero(np.concatenate([[True], steps > noise]))
    longest_hold = np.diff(fresh, append=len(small)).max()
    still = np.abs(small - small[0]).mean(axis=(1, 2)).max() <= 0.02 * small.std()
    frozen = bool(still or longest_hold > max(3, min(0.25 * len(small), 12)))
    distinct = small[fresh]
    if len(distinct) < 6:
        return Continuity(frozen, shuffled=False)
    # In order, a frame is nearer to the next than to the one after, except where motion turns.
    near, far = change(distinct, 1), change(distinct, 2)
    detours = far < 0.85 * np.maximum(near[:-1], near[1:])
    return Continuity(frozen, shuffled=bool(detours.mean() > 0.25))


def smoothing_reach(count: int, times: NDArray[Any] | None, order: Continuity) -> int:
    """About 70 ms each way; nothing for frames too few, too far apart or out of order."""
    if count < FEWEST_FOR_SMOOTHING or order.shuffled:
        return 0
    return 2 if times is None else min(int(0.085 / np.median(np.diff(times))), 4)


def smoothed_at(
    values: Sequence[NDArray[Any]] | NDArray[Any], index: int, reach: int
) -> NDArray[Any]:
    """One frame's values, from a parabola fitted through `reach` frames on each side.

    Unlike an average, a parabola keeps the peaks and troughs that ED and ES are read from.
    """
    span = 2 * reach + 1
    if reach < 2 or len(values) < span:
        return values[index]
    start = min(max(index - reach, 0), len(values) - span)
    weights = _parabola_weights(span)[index - start]
    return np.asarray(sum(weight * values[start + step] for step, weight in enumerate(weights)))


@functools.cache
def _parabola_weights(span: int) -> list[list[Any]]:
    design = np.vander(np.arange(span), 3)
    return (design @ np.linalg.pinv(design)).tolist()
