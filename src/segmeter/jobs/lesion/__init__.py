"""Any B-mode lesion, from a click or a box."""

import dataclasses
import functools
import itertools
import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segmeter.algorithms import masks
from segmeter.algorithms.window import Box
from segmeter.errors import InputError
from segmeter.jobs import common, screen, sections
from segmeter.jobs.common import Tracing
from segmeter.jobs.lesion import contours, network
from segmeter.jobs.lesion.contours import ContourOptions, LevelSetOptions
from segmeter.jobs.lesion.follow import follow
from segmeter.jobs.lesion.network import LesionNetworkOptions
from segmeter.jobs.lesion.prompt import Answer, Prompt, Tracer
from segmeter.jobs.prompts import box_of, corners_of, frame_of, point_of, several
from segmeter.networks.runner import load_network
from segmeter.parallel import Progress, each
from segmeter.result import Result
from segmeter.scan import Scan

METHODS: dict[str, type] = {
    "network": LesionNetworkOptions,
    "level-set": LevelSetOptions,
    **dict.fromkeys(("chan-vese", "rsf", "slgs", "lgf"), ContourOptions),
}
_LEAST_PRESENT = 0.5
_LEAST_DICE = 0.83


def segment_lesion(
    scan: Scan,
    *,
    click: Sequence[Any] | None = None,
    box: Sequence[Any] | None = None,
    include: Sequence[Any] = (),
    exclude: Sequence[Any] = (),
    start: ArrayLike | Result | None = None,
    frame: int | None = None,
    second_plane: Result | None = None,
    method: str | None = None,
    options: Any = None,
    model: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Trace the lesion at a prompt, follow it through a clip, and measure it.

    Parameters
    ----------
    click, box
        (x, y) or (x0, y0, x1, y1), or a list of them for several lesions.
    include, exclude
        Further (x, y) clicks, inside and outside the lesion. Each goes to the nearest lesion.
    start
        Contours to refine: a mask, labels, or an earlier result.
    frame
        The frame that the prompts are on, for a clip.
    second_plane
        The same lesion's result in the plane at right angles, for a third diameter and a volume.
    """
    method, options = common.choose_method(METHODS, method, options, model)
    first = frame_of(frame, common.checked_scan(scan))
    prompts = prompts_of(
        scan, first, click=click, box=box, include=include, exclude=exclude, start=start
    )
    tracer, identity = tracer_of(method, options, model)
    tracing = Tracing(np.zeros(scan.frames.shape, np.uint8), method, options, identity)
    for label, prompt in enumerate(prompts, 1):
        trace_one(scan, tracer, prompt, first, label, tracing, progress=progress)
    if not screen.is_ultrasound(scan):
        tracing.remarks.doubt(screen.NOT_ULTRASOUND)
    given = {"click": click, "box": box, "include": include, "exclude": exclude}
    choices = {name: np.asarray(several(value), float).tolist() for name, value in given.items()}
    return sections.report("lesion", scan, tracing, choices | {"frame": first}, second_plane)


def measure_lesion(
    scan: Scan,
    labels: ArrayLike,
    *,
    second_plane: Result | None = None,
    cache: common.FrameCache | None = None,
) -> Result:
    """Measure contours from anywhere: one label a lesion, or a mask whose parts are lesions.

    `cache` is for an editor, whose labels are numbered already: only changed frames are measured.
    """
    traced = common.checked_labels(labels, common.checked_scan(scan))
    tracing = (
        Tracing(common.numbered_parts(traced)) if cache is None else Tracing(traced, cache=cache)
    )
    return sections.report("lesion", scan, tracing, {}, second_plane)


def tracer_of(
    method: str, options: Any, model: str | os.PathLike[str] | None
) -> tuple[Tracer, dict[str, str] | None]:
    if method != "network":
        return functools.partial(contours.trace, method, options), None
    loaded = load_network("lesion", model)
    return functools.partial(network.trace, loaded, options), loaded.identity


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
        labels = tracing.labels[frame][where]
        np.copyto(labels, label, where=mask[where] & (labels == 0))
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
        for found in follow(step, scan.frames, first, mask, answer.present, way):
            paint(*found)

    each(onward, ways)


def _distance(prompt: Prompt, point: tuple[float, float]) -> float:
    """0 within the prompt's box or contour."""
    box = prompt.box or (None if prompt.previous is None else Box.around(prompt.previous))
    return 0.0 if box and box.holds(point) else math.dist(prompt.centre, point) + 1e-9


def _start_labels(start: Any, scan: Scan, frame: int) -> Any:
    values = np.asarray(start.labels if isinstance(start, Result) else start)
    one = values[frame] if values.shape == scan.frames.shape else values
    return common.numbered_parts(
        common.checked_labels(one, Scan(scan.frames[frame]), "start labels")
    )[0]


def boxes_of(labels: Any) -> dict[str, Any]:
    """Prompts that ask for the same lesions again: their boxes, on the frame that shows most."""
    frame = int(np.argmax([np.count_nonzero(plane) for plane in labels]))
    present = np.unique(labels[frame][labels[frame] > 0])
    return {
        "frame": frame,
        "box": [corners_of(Box.around(labels[frame] == label).scaled(1.08)) for label in present],
    }
