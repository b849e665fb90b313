"""The left ventricle in echo."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segmeter.errors import InputError
from segmeter.jobs import screen
from segmeter.jobs.arguments import checked_labels, checked_scan, choose_method
from segmeter.jobs.lv import mean_shift, network
from segmeter.jobs.lv.mean_shift import MeanShiftOptions
from segmeter.jobs.lv.network import LvNetworkOptions
from segmeter.jobs.lv.report import TracedView, check_choices, report
from segmeter.jobs.prompts import box_of, frame_of
from segmeter.jobs.tracing import FrameCache, Tracing
from segmeter.measure.discs import ATRIUM
from segmeter.parallel import Progress
from segmeter.result import Result
from segmeter.scan import Scan

METHODS: dict[str, type] = {"network": LvNetworkOptions, "mean-shift": MeanShiftOptions}


def segment_lv(
    scan: Scan,
    *,
    view: str | None = None,
    box: Sequence[float] | None = None,
    second_view: Scan | None = None,
    bsa: float | None = None,
    method: str | None = None,
    options: Any = None,
    model: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Trace the left ventricle in every frame, and measure each beat.

    Parameters
    ----------
    view
        "4ch", "2ch", "short-axis" or "oesophageal"; None recognises it.
    box
        (x0, y0, x1, y1) around the cavity, where it is not found unaided.
    second_view
        The other apical view of the same heart, for biplane volumes.
    bsa
        Body surface area in square metres, for indexed volumes.
    """
    check_choices(view, bsa)
    method, options = choose_method(METHODS, method, options, model)

    def traced(clip: Scan, view: str | None, corners: Sequence[float] | None) -> TracedView:
        around = None if corners is None else box_of(corners, clip)
        region = screen.side_of_seam(screen.region_of(clip), around.centre[1] if around else 0)
        trace = network.trace if method == "network" else mean_shift.trace
        tracing, view = trace(
            clip, region, model, options, view=view, box=around, progress=progress
        )
        return TracedView(clip, region, tracing, view)

    first = traced(checked_scan(scan), view, box)
    if second_view is None:
        return report(first, None, bsa)
    other_view = {"4ch": "2ch", "2ch": "4ch"}.get(view or "")
    return report(first, traced(checked_scan(second_view, "second_view"), other_view, None), bsa)


def measure_lv(
    scan: Scan,
    labels: ArrayLike,
    *,
    view: str | None = None,
    beats: Sequence[Sequence[int]] | None = None,
    second_view: tuple[Scan, ArrayLike] | None = None,
    bsa: float | None = None,
    cache: FrameCache | None = None,
) -> Result:
    """Measure contours from anywhere: 1 cavity, 2 myocardium, 3 atrium, or the cavity alone.

    `beats` sets (ED frame, ES frame) pairs by hand; `second_view` is a scan with its labels.
    `cache` lets an editor measure again only the frames that it changed.
    """
    check_choices(view, bsa)

    def given(
        clip: Scan, values: ArrayLike, view: str | None, pairs: Any, known: Any
    ) -> TracedView:
        traced = checked_labels(values, checked_scan(clip))
        if traced.max() > ATRIUM:
            if ((traced > 0) & (traced < traced.max())).any():
                raise InputError(
                    "Ventricle labels are 1 cavity, 2 myocardium and 3 atrium; these go above 3."
                )
            traced = (traced > 0).astype(np.uint8)
        return TracedView(
            clip,
            screen.region_of(clip),
            Tracing(traced, cache={} if known is None else known),
            view,
            pairs,
        )

    if beats is not None and any(len(pair) != 2 for pair in beats):
        raise InputError("beats must be pairs of (ED frame, ES frame).")
    pairs = beats and [
        (frame_of(ed, scan, "ED frame"), frame_of(es, scan, "ES frame")) for ed, es in beats
    ]
    second = given(*second_view, None, None, None) if second_view else None
    return report(given(scan, labels, view, pairs or None, cache), second, bsa)
