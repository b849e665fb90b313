"""Any B-mode lesion, from a click or a box."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segmeter.jobs import screen
from segmeter.jobs.arguments import checked_labels, checked_scan, choose_method, numbered_parts
from segmeter.jobs.lesion import contours, network
from segmeter.jobs.lesion.contours import ContourOptions, LevelSetOptions
from segmeter.jobs.lesion.follow import trace_one
from segmeter.jobs.lesion.network import LesionNetworkOptions
from segmeter.jobs.lesion.prompt import (
    Tracer,
    prompts_of,
)
from segmeter.jobs.lesion.report import report
from segmeter.jobs.prompts import frame_of, several
from segmeter.jobs.tracing import FrameCache, Tracing
from segmeter.networks.runner import load_network
from segmeter.parallel import Progress
from segmeter.result import Result
from segmeter.scan import Scan

METHODS: dict[str, type] = {
    "network": LesionNetworkOptions,
    "level-set": LevelSetOptions,
    **dict.fromkeys(("chan-vese", "rsf", "slgs", "lgf"), ContourOptions),
}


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
    method, options = choose_method(METHODS, method, options, model)
    first = frame_of(frame, checked_scan(scan))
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
    return report("lesion", scan, tracing, choices | {"frame": first}, second_plane)


def measure_lesion(
    scan: Scan,
    labels: ArrayLike,
    *,
    second_plane: Result | None = None,
    cache: FrameCache | None = None,
) -> Result:
    """Measure contours from anywhere: one label a lesion, or a mask whose parts are lesions.

    `cache` is for an editor, whose labels are numbered already: only changed frames are measured.
    """
    traced = checked_labels(labels, checked_scan(scan))
    tracing = Tracing(numbered_parts(traced)) if cache is None else Tracing(traced, cache=cache)
    return report("lesion", scan, tracing, {}, second_plane)


def tracer_of(
    method: str, options: Any, model: str | os.PathLike[str] | None
) -> tuple[Tracer, dict[str, str] | None]:
    if method != "network":
        return functools.partial(contours.trace, method, options), None
    loaded = load_network("lesion", model)
    return functools.partial(network.trace, loaded, options), loaded.identity
