"""The membership level set, and the four models it was compared with, on one frame."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey, masks
from segmeter.algorithms.box_fit import elliptical_radius, fitted_radius
from segmeter.algorithms.sculpting import stroke
from segmeter.algorithms.window import Box, Window
from segmeter.jobs.answer import Answer
from segmeter.jobs.lesion.prompt import Prompt
from segmeter.networks.inputs import standardise

_FORBIDDEN = 1e3


@dataclass(frozen=True)
class ContourOptions:
    """What the five contour methods share.

    The prompt's box is resampled to `size` pixels a side. `parameters` are keywords of the method's
    function in `segmeter.algorithms`; for the level set, fields of `TwoCycle`.
    """

    size: int = 64
    parameters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class LevelSetOptions(ContourOptions):
    """`shape_weight` draws the contour toward the ellipse that fits the box; 0 is the paper's rule."""

    parameters: dict[str, Any] = field(
        default_factory=lambda: {
            "window": 21,
            "neighbourhood": 1,
            "length_weight": 2.0,
            "data_sweeps": 3,
            "smoothing_sweeps": 2,
            "max_steps": 25,
            "variance_floor": 0.3,
        }
    )
    shape_weight: float = 4.0

    @classmethod
    def paper(cls) -> "LevelSetOptions":
        return cls(parameters={}, shape_weight=0.0)


def trace(
    method: str,
    options: ContourOptions,
    picture: NDArray[Any],
    prompt: Prompt,
    scan_box: Callable[[], Box],
) -> Answer:
    from segmeter.algorithms import active_contours, level_set  # Numba is slow to import

    drawn = prompt.box
    box = drawn or (
        Box.around(prompt.previous)
        if prompt.previous is not None
        else _box_at(picture, prompt, scan_box())
    )
    for point in prompt.include:
        box = box.joined(Box.centred(point, box.height / 10, box.width / 10))
    window = Window.scaled(box.scaled(1.3), options.size / box.size)
    crop = window.cut(picture, extend=True)
    values = standardise(crop)
    on_grid = Box.centred(
        (window.shape[0] / 2, window.shape[1] / 2), window.shape[0] / 1.3, window.shape[1] / 1.3
    )
    include, exclude = (
        [tuple(p) for p in window.to_grid(np.array(points).reshape(-1, 2))]
        for points in (prompt.include, prompt.exclude)
    )
    weight = getattr(options, "shape_weight", 0.0)
    if prompt.previous is not None:
        start = window.cut(masks.as_bytes(prompt.previous), nearest=True) > 0
        start = masks.cut_away(_reaching(start, include), start, exclude)
        radius = 1 - masks.signed_depth(start) / (options.size / 2)
    else:
        radius = (
            fitted_radius(values, on_grid) if drawn else elliptical_radius(window.shape, on_grid)
        )
        core, smooth = radius < 0.6, grey.blur(values, 1.5)
        dark = bool(values[radius < 0.7].mean() < values[radius > 1.1].mean())
        repaired = method != "level-set" or weight > 0
        start = level_set.otsu_start(
            smooth, click=core, within=radius < (1.1 if repaired else 2), dark=dark
        )
        start = masks.cut_away(start | core if repaired else start, core, exclude)

    if method == "level-set":
        prior = weight * (1 - radius) + _pull(window.shape, include, exclude, options.size / 8)
        if drawn:
            outside = np.ones(window.shape, bool)
            outside[on_grid.scaled(1.06).slices(window.shape)] = False
            prior[outside] = -_FORBIDDEN
        mask, steps = level_set.membership_level_set(
            values, start, level_set.TwoCycle(**options.parameters), prior=prior
        )
    else:
        model: Any = {
            "chan-vese": active_contours.chan_vese,
            "rsf": active_contours.region_scalable_fitting,
            "slgs": active_contours.selective_local_global,
            "lgf": active_contours.local_gaussian_fitting,
        }[method]
        mask, steps = model(grey.stretch(crop, 1), start, **options.parameters)
        mask = masks.cut_away(
            mask & (elliptical_radius(window.shape, on_grid) < 1.15), start, exclude
        )
    mask = masks.fill_holes(masks.part_overlapping(mask, start))
    return Answer(
        window,
        16 * (grey.blur(mask, 1.0) - 0.5),
        present=grey.standing_out(values, mask),
        iterations=steps,
    )


def _box_at(picture: NDArray[Any], prompt: Prompt, whole: Box) -> Box:
    from segmeter.algorithms import saliency

    window = Window.scaled(whole, saliency.SIZE / whole.size)
    row, col = (
        np.clip(window.to_grid(np.array(prompt.include[0])), 0, np.subtract(window.shape, 1))
        .astype(int)
        .tolist()
    )
    found = saliency.region_at(grey.stretch(window.cut(picture), 0.2), (row, col)).mask
    return window.bounds(
        Box.around(found).scaled(0.93) if found.any() else Box.centred((row, col), 35, 46)
    )


def _reaching(start: masks.Mask, include: list[Any]) -> masks.Mask:
    """The start with a limb out to each click, half as thick as it is long."""
    for point in include if start.any() else ():
        rim = np.concatenate(masks.trace_outlines(start)) + 0.5
        nearest = rim[np.linalg.norm(rim - point, axis=1).argmin()]
        if not (start & masks.spot(start.shape, point, 0)).any():
            start = start | stroke(
                start.shape, np.array([nearest, point]), max(math.dist(nearest, point) / 2, 2)
            )
    return start


def _pull(shape: tuple[int, int], include: list[Any], exclude: list[Any], size: float) -> Any:
    """Speed toward include clicks, and away from exclude clicks."""
    return sum(
        sign * 12 * np.exp(-2 * elliptical_radius(shape, Box.centred(point, size, size)) ** 2)
        for sign, points in ((1, include), (-1, exclude))
        for point in points
    )
