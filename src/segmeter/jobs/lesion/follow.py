"""Trace one lesion at its prompt, and follow it through the clip until it leaves the plane."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter import metrics
from segmeter.algorithms import masks
from segmeter.algorithms.window import Box
from segmeter.jobs import screen
from segmeter.jobs.answer import Answer
from segmeter.jobs.lesion.prompt import Prompt, Tracer
from segmeter.jobs.tracing import Tracing
from segmeter.measure.section import grey_levels
from segmeter.parallel import Progress, each
from segmeter.scan import Scan

_PATIENCE = 2
_LEAST_OVERLAP = 0.45
_LEAST_CONTRAST = 0.3  # of the first frame's

Step = Callable[[int, Prompt], Answer]


def _follow(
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


_LEAST_PRESENT = 0.5
_LEAST_DICE = 0.865


def trace_one(
    scan: Scan,
    tracer: Tracer,
    prompt: Prompt,
    first: int,
    label: int,
    tracing: Tracing,
    *,
    reach: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Paint one lesion into `tracing`, on frame `first` and up to `reach` frames each way."""
    allowed = screen.own_side(scan, prompt.centre[1], tracing.remarks)

    def scan_box() -> Box:
        region = screen.side_of_seam(screen.region_of(scan), prompt.centre[1])
        usable = region.box.holds(prompt.centre) and region.box.size > 0.3 * math.sqrt(
            region.mask.size
        )
        return region.box if usable else Box(0, 0, *scan.frame_shape)

    def step(frame: int, asked: Prompt) -> Answer:
        return tracer(scan.frames[frame], asked, scan_box)

    def paint(frame: int, answer: Answer, mask: masks.Mask) -> None:
        where = answer.window.bounds().scaled(1.05).slices(mask.shape)[0], allowed
        masks.claim(tracing.labels[frame][where], mask[where], label)
        if tracing.model:
            tracing.soft.setdefault(frame, []).append((answer.window, answer.logits))
        if progress:
            progress(min(next(painted), len(scan.frames)), len(scan.frames))

    painted = itertools.count(1)
    answer = step(first, prompt)
    mask = answer.mask(scan.frame_shape)
    if not mask.any() or np.ptp(scan.frames[first][answer.window.bounds().slices(mask.shape)]) == 0:
        tracing.remarks.doubt(f"Nothing was found at the prompt for lesion {label}.")
        return
    if label > 1 and (tracing.labels[first][mask] > 0).mean() > 0.5:
        tracing.remarks.doubt(
            f"The prompt for lesion {label} finds a lesion that is already traced."
        )
        return
    paint(first, answer, mask)
    if answer.present < _LEAST_PRESENT:
        tracing.remarks.doubt(
            f"What is traced as lesion {label} hardly differs from the tissue around it."
        )
    elif answer.dice < _LEAST_DICE:
        tracing.remarks.doubt(
            f"The border of lesion {label} is hard to make out, and the network is unsure of it."
        )
    ways = [
        way[:reach] for way in (range(first + 1, len(scan.frames)), range(first - 1, -1, -1)) if way
    ]

    def onward(way: range) -> None:
        for found in _follow(step, scan.frames, first, mask, answer.present, way):
            paint(*found)

    each(onward, ways)
