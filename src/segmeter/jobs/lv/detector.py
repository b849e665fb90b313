"""Faster R-CNN's box around the cavity."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms.window import Box, Window
from segmeter.networks.inputs import DETECTOR_CLASSES, DETECTOR_GRID, detector_box, standardise
from segmeter.networks.runner import Network


class Detection(NamedTuple):
    box: Box
    score: float
    short_axis: bool


def detect(
    network: Network, picture: NDArray[Any], view: Box, *, mirrored: bool = False
) -> Detection | None:
    """The best box in a view, averaged with the boxes that nearly coincide with it."""
    window = Window.over(view, DETECTOR_GRID).flipped(cols=mirrored)
    boxes, classes, scores = network.outputs(standardise(window.cut(picture))[None])
    if not len(scores):
        return None
    best = boxes[scores.argmax()]
    shared = np.prod(
        np.clip(np.minimum(boxes[:, 2:], best[2:]) - np.maximum(boxes[:, :2], best[:2]), 0, None),
        axis=1,
    )
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    weights = scores**2 * (shared >= 0.65 * (areas + areas[scores.argmax()] - shared))
    left, top, right, bottom = (weights @ boxes / weights.sum()).tolist()
    kind = DETECTOR_CLASSES[classes[scores.argmax()]]
    return Detection(
        window.bounds(Box(top, left, bottom, right)), float(scores.max()), kind == "short_axis"
    )


def detect_near(
    network: Network, picture: NDArray[Any], near: Box, looks: int = 1
) -> Detection | None:
    """A close look, or the mean of several, around an earlier box."""
    views = [(1.0, False), (1.1, True), (0.92, False)][:looks]
    found = [
        seen
        for zoom, mirrored in views
        if (seen := detect(network, picture, detector_box(near).scaled(zoom), mirrored=mirrored))
    ]
    return mean_detection(found)


def mean_detection(found: list[Detection]) -> Detection | None:
    if not found:
        return None
    scores = np.array([seen.score for seen in found])
    edges = np.average(
        [(d.box.top, d.box.left, d.box.bottom, d.box.right) for d in found],
        axis=0,
        weights=scores**2,
    )
    return Detection(
        Box(*edges.tolist()),
        float(scores.mean()),
        bool(np.average([d.short_axis for d in found], weights=scores) > 0.5),
    )
