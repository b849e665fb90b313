"""The published breast method on a scan: saliency or a box, then the graph cut."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey
from segmeter.algorithms.box_fit import fitted_radius
from segmeter.algorithms.cosegmentation import Energy, cosegment
from segmeter.algorithms.window import Box, Window
from segmeter.jobs.answer import Answer
from segmeter.jobs.tracing import Tracing
from segmeter.networks.inputs import standardise
from segmeter.parallel import Progress, each
from segmeter.render.preview import map_sheet
from segmeter.scan import Scan


@dataclass(frozen=True)
class CosegmentationOptions:
    """Each rough tumour is resampled to `size` pixels a side, and `frames` share their mixtures."""

    energy: Energy = Energy()  # noqa: RUF009
    size: int = 64
    frames: int = 10

    @classmethod
    def paper(cls) -> "CosegmentationOptions":
        return cls(Energy.paper())


@dataclass(frozen=True)
class Start:
    """A rough tumour: a map of a window that is above a half inside."""

    window: Window
    votes: NDArray[Any]


def trace(
    scan: Scan,
    whole: Box,
    box: Box | None,
    options: CosegmentationOptions,
    progress: Progress | None,
) -> Tracing:
    tracing = Tracing(np.zeros(scan.frames.shape, np.uint8), "cosegmentation", options)
    if box is None:
        starts = _salient(scan, whole, progress)
        if extent := options.energy.pose_extent:  # a dark core is smaller than its tumour
            options = replace(options, energy=replace(options.energy, pose_extent=1.2 * extent))
        tracing.remarks.doubt(
            "With no box, this method outlines the most tumour-like dark region whether or not there is a tumour."
        )
    else:
        starts = each(lambda frame: _boxed(frame, box, options.size), list(scan.frames), progress)
    usable = [
        f
        for f, start in enumerate(starts)
        if (start.votes > 0.5).any()
        and np.ptp(scan.frames[f][start.window.bounds().slices(scan.frame_shape)])
    ]
    standing_out = []
    for group in np.array_split(usable, -(-len(usable) // options.frames)) if usable else []:
        answers, maps = refine([scan.frames[f] for f in group], [starts[f] for f in group], options)
        for frame, answer in zip(group, answers, strict=True):
            tracing.labels[frame] = answer.mask(scan.frame_shape)
            standing_out.append(answer.present)
        if usable[len(usable) // 2] in group:
            tracing.pictures["maps.png"] = maps
    if not standing_out or np.median(standing_out) < 0.5:
        tracing.remarks.doubt("Nothing here differs much from the tissue around it.")
    return tracing


def refine(
    frames: list[NDArray[Any]], starts: list[Start], options: CosegmentationOptions
) -> tuple[list[Answer], Any]:
    """Cut each frame around its start; also gives a way to draw the middle frame's maps."""
    windows, crops, rough = [], [], []
    for frame, start in zip(frames, starts, strict=True):
        box = start.window.bounds(Box.around(start.votes > 0.5))
        window = Window.scaled(box.scaled(1.7), options.size / box.size)
        windows.append(window)
        crops.append(128 + 40 * standardise(grey.blur(window.cut(frame, extend=True), 0.7)))
        rough.append(start.window.carry(start.votes, window, window.shape))
    outcome = cosegment(crops, [votes >= min(0.5, votes.max()) for votes in rough], options.energy)

    def maps() -> NDArray[Any]:
        from segmeter.algorithms.log_gabor import phase_congruency

        i = len(crops) // 2
        named = {
            "picture": crops[i],
            "saliency": rough[i],
            "pose": outcome.pose[i],
            "intensity": outcome.intensity[i],
        }
        return map_sheet(
            named
            | {"phase congruency": phase_congruency(crops[i]).congruency, "cut": outcome.masks[i]}
        )

    answers = [
        Answer(window, 16 * (grey.blur(mask, 1.5) - 0.5), present=grey.standing_out(crop, mask))
        for window, crop, mask in zip(windows, crops, outcome.masks, strict=True)
    ]
    return answers, maps


def _boxed(frame: NDArray[Any], box: Box, size: int) -> Start:
    window = Window.scaled(box.scaled(1.3), size / box.size)
    drawn = Box(0, 0, *window.shape).scaled(1 / 1.3)
    radius = fitted_radius(window.cut(frame, extend=True), drawn)
    return Start(window, np.clip(0.5 + 8 * (1 - radius), 0, 1))


def _salient(scan: Scan, whole: Box, progress: Progress | None) -> list[Start]:
    from segmeter.algorithms import saliency

    window = Window.scaled(whole, saliency.SIZE / whole.size, scan.aspect)
    votes = np.array(
        each(
            lambda frame: saliency.salient_region(grey.stretch(window.cut(frame), 0.2)).votes,
            list(scan.frames),
            progress,
        )
    )
    starts = []
    for frame, own in enumerate(votes):
        # A sweep holds one tumour: what the neighbours see settles a frame's doubts.
        pooled = own + votes[max(frame - 3, 0) : frame + 4].mean(axis=0)
        starts.append(Start(window, grey.blur(saliency.agreed(pooled), 0.8)))
    return starts
