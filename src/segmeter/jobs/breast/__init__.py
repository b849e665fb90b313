"""Breast tumours in stills and sweeps, with no prompt."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from segmeter.algorithms.sequence import spaced
from segmeter.algorithms.window import Box
from segmeter.errors import InputError
from segmeter.jobs import lesion, screen
from segmeter.jobs.arguments import checked_scan, choose_method
from segmeter.jobs.breast import cosegmentation, network
from segmeter.jobs.breast.cosegmentation import CosegmentationOptions
from segmeter.jobs.breast.network import BreastNetworkOptions
from segmeter.jobs.lesion.follow import trace_one
from segmeter.jobs.lesion.prompt import Prompt
from segmeter.jobs.lesion.report import report
from segmeter.jobs.prompts import box_of, corners_of
from segmeter.jobs.tracing import Tracing
from segmeter.networks.runner import load_network
from segmeter.parallel import Progress, each
from segmeter.result import Result
from segmeter.scan import Scan

METHODS: dict[str, type] = {
    "network": BreastNetworkOptions,
    "cosegmentation": CosegmentationOptions,
}


def segment_breast(
    scan: Scan,
    *,
    box: Sequence[float] | None = None,
    method: str | None = None,
    options: Any = None,
    model: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Find and trace breast tumours, and measure each one's largest section.

    `box`, as (x0, y0, x1, y1), holds one tumour through the whole sweep, and replaces the search.
    """
    method, options = choose_method(METHODS, method, options, model)
    checked_scan(scan)
    around = None if box is None else box_of(box, scan)
    if method == "cosegmentation":
        whole = around or _panes(scan)[0]
        tracing = cosegmentation.trace(scan, whole, around, options, progress)
        side = screen.own_side(scan, whole.centre[1], tracing.remarks)
        tracing.labels[..., np.delete(np.arange(scan.frame_shape[1]), side)] = 0
    else:
        tracing = Tracing(np.zeros(scan.frames.shape, np.uint8), method, options)
        if around is None:
            _search(scan, tracing, model, progress)
        else:
            _trace_boxed(scan, around, tracing, model, progress)
    if around and not screen.is_ultrasound(scan):
        tracing.remarks.doubt(screen.NOT_ULTRASOUND)
    return report("breast", scan, tracing, {"box": around and corners_of(around)})


def _panes(scan: Scan) -> list[Box]:
    """The scan's box, or each half of a split screen."""
    region = screen.region_of(scan)
    if region.seam is not None:
        return [screen.side_of_seam(region, col).box for col in (0, math.inf)]
    return [region.box]


def _search(scan: Scan, tracing: Tracing, model: Any, progress: Progress | None) -> None:
    loaded, region = load_network("breast", model), screen.region_of(scan)
    tracing.model = loaded.identity
    screen.untagged_split(scan, region, tracing.remarks)
    for pane in _panes(scan):
        network.trace(scan, pane, loaded, tracing.options, tracing, progress)
    if scan.coloured_share(0, region.mask) > 0.01 and not tracing.labels.any():
        tracing.remarks.doubt("Colour lies over the tissue, and may hide a tumour.")


def _trace_boxed(
    scan: Scan, box: Box, tracing: Tracing, model: Any, progress: Progress | None
) -> None:
    """The promptable network, from the frame in which the box most surely holds a tumour."""
    if model is not None:
        raise InputError(
            "A box is traced by the lesion network, so a breast model has no part in it. Leave one of the two out."
        )
    tracer, tracing.model = lesion.tracer_of("network", lesion.LesionNetworkOptions(), None)
    prompt = Prompt(box=box)
    tried = spaced(len(scan.frames), 9)
    answers = (
        each(lambda frame: tracer(scan.frames[frame], prompt, lambda: box), tried)
        if len(tried) > 1
        else []
    )
    best = tried[int(np.argmax([a.present * a.dice for a in answers] or [0]))]
    trace_one(scan, tracer, prompt, best, 1, tracing, progress=progress)
