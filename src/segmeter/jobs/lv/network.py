"""The echo network on a clip: find the heart and which way up it is, then trace a close view."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.scan_region import ScanRegion
from segmeter.algorithms.sequence import (
    FEWEST_FOR_SMOOTHING,
    smoothed_at,
    smoothing_reach,
)
from segmeter.algorithms.window import Box, Window
from segmeter.errors import InputError
from segmeter.jobs.answer import mean_map
from segmeter.jobs.lv.views import name_view
from segmeter.jobs.screen import continuity_of
from segmeter.jobs.tracing import Tracing
from segmeter.measure.discs import ATRIUM, CAVITY, MYOCARDIUM
from segmeter.networks.inputs import LV_GRID, heart_box, standardise
from segmeter.networks.runner import Network, Prediction, load_network, logit, probability
from segmeter.parallel import Progress, each
from segmeter.scan import Scan

_KEY_FRAMES = 4
_NO_HEART = 0.03
_LEAST_DICE = 0.89

# Turn in degrees and zoom of each look at a frame. The first is the plain one.
_LOOKS = ((0, 1.0), (7, 1.08), (-7, 0.94), (-4, 1.1), (4, 0.92))


@dataclass(frozen=True)
class LvNetworkOptions:
    """`looks` slightly different views of each frame are averaged: 1 to 5, or None to take five of
    a still and one of a clip, whose frames are smoothed in time instead."""

    looks: int | None = None
    smooth_in_time: bool = True

    def __post_init__(self) -> None:
        if self.looks not in (None, *range(1, len(_LOOKS) + 1)):
            raise InputError(f"looks is {self.looks!r}; give 1 to {len(_LOOKS)}.")


def trace(
    scan: Scan,
    region: ScanRegion,
    model: str | os.PathLike[str] | None,
    options: LvNetworkOptions,
    *,
    view: str | None,
    box: Box | None,
    progress: Progress | None,
) -> tuple[Tracing, str | None]:
    """The tracing, and the view: the one given, the one recognised, or None for no heart."""
    network, count = load_network("lv", model), len(scan.frames)
    tracing = Tracing(np.zeros(scan.frames.shape, np.uint8), "network", options, network.identity)
    keys = np.unique(np.linspace(0, count - 1, _KEY_FRAMES, endpoint=count < 5).round().astype(int))
    pictures = [region.isolated(scan.frames[key]) for key in keys]
    whole = Window.over(region.box if box is None else _sector_about(box), LV_GRID)
    flips = {} if view == "short-axis" else _upright(network, whole, pictures[0])
    overview = _look(network, whole.flipped(**flips), pictures)
    if view is None and overview.belief("short_axis") > overview.belief("long_axis"):
        flips, overview = {}, _look(network, whole, pictures)
    close = _close_view(whole.flipped(**flips), overview, scan.aspect, flips)
    if close is not None:  # the first estimate was made on a few dozen pixels
        close = _close_view(close, _look(network, close, pictures), scan.aspect, flips)
    if close is None:
        return tracing, view

    looks = _LOOKS[: options.looks or (len(_LOOKS) if count < FEWEST_FOR_SMOOTHING else 1)]
    windows = [close.turned(degrees).transformed(np.eye(2) * zoom) for degrees, zoom in looks]

    def predict(frame: int) -> Prediction:
        return _averaged(network, windows, region.isolated(scan.frames[frame]))

    predictions = each(predict, range(count), progress)
    opinions = {
        name: probability(np.concatenate([p.verdicts[name] for p in predictions]))
        for name in overview.verdicts
    }
    belief = {name: (float(opinions[name].mean()) + overview.belief(name)) / 2 for name in opinions}
    if view is None and max(belief["long_axis"], belief["short_axis"]) < _NO_HEART:
        return tracing, None
    behind = _probe_behind_atrium(region, flips)
    named = name_view(view, belief, tracing.remarks, probe_behind_atrium=behind)
    maps = [prediction.maps[0] for prediction in predictions]
    reach = smoothing_reach(count, scan.times, continuity_of(scan)) if options.smooth_in_time else 0

    def paint(frame: int) -> None:
        logits = smoothed_at(maps, frame, reach)
        _paint(tracing.labels[frame], close, logits, region, named)
        tracing.soft[frame] = [(close, logits[0].copy())]

    each(paint, range(count))
    if np.percentile(opinions["dice"], 25) < _LEAST_DICE:
        tracing.remarks.doubt(
            "The walls are hard to make out, and the network is unsure of its contour."
        )
    return tracing, named


def _sector_about(ventricle: Box) -> Box:
    return Box.centred(ventricle.centre, 2 * ventricle.height, 3.5 * ventricle.width)


def _look(network: Network, window: Window, pictures: list[NDArray[Any]]) -> Prediction:
    return network(np.array([standardise(window.cut(picture)) for picture in pictures])[:, None])


def _upright(network: Network, whole: Window, picture: NDArray[Any]) -> dict[str, bool]:
    """The flips that put the apex up and the ventricle on the right.

    All four are tried, so a flipped copy of a clip reaches the network as the very same pixels.
    """
    choices = [{"rows": rows, "cols": cols} for rows in (False, True) for cols in (False, True)]
    verdicts = each(
        lambda flips: _look(network, whole.flipped(**flips), [picture]).verdicts, choices
    )
    wrong = [2 * v["inverted"][0] + v["mirrored"][0] - v["long_axis"][0] for v in verdicts]
    return choices[int(np.argmin(wrong))]


def _close_view(
    window: Window, seen: Prediction, aspect: float, flips: dict[str, bool]
) -> Window | None:
    if (seen.maps[:, 0] > 0).sum(axis=(1, 2)).max() < 8:
        return None
    heart = np.any(
        [masks.one_piece(masks.dilate(maps.max(axis=0) > 0, 1)) for maps in seen.maps], axis=0
    )
    found = Box.around(masks.erode(heart, 1))
    box = heart_box(window.regridded(heart.shape).bounds(found), aspect)
    return Window.over(box, LV_GRID).flipped(**flips)


def _averaged(network: Network, windows: list[Window], picture: NDArray[Any]) -> Prediction:
    """The mean maps of several looks, on the first one's window and with its verdicts."""
    seen = each(lambda window: _look(network, window, [picture]), windows)
    if len(seen) == 1:
        return seen[0]
    by_structure = np.concatenate([look.maps for look in seen]).swapaxes(0, 1)
    return Prediction(
        np.array([[mean_map(windows, maps) for maps in by_structure]]), seen[0].verdicts
    )


def _probe_behind_atrium(region: ScanRegion, flips: dict[str, bool]) -> bool:
    """Whether the sector comes to its point at the atrium's end."""
    return region.widening > 1.6 if flips.get("rows") else region.widening < 1 / 1.6


def _paint(
    labels: NDArray[np.uint8], close: Window, logits: NDArray[Any], region: ScanRegion, view: str
) -> None:
    """Each structure as one piece; cavity and atrium without holes."""
    if not (logits[0] > 0).any():
        return
    # Neighbours share a border where both are near a half: the heart is whatever any of them is.
    cavity, muscle, atrium = logits
    heart = logit(probability(logits).sum(axis=0))
    ventricle = np.maximum(cavity, muscle)
    margins = {
        MYOCARDIUM: ventricle - atrium,
        ATRIUM: atrium - ventricle,
        CAVITY: cavity - np.maximum(muscle, atrium),
    }
    for label, margin in margins.items():
        if label != ATRIUM or view != "short-axis":
            close.paint(labels, np.minimum(margin, heart), label)
    if region.seam is not None:
        labels *= region.mask
