"""The echo network on a clip: find the heart and which way up it is, then trace a close view."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.scan_region import ScanRegion
from segmeter.algorithms.sequence import FEWEST_FOR_SMOOTHING, smooth_in_time, smoothing_reach
from segmeter.algorithms.window import Box, Window
from segmeter.errors import InputError
from segmeter.jobs.common import Remarks, Tracing
from segmeter.jobs.screen import continuity_of
from segmeter.measure.discs import ATRIUM, CAVITY, MYOCARDIUM
from segmeter.networks.inputs import LV_GRID, heart_box, standardise
from segmeter.networks.runner import Network, Prediction, load_network, logit, probability
from segmeter.parallel import Progress, each
from segmeter.scan import Scan

NOT_APICAL = "The picture does not look like an apical four- or two-chamber view."
_KEY_FRAMES = 4
_NO_HEART = 0.03
_SURE_OF_VIEW = 0.75
_LEAST_DICE = 0.88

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
    if view is None and _mean(overview, "short_axis") > _mean(overview, "long_axis"):
        flips, overview = {}, _look(network, whole, pictures)
    close = _close_view(whole.flipped(**flips), overview, scan.aspect, flips)
    if close is not None:  # the first estimate was made on a few dozen pixels
        close = _close_view(close, _look(network, close, pictures), scan.aspect, flips)
    if close is None:
        return tracing, view

    looks = _LOOKS[: options.looks or (len(_LOOKS) if count < FEWEST_FOR_SMOOTHING else 1)]

    def predict(frame: int) -> Prediction:
        return _averaged(network, close, region.isolated(scan.frames[frame]), looks)

    predictions = each(predict, range(count), progress)
    opinions = {
        name: probability(np.concatenate([p.verdicts[name] for p in predictions]))
        for name in overview.verdicts
    }
    belief = {name: (float(opinions[name].mean()) + _mean(overview, name)) / 2 for name in opinions}
    if view is None and max(belief["long_axis"], belief["short_axis"]) < _NO_HEART:
        return tracing, None
    logits = np.concatenate([prediction.maps for prediction in predictions])
    if options.smooth_in_time:
        logits = smooth_in_time(logits, smoothing_reach(count, scan.times, continuity_of(scan)))
    named = _name_view(view, belief, _probe_behind_atrium(region, flips), tracing.remarks)
    each(lambda f: _paint(tracing.labels[f], close, logits[f], region, named), range(count))
    tracing.soft = {frame: [(close, logits[frame, 0])] for frame in range(count)}
    if np.percentile(opinions["dice"], 25) < _LEAST_DICE:
        tracing.remarks.doubt(
            "The walls are hard to make out, and the network is unsure of its contour."
        )
    return tracing, named


def _sector_about(ventricle: Box) -> Box:
    return Box.centred(ventricle.centre, 2 * ventricle.height, 3.5 * ventricle.width)


def _look(network: Network, window: Window, pictures: list[NDArray[Any]]) -> Prediction:
    return network(np.stack([standardise(window.cut(picture)) for picture in pictures])[:, None])


def _mean(prediction: Prediction, verdict: str) -> float:
    return float(probability(prediction.verdicts[verdict]).mean())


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


def _averaged(
    network: Network, close: Window, picture: NDArray[Any], looks: tuple[tuple[int, float], ...]
) -> Prediction:
    plain = _look(network, close, [picture])
    shape = plain.maps.shape[2:]
    total, weight = plain.maps.copy(), np.ones(shape, np.float32)
    for degrees, zoom in looks[1:]:
        window = close.turned(degrees).transformed(np.eye(2) * zoom)
        total += [
            window.carry(logits, close, shape)
            for logits in _look(network, window, [picture]).maps[0]
        ]
        weight += window.carry(np.ones(shape, np.float32), close, shape)
    return Prediction(total / weight, plain.verdicts)


def _probe_behind_atrium(region: ScanRegion, flips: dict[str, bool]) -> bool:
    """Whether the sector comes to its point at the atrium's end."""
    return region.widening > 1.6 if flips.get("rows") else region.widening < 1 / 1.6


def _name_view(
    given: str | None, belief: dict[str, float], oesophageal: bool, remarks: Remarks
) -> str:
    recognised = "2ch" if belief["two_chamber"] > 0.5 else "4ch"
    if oesophageal:
        recognised = "oesophageal"
    if belief["short_axis"] > belief["long_axis"]:
        recognised = "short-axis"
    view = given or recognised
    if view == "short-axis" and given is None:
        remarks.doubt(
            "This is not an apical view. It is measured as a short-axis view, which it resembles "
            "most; give the view to confirm that."
        )
    elif view == "short-axis" and belief["short_axis"] < 0.5:
        remarks.doubt("The picture does not look like a short-axis view.")
    elif view != "short-axis" and belief["long_axis"] < _SURE_OF_VIEW:
        remarks.doubt(NOT_APICAL)
    elif view == "oesophageal" and given is None:
        remarks.doubt(
            "This is not an apical view: the probe lies behind the atrium. Give the view as oesophageal to confirm that."
        )
    elif given in ("4ch", "2ch") and recognised != given and abs(belief["two_chamber"] - 0.5) > 0.4:
        remarks.doubt(f"The view was given as {given}, but looks like {recognised}.")
    return view


def _paint(
    labels: NDArray[np.uint8], close: Window, logits: NDArray[Any], region: ScanRegion, view: str
) -> None:
    """Each structure as one piece; cavity and atrium without holes."""
    if not (logits[0] > 0).any():
        return
    # Neighbours share a border where both are near a half: the heart is whatever any of them is.
    cavity, muscle, atrium = logits
    heart = logit(probability(logits).sum(axis=0))
    margins = {
        MYOCARDIUM: np.maximum(cavity, muscle) - atrium,
        ATRIUM: atrium - np.maximum(cavity, muscle)
        if view != "short-axis"
        else -np.ones_like(heart),
        CAVITY: cavity - np.maximum(muscle, atrium),
    }
    for label, margin in margins.items():
        where, piece = close.piece(np.minimum(margin, heart), labels.shape)
        np.putmask(
            labels[where], piece if region.seam is None else piece & region.mask[where], label
        )
