"""Vertebral bodies in sagittal spine MR."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segmeter.algorithms import masks
from segmeter.errors import InputError
from segmeter.io.dataset import untraced_in
from segmeter.jobs.arguments import checked_labels, checked_scan, choose_method, numbered_parts
from segmeter.jobs.spine import clusters, network
from segmeter.jobs.spine.clusters import ClusterOptions
from segmeter.jobs.spine.column import checked_level
from segmeter.jobs.spine.network import SpineNetworkOptions
from segmeter.jobs.spine.orientation import Sagittal, canal_side, sagittal
from segmeter.jobs.spine.report import report
from segmeter.jobs.tracing import FrameCache, Tracing
from segmeter.networks.runner import load_network
from segmeter.parallel import Progress
from segmeter.result import Result
from segmeter.scan import Scan

METHODS: dict[str, type] = {
    "network": SpineNetworkOptions,
    **dict.fromkeys(("fuzzy-c-means", "otsu", "k-means"), ClusterOptions),
}
_LEAST_DICE = 0.84
_LEAST_CHAIN = 1.2
_UNSURE_OF_SIDE = "It is unclear which side is anterior; were it the other, the wedge ratios would invert. Give the side."


def segment_spine(
    scan: Scan,
    *,
    lowest: str | None = None,
    anterior: str | None = None,
    method: str | None = None,
    options: Any = None,
    model: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Trace the vertebral bodies of a slice or a series, and measure each on its middle slice.

    Parameters
    ----------
    lowest
        The level of the lowest traced body, such as "L5"; None names levels from the sacrum.
    anterior
        "left" or "right", for a picture with no header to say; None judges from the picture.
    """
    method, options = choose_method(METHODS, method, options, model)
    level, view = checked_level(lowest), _viewed(scan, anterior)
    slices, side_known = view.of(scan.frames), view.from_header or anterior is not None
    if method != "network":
        labels, worth = clusters.trace(slices, view.aspect, method, options, progress)
        tracing = Tracing(view.back(labels), method, options)
        if labels.any() and worth < _LEAST_CHAIN:
            tracing.remarks.doubt(
                "What is traced is only faintly like a column of vertebral bodies."
            )
        tracing.remarks.note(
            "This method can take the sacrum for a body, and can skip a collapsed one."
        )
        return report(scan, view if side_known else _by_canal(scan, view, tracing), tracing, level)
    loaded = load_network("spine", model)
    column = network.trace(
        slices, view.aspect, loaded, options, side_known=side_known, progress=progress
    )
    tracing = Tracing(
        view.back(column.labels),
        method,
        options,
        loaded.identity,
        soft=column.soft,
        upright=view.onto,
    )
    if column.labels.any():
        if column.spine < 0.5 or column.labels.max() < 3:
            tracing.remarks.doubt("The picture shows too little that looks like a sagittal spine.")
        elif column.dice < _LEAST_DICE:
            tracing.remarks.doubt(
                "The bodies are hard to make out, and the network is unsure of them."
            )
        if column.side_belief < 0.3:
            tracing.remarks.doubt(_UNSURE_OF_SIDE)
    return report(
        scan,
        view.mirrored() if column.mirrored else view,
        tracing,
        level or ("L5" if column.sacrum_found else None),
    )


def measure_spine(
    scan: Scan,
    labels: ArrayLike,
    *,
    lowest: str | None = None,
    anterior: str | None = None,
    cache: FrameCache | None = None,
) -> Result:
    """Measure contours from anywhere: one label a body, or a mask whose parts are bodies.

    Among several labels, 255 means "not traced" and is left out. An editor passes a `cache`,
    which says that its labels are numbered already.
    """
    view, traced = _viewed(scan, anterior), checked_labels(labels, scan)
    if (untraced := untraced_in(traced)) is not None:
        traced = traced * ~untraced
    if cache is None and len(np.unique(traced[traced > 0])) == 1:
        # Parts come numbered from the top.
        parts = numbered_parts(view.of(traced))
        order = np.argsort(
            [-np.nonzero(parts == part)[1].mean() for part in range(1, parts.max() + 1)]
        )
        traced = view.back(np.concatenate([[0], np.argsort(order) + 1]).astype(np.uint8)[parts])
    tracing = Tracing(traced)
    side_known = view.from_header or anterior is not None
    return report(
        scan, view if side_known else _by_canal(scan, view, tracing), tracing, checked_level(lowest)
    )


def _viewed(scan: Scan, anterior: str | None) -> Sagittal:
    if anterior not in (None, "left", "right"):
        raise InputError(f"anterior is {anterior!r}; give left or right.")
    view = sagittal(checked_scan(scan))
    return view.mirrored() if anterior == "right" and not view.from_header else view


def _by_canal(scan: Scan, view: Sagittal, tracing: Tracing) -> Sagittal:
    middle = masks.fullest_frame(tracing.labels)
    side = canal_side(scan.frames[middle], tracing.labels[middle])
    if tracing.labels.any() and abs(side) < 0.5:
        tracing.remarks.doubt(_UNSURE_OF_SIDE)
    return view.mirrored() if side < -0.5 else view
