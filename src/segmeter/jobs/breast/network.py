"""The breast network on a still or a sweep."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey, masks
from segmeter.algorithms.window import Box, Window
from segmeter.jobs.answer import Answer
from segmeter.jobs.breast import review, sweep
from segmeter.jobs.breast.sighting import TUMOUR, regions_in, sight
from segmeter.jobs.lesion.network import ask
from segmeter.jobs.lesion.prompt import Prompt
from segmeter.jobs.tracing import Tracing
from segmeter.networks.inputs import BREAST_GRID, LESION_GRID, lesion_box
from segmeter.networks.runner import BOTH_WAYS, Network, load_network, logit, probability
from segmeter.parallel import Progress, each
from segmeter.scan import Scan

_VETO = 0.6  # a still's region that the promptable network believes in less is dropped


@dataclass(frozen=True)
class BreastNetworkOptions:
    """`second_pass` redraws each tumour in close-up with the promptable network. `sweep` lets
    neighbouring frames mend each other."""

    second_pass: bool = True
    sweep: bool = True


def trace(
    scan: Scan,
    whole: Box,
    network: Network,
    options: BreastNetworkOptions,
    tracing: Tracing,
    progress: Progress | None,
) -> None:
    """Add the tumours in one pane of the screen to `tracing`."""
    window, frames, remarks = (
        Window.over(whole, BREAST_GRID),
        range(len(scan.frames)),
        tracing.remarks,
    )

    def mirrors(frame: int) -> tuple[bool, ...]:
        """In a sweep the frames take turns, and mending averages them."""
        return (frame % 2 == 1,) if options.sweep and len(frames) > 3 else BOTH_WAYS

    seen = each(lambda f: sight(network, window.cut(scan.frames[f]), mirrors(f)), frames, progress)
    if np.median([s.tissue for s in seen]) < 0.5 or not any(s.picture.any() for s in seen):
        remarks.doubt("The picture does not look like breast ultrasound, so no tumour is traced.")
        return
    expects_sweep = options.sweep and len(frames) > 2
    mended = sweep.mended(seen) if expects_sweep else None
    if expects_sweep and mended is None:
        remarks.doubt("The frames do not look like one sweep, so each is traced alone.")
    final = mended or seen
    regions = [regions_in(sighting.tumour, sighting.lesion) for sighting in final]
    tracks = sweep.link([[r.cells for r in in_frame if r.score >= TUMOUR] for in_frame in regions])
    if mended:
        tracks = [track for track in tracks if not sweep.is_blip(track, seen)]
    numbered = list(zip(range(int(tracing.labels.max()) + 1, 256), tracks, strict=False))
    pane = whole.slices(scan.frame_shape)
    refiner = load_network("lesion") if options.second_pass else None

    def paint(frame: int) -> list[Answer]:
        tumour, kept = final[frame].tumour, []
        soft = tracing.soft.setdefault(frame, [])
        soft.append((window, np.minimum(logit(tumour), 0)))
        for label, track in numbered:
            if frame in track:
                rough = _own_map(tumour, track[frame])
                answer = _outlined(refiner, scan.frames[frame], window, rough, mirrors(frame))
                if mended or answer.present >= _VETO:
                    masks.claim(
                        tracing.labels[frame][pane], answer.mask(scan.frame_shape)[pane], label
                    )
                    soft.append((answer.window, answer.logits))
                    kept.append(answer)
        return kept

    answers = [answer for in_frame in each(paint, frames) for answer in in_frame]
    if traced := {frame for track in tracks for frame in track}:
        review.review_tumours([regions[frame][0].score for frame in traced], answers, remarks)
    else:
        review.review_nothing(window.cut(scan.frames[len(frames) // 2]), seen, regions, remarks)


def _own_map(tumour: NDArray[Any], cells: masks.Mask) -> NDArray[Any]:
    """One region's probabilities, raised where it is faint so that it has an outline."""
    return tumour * max(1, 0.8 / tumour[cells].max()) * masks.dilate(cells, 2)


def _outlined(
    refiner: Network | None,
    picture: NDArray[Any],
    window: Window,
    rough: NDArray[Any],
    mirrors: tuple[bool, ...],
) -> Answer:
    """The mean of the rough map and the promptable network's, clicked in its middle."""
    if refiner is None:
        return Answer(window, logit(rough))
    grid, inside = window.regridded(rough.shape), masks.one_piece(rough > 0.5)
    around = lesion_box(grid.bounds(Box.around(inside)), boxed=False).scaled(1.1)
    close = Window.over(around, LESION_GRID)
    row, col = grid.to_picture(np.add(masks.deepest_pixel(inside), 0.5))
    second = ask(refiner, close.cut(picture), close, Prompt(include=((row, col),)), mirrors)
    first = window.carry(rough, second.window, second.logits.shape)
    blend = grey.blur((first + 1.2 * probability(second.logits)) / 2.2, 0.5)
    return Answer(second.window, logit(blend), second.present)
