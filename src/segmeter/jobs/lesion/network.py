"""The promptable network on one frame."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter import metrics
from segmeter.algorithms import masks
from segmeter.algorithms.window import Box, Window
from segmeter.jobs.answer import Answer, merged
from segmeter.jobs.lesion.prompt import Prompt
from segmeter.networks.inputs import LESION_GRID, lesion_box, prompted
from segmeter.networks.runner import BOTH_WAYS, Network, decisiveness
from segmeter.parallel import each

# Unsure whether a box is tight or loose, the network settles a little inside the lesion.
_BOX_BIAS = 0.4


@dataclass(frozen=True)
class LesionNetworkOptions:
    """`mirror` averages each look with that of its mirror image."""

    mirror: bool = True


def trace(
    network: Network,
    options: LesionNetworkOptions,
    picture: NDArray[Any],
    prompt: Prompt,
    scan_box: Callable[[], Box],
) -> Answer:
    def look(boxes: Sequence[Box], asked: Prompt) -> Answer:
        def through(box: Box, mirrors: Sequence[bool]) -> Answer:
            window = Window.over(box, LESION_GRID)
            return ask(network, window.cut(picture), window, asked, mirrors)

        if len(boxes) == 1:
            return through(boxes[0], BOTH_WAYS[: 1 + options.mirror])
        turns = [(box, options.mirror and index % 2 == 1) for index, box in enumerate(boxes)]
        return merged(each(lambda turn: through(turn[0], turn[1:]), turns))

    answer, previous = None, prompt.previous
    if previous is None:
        if prompt.box is not None:
            answer = look([lesion_box(prompt.box, boxed=True)], Prompt(box=prompt.box))
            answer = dataclasses.replace(answer, logits=answer.logits + _BOX_BIAS)
        else:
            answer = _from_click(look, Prompt(include=prompt.include[:1]), scan_box())
        if not prompt.exclude and len(prompt.include) <= (prompt.box is None):
            return _obeying(answer, prompt)
        previous = answer.mask(picture.shape)
        if not previous.any():
            return _obeying(answer, prompt)
    if prompt.box is None and not prompt.include and not prompt.exclude:
        return _from_neighbour(network, picture, previous, mirror=options.mirror)
    seen = Box.around(previous)
    for point in prompt.include:
        seen = seen.joined(Box.centred(point, 1, 1))
    view = lesion_box(prompt.box or seen, boxed=prompt.box is not None)
    return _obeying(look([view], dataclasses.replace(prompt, previous=previous)), prompt)


def ask(
    network: Network, shown: NDArray[Any], window: Window, prompt: Prompt, mirrors: Sequence[bool]
) -> Answer:
    """The mean of a look for each of `mirrors`; `shown` is the picture on the window's grid."""
    previous = None
    if prompt.previous is not None:
        previous = window.cut(masks.as_bytes(prompt.previous) * np.uint8(255)) / np.float32(255)
    channels = prompted(
        shown,
        window,
        box=prompt.box,
        include=prompt.include,
        exclude=prompt.exclude,
        previous=previous,
    )
    seen = network.mirrored(channels, mirrors)
    present, dice = seen.belief("present"), seen.belief("dice")
    logits = seen.maps[:, 0].mean(axis=0)
    return Answer(window, logits, present, (dice + decisiveness(logits)) / 2)


def _from_click(
    look: Callable[[Sequence[Box], Prompt], Answer], prompt: Prompt, whole: Box
) -> Answer:
    """Looks at the whole scan and at the click's half of it give the lesion's size; closer ones its edge."""
    click = prompt.include[0]
    rough = _obeying(
        look([whole, Box.centred(click, 0.55 * whole.height, 0.55 * whole.width)], prompt), prompt
    )
    close = lesion_box(
        rough.box() or Box.centred(click, whole.size / 12, whole.size / 12), boxed=False
    )
    answer = look([close.scaled(1.3), close], prompt)
    # A contour that changes with the distance that it is seen from is not to be trusted.
    before = rough.window.carry(rough.logits, answer.window, answer.logits.shape, outside=-20) > 0
    agreement = metrics.dice(before, answer.logits > 0) if before.any() else 0.0
    return dataclasses.replace(answer, dice=min((rough.dice + answer.dice) / 2, agreement + 0.2))


def _from_neighbour(
    network: Network, picture: NDArray[Any], previous: masks.Mask, *, mirror: bool
) -> Answer:
    """Shown a contour, the network clings to it and drifts; a click in its middle looks afresh."""
    seen = Box.around(previous)
    window = Window.over(lesion_box(seen, boxed=False).scaled(1.35), LESION_GRID)
    small = Window.over(seen, (32, 32))
    middle = masks.deepest_pixel(small.cut(masks.as_bytes(previous), nearest=True) > 0)
    row, col = small.to_picture(np.add(middle, 0.5))
    turns = [(Prompt(previous=previous), False), (Prompt(include=((row, col),)), mirror)]
    shown = window.cut(picture)
    carried, fresh = each(lambda turn: ask(network, shown, window, turn[0], turn[1:]), turns)
    logits = 0.4 * carried.logits + 0.6 * fresh.logits
    return Answer(window, logits, (carried.present + fresh.present) / 2, carried.dice)


def _obeying(answer: Answer, prompt: Prompt) -> Answer:
    """Bend the map so that each click ends up on its own side, and keep the clicked piece."""
    if not prompt.include and not prompt.exclude:
        return answer
    logits, grid = answer.logits.copy(), answer.window.regridded(answer.logits.shape)
    include, exclude = (
        np.clip(grid.to_grid(np.reshape(points, (-1, 2))), 0.5, np.subtract(grid.shape, 0.5))
        for points in (prompt.include, prompt.exclude)
    )
    # One click on nothing is left to find nothing.
    if prompt.previous is not None or len(include) + len(exclude) > 1:
        for sign, points in ((1, include), (-1, exclude)):
            for row, col in points.tolist():
                _bend(logits, row, col, sign)
    wanted = np.zeros(logits.shape, bool)
    wanted[tuple(include.astype(int).T)] = True
    clicked = masks.part_overlapping(logits > 0, wanted)
    if clicked.any():
        logits[(logits > 0) & ~clicked] = -1
    # Holes are filled later, so an exclude click that made only a hole cuts through to the rim.
    solid = masks.one_piece(logits > 0)
    logits[
        solid & ~masks.cut_away(solid, wanted if clicked.any() else solid, exclude.tolist())
    ] = -8
    return dataclasses.replace(answer, logits=logits)


def _bend(logits: NDArray[Any], row: float, col: float, sign: int) -> None:
    """Add a hill, wide enough to reach the rim, that gives a point's logit that sign."""
    shortfall = 1.5 - sign * float(cv2.getRectSubPix(logits, (1, 1), (col - 0.5, row - 0.5))[0, 0])
    if shortfall > 1:
        inside = logits > 0
        gap = abs(float(masks.signed_depth(inside)[int(row), int(col)])) if inside.any() else 0
        reach = min(max(2.0, gap), len(logits) / 5)
        rows, cols = np.indices(logits.shape) + 0.5
        logits += (
            sign * shortfall * np.exp(-((rows - row) ** 2 + (cols - col) ** 2) / (2 * reach**2))
        )
