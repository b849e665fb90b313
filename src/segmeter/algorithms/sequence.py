"""What the frames of a clip say about its order in time, and smoothing along it."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms.window import Box

FEWEST_FOR_SMOOTHING = 10


@dataclass(frozen=True)
class Continuity:
    frozen: bool
    shuffled: bool


def continuity(frames: NDArray[Any], box: Box) -> Continuity:
    """Judge a clip by its pixels in `box`. A few repeated frames, or each shown twice, are fine."""
    rows, cols = box.slices(frames.shape)
    step = max(min(rows.stop - rows.start, cols.stop - cols.start) // 128, 1)
    small = np.stack(
        [
            cv2.resize(f[rows, cols][::step, ::step], (32, 32), interpolation=cv2.INTER_AREA)
            for f in frames
        ]
    ).astype(np.float32)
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


def smooth_in_time(values: NDArray[Any], reach: int) -> NDArray[Any]:
    """Fit a parabola through `reach` frames on each side, along the first axis.

    Unlike an average, a parabola keeps the peaks and troughs that ED and ES are read from.
    """
    count, span = len(values), 2 * reach + 1
    if reach < 2 or count < span:
        return values
    design = np.vander(np.arange(span), 3)
    weights = (design @ np.linalg.pinv(design)).astype(values.dtype)
    smooth = np.empty_like(values)
    for index in range(count):
        start = min(max(index - reach, 0), count - span)
        smooth[index] = np.einsum(
            "t,t...->...", weights[index - start], values[start : start + span]
        )
    return smooth
