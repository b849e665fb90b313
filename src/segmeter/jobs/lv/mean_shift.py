"""The published ventricle method: a detector's box, adaptive mean shift, region growing."""

import functools
import os
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import clustering, grey, masks
from segmeter.algorithms.box_fit import elliptical_radius
from segmeter.algorithms.scan_region import ScanRegion
from segmeter.algorithms.sequence import smoothed_at, smoothing_reach
from segmeter.algorithms.window import Box, Window
from segmeter.errors import InputError
from segmeter.jobs.answer import Answer
from segmeter.jobs.lv.detector import detect, detect_near, mean_detection
from segmeter.jobs.lv.views import TAKEN_AS_SHORT_AXIS
from segmeter.jobs.screen import continuity_of
from segmeter.jobs.tracing import Tracing
from segmeter.networks.runner import load_network
from segmeter.parallel import Progress, each
from segmeter.scan import Scan

RULES = ("adaptive", "fixed", "range-only", "none")
MARGIN = 1.2
_LEAST_SCORE = 0.8
# The mean apical cavity of the training sets in its box: depth, then left and right edge.
MEAN_SHAPE = np.array([
    (0.0, 0.28, 0.38), (0.01, 0.21, 0.45), (0.04, 0.13, 0.55), (0.10, 0.07, 0.66), (0.20, 0.02, 0.77),
    (0.35, 0.02, 0.89), (0.50, 0.06, 0.96), (0.70, 0.07, 1.00), (0.85, 0.10, 0.97), (0.92, 0.17, 0.90),
    (0.96, 0.24, 0.77), (0.99, 0.35, 0.55),
])  # fmt: skip


@dataclass(frozen=True)
class MeanShiftOptions:
    """`bandwidths` is "adaptive" (the paper's), "fixed", "range-only" or "none" for no filter.

    `spatial` and `tonal` are the fixed bandwidths. `spatial_limits` and `tonal_floor` bound the
    adaptive ones, and `power` is q. `growth` is "cavity", against the cavity's own grey and a mean
    shape, or the paper's "step" rule. The box is resampled to `size` pixels a side.
    """

    bandwidths: str = "adaptive"
    spatial: float = 3.0
    tonal: float = 30.0
    spatial_limits: tuple[float, float] = (2.0, 6.0)
    tonal_floor: float = 20.0
    power: float = 0.0
    growth: Literal["cavity", "step"] = "cavity"
    size: int = 56

    def __post_init__(self) -> None:
        if self.bandwidths not in RULES or self.growth not in ("cavity", "step"):
            raise InputError(
                f"bandwidths is one of {', '.join(RULES)}, and growth is cavity or step."
            )

    @classmethod
    def paper(cls) -> "MeanShiftOptions":
        return cls(
            spatial=8,
            tonal=16,
            spatial_limits=(1, 16),
            tonal_floor=0.01,
            power=3,
            growth="step",
            size=128,
        )


def trace(
    scan: Scan,
    region: ScanRegion,
    model: str | os.PathLike[str] | None,
    options: MeanShiftOptions,
    *,
    view: str | None,
    box: Box | None,
    progress: Progress | None,
) -> tuple[Tracing, str | None]:
    count = len(scan.frames)
    tracing = Tracing(np.zeros(scan.frames.shape, np.uint8), "mean-shift", options)
    if box is not None:
        boxes, round_section = [box] * count, box.height * scan.aspect < 1.2 * box.width
        if count > 1:
            tracing.remarks.doubt(
                "One box cannot follow a beating heart, so this method understates how much it contracts."
            )
    else:
        boxes, round_section = _detected(scan, region, model, tracing)
    if not boxes:
        return tracing, view
    if view is None and round_section:
        view = "short-axis"
        tracing.remarks.doubt(TAKEN_AS_SHORT_AXIS)
    elif view is None:
        tracing.remarks.note("This method does not tell the long-axis views apart.")
    flips = (
        None
        if view == "short-axis"
        else _best_flips(region.isolated(scan.frames[0]), region, boxes[0], view)
    )

    def trace_frame(frame: int) -> float:
        answer = cavity_in_box(
            region.isolated(scan.frames[frame]), region, boxes[frame], options, flips
        )
        tracing.labels[frame] = answer.mask(scan.frame_shape)
        return answer.present

    if np.median(each(trace_frame, range(count), progress)) < 0.4:
        tracing.remarks.doubt(
            "What is traced is hardly darker than its surroundings, unlike a cavity."
        )
    return tracing, view


def _detected(
    scan: Scan, region: ScanRegion, model: Any, tracing: Tracing
) -> tuple[list[Box], bool]:
    network, count = load_network("detector", model), len(scan.frames)
    tracing.model = network.identity
    keys = list(scan.frames[:: max(count // 3, 1)][:4])
    seen = mean_detection(
        [
            found
            for found in each(lambda f: detect(network, region.isolated(f), region.box), keys)
            if found
        ]
    )
    if seen is None or seen.score < 0.1:
        return [], False
    near = seen.box
    close = each(
        lambda frame: detect_near(network, region.isolated(frame), near, 3 if count < 10 else 1),
        list(scan.frames),
    )
    if (
        min(seen.score, float(np.median([found.score if found else 0 for found in close])))
        < _LEAST_SCORE
    ):
        tracing.remarks.doubt("The detector is unsure that this is a left ventricle.")
    edges = np.array(
        [
            (b.top, b.left, b.bottom, b.right)
            for b in (found.box if found else near for found in close)
        ]
    )
    reach = smoothing_reach(count, scan.times, continuity_of(scan))
    return [Box(*smoothed_at(edges, f, reach).tolist()) for f in range(count)], seen.short_axis


def filtered(picture: NDArray[Any], options: MeanShiftOptions) -> NDArray[Any]:
    """A picture of 0 to 255 after the mean shift, under the options' bandwidth rule."""
    from segmeter.algorithms import mean_shift  # Numba is slow to import

    if options.bandwidths == "none":
        return picture
    spatial: Any = options.spatial
    tonal: Any = options.tonal
    if options.bandwidths == "adaptive":
        classes = clustering.k_means(grey.blur(picture, 1.5), 3).labels
        spatial = mean_shift.spatial_bandwidth(classes, *options.spatial_limits)
        tonal = mean_shift.range_bandwidth(picture, spatial, options.tonal_floor)
    elif options.bandwidths == "range-only":
        tonal = mean_shift.neighbour_bandwidth(picture)
    return mean_shift.mean_shift_filter(picture, spatial, tonal, power=options.power)


def cavity_in_box(
    picture: NDArray[Any],
    region: ScanRegion,
    box: Box,
    options: MeanShiftOptions,
    flips: dict[str, bool] | None,
) -> Answer:
    """`flips` put the apex up and the ventricle on the right; None is a round section."""
    from segmeter.algorithms.mean_shift import grow_region

    window = Window.scaled(box.scaled(MARGIN), options.size / box.size).flipped(**flips or {})
    drawn = Box(0, 0, *window.shape).scaled(1 / MARGIN)
    crop = grey.stretch(window.cut(picture), 2)
    smooth, inside = filtered(crop, options), drawn.slices(window.shape)
    in_box = np.zeros(window.shape, bool)
    in_box[inside] = True
    seed = (window.shape[0] // 2, window.shape[1] // 2)
    if options.growth == "step":
        cavity = grow_region(smooth, seed, admitted=in_box)
        return Answer(window, cavity - 0.5, present=grey.standing_out(crop, cavity))
    radius = elliptical_radius(window.shape, drawn) if flips is None else shape_radius(window.shape)
    blood = float(np.median(smooth[radius < 0.5]))
    wall = (smooth - blood) / max(float(np.percentile(smooth[inside], 90)) - blood, 10)
    haze = np.sort(wall[:, inside[1]], axis=1)[:, [(inside[1].stop - inside[1].start) // 4]]
    wall -= 0.75 * grey.blur(haze, 4)  # clutter brightens the blood near the probe
    admitted = masks.opening((wall < 0.1 + 3.5 * (1 - radius)) & in_box, 2) | (radius < 0.3)
    grown = grow_region(smooth, seed, np.inf, admitted=admitted)
    # Tracings take in the papillary muscles, and the box is a better guide to extent than the grey.
    hull = cv2.convexHull(np.concatenate(masks.trace_outlines(grown))[:, ::-1].astype(np.float32))[
        :, 0
    ]
    low, high = hull.min(axis=0) - 0.5, hull.max(axis=0) + 0.5
    target_low, target_high = np.array([[drawn.left, drawn.top], [drawn.right, drawn.bottom]]) - 0.5
    stretched = target_low + (hull - low) / (high - low) * (target_high - target_low)
    cavity = np.zeros(window.shape, np.uint8)
    cv2.fillConvexPoly(
        cavity, np.rint(16 * (hull + (stretched - hull) / 2)).astype(np.int32), 1, shift=4
    )
    return Answer(
        window,
        grey.blur(cavity, 1.5) - 0.5,
        present=grey.standing_out(crop, cavity > 0)
        * (crop[cavity > 0].mean() < crop[cavity == 0].mean()),
    )


@functools.cache
def _shape_radius() -> NDArray[Any]:
    side = 96
    depths, lefts, rights = ((MEAN_SHAPE - 0.5) / MARGIN + 0.5).T * side
    outline = np.concatenate(
        [np.column_stack([lefts, depths]), np.column_stack([rights, depths])[::-1]]
    )
    shape = cv2.fillPoly(
        np.zeros((side, side), np.uint8),
        [np.rint(16 * (outline - 0.5)).astype(np.int32)],
        1,
        shift=4,
    )
    return 1 - masks.signed_depth(shape > 0) / (side / MARGIN / 2)


def shape_radius(shape: tuple[int, int]) -> NDArray[Any]:
    """1 on the mean cavity's rim, and falling inward, over a box with its margin."""
    return cv2.resize(_shape_radius(), shape[::-1])


def _best_flips(
    picture: NDArray[Any], region: ScanRegion, box: Box, view: str | None
) -> dict[str, bool]:
    """Which way the mean shape lies. The apex is at the probe, but for an oesophageal view, and
    leans to the sector's middle."""
    scan, inverted = region.box, (region.widening < 0.8) != (view == "oesophageal")
    window = Window.over(box.scaled(MARGIN), (48, 48)).flipped(rows=inverted)
    crop, inside = grey.stretch(window.cut(picture), 2), shape_radius((48, 48)) < 1
    darker_mirrored = (crop[inside].mean() - crop[inside[:, ::-1]].mean()) / 12
    off_centre = (scan.centre[1] - box.centre[1]) / box.width * 4
    return {"rows": inverted, "cols": bool(darker_mirrored + off_centre > 0.5)}
