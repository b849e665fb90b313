"""What a lesion method is asked, and how a user's clicks and boxes become that.

Points are (row, col) on pixel edges.
"""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.window import Box
from segmeter.errors import InputError
from segmeter.jobs.answer import Answer
from segmeter.jobs.arguments import checked_labels, numbered_parts
from segmeter.jobs.prompts import box_of, corners_of, point_of, several
from segmeter.networks.inputs import Point
from segmeter.result import Result
from segmeter.scan import Scan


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


# Takes a frame, a prompt, and a way to ask for the scan's box, which only a click needs.
Tracer = Callable[[NDArray[Any], Prompt, Callable[[], Box]], Answer]


def prompts_of(
    scan: Scan,
    frame: int,
    *,
    click: Any = None,
    box: Any = None,
    include: Any = (),
    exclude: Any = (),
    start: Any = None,
) -> list[Prompt]:
    """One prompt a lesion. A click inside a box or a start contour belongs to it."""
    prompts = [Prompt(box=box_of(corners, scan)) for corners in several(box)]
    if start is not None:
        previous = _start_labels(start, scan, frame)
        contours = [previous == label for label in np.unique(previous[previous > 0])]
        boxes = (
            [prompt.box for prompt in prompts]
            if len(prompts) == len(contours)
            else [None] * len(contours)
        )
        kept = [] if len(prompts) == len(contours) else prompts
        prompts = [
            Prompt(box=b, previous=mask) for b, mask in zip(boxes, contours, strict=True)
        ] + kept
    drawn = len(prompts)
    for point in (point_of(xy, scan) for xy in several(click)):
        holder = next((i for i in range(drawn) if _distance(prompts[i], point) == 0), None)
        if holder is None:
            prompts.append(Prompt(include=(point,)))
        else:
            prompts[holder] = dataclasses.replace(
                prompts[holder], include=(*prompts[holder].include, point)
            )
    for name, points in (("include", include), ("exclude", exclude)):
        for point in (point_of(xy, scan, f"{name} click") for xy in several(points)):
            if not prompts and name == "include":
                prompts.append(Prompt(include=(point,)))
            elif prompts:
                nearest = min(range(len(prompts)), key=lambda i: _distance(prompts[i], point))
                added: dict[str, Any] = {name: (*getattr(prompts[nearest], name), point)}
                prompts[nearest] = dataclasses.replace(prompts[nearest], **added)
    if not 0 < len(prompts) <= 255:
        raise InputError(
            "Give a click or a box on each lesion (255 at most), or a start contour that is not empty."
        )
    return prompts


def _distance(prompt: Prompt, point: tuple[float, float]) -> float:
    """0 within the prompt's box or contour."""
    box = prompt.box or (None if prompt.previous is None else Box.around(prompt.previous))
    return 0.0 if box and box.holds(point) else math.dist(prompt.centre, point) + 1e-9


def _start_labels(start: Any, scan: Scan, frame: int) -> Any:
    values = np.asarray(start.labels if isinstance(start, Result) else start)
    one = values[frame] if values.shape == scan.frames.shape else values
    return numbered_parts(checked_labels(one, Scan(scan.frames[frame]), "start labels"))[0]


def boxes_of(labels: Any) -> dict[str, Any]:
    """Prompts that ask for the same lesions again: their boxes, on the frame that shows most."""
    frame = masks.fullest_frame(labels)
    present = np.unique(labels[frame][labels[frame] > 0])
    return {
        "frame": frame,
        "box": [corners_of(Box.around(labels[frame] == label).scaled(1.08)) for label in present],
    }
