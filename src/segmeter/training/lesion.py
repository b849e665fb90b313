"""Examples for the promptable network: boxes, clicks, corrections and a neighbour's contour."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.box_fit import elliptical_radius
from segmeter.algorithms.window import Box, Window
from segmeter.io.dataset import NOT_TRACED
from segmeter.networks import inputs
from segmeter.networks.inputs import LESION_GRID, Point
from segmeter.training import augment
from segmeter.training.examples import UNKNOWN, Example, Library, Sampler, Traced, pick
from segmeter.training.recipe import unet_recipe

# Each set's share of the examples, and the labels in it that are targets.
SETS = {
    "busi": (0.18, (1,)),
    "breast_tcia": (0.10, (1,)),
    "bus_uclm": (0.09, (1,)),
    "ddti": (0.23, (1,)),
    "mmotu": (0.24, (1,)),
    "hc18": (0.05, (1,)),
    "camus_4ch": (0.03, (1, 3)),
    "camus_2ch": (0.02, (1, 3)),
    "short_axis": (0.005, (1,)),
}


def _targets(cases: list[Traced], labels: Iterable[int]) -> list[Traced]:
    return [
        case._replace(mask=masks.as_bytes(part))
        for case in cases
        for label in labels
        if (case.mask == label).any()
        for part in masks.parts(case.mask == label)
        if part.sum() > 30
    ]


def _own_sampler(cases: list[Traced]) -> Sampler:
    targets = _targets(
        cases, range(1, 1 + max(int(c.mask[c.mask != NOT_TRACED].max()) for c in cases))
    )
    return lambda random: _prompted(random, pick(random, targets))


def _sampler(library: Library) -> Sampler:
    loaded = {name: cases for name in SETS if (cases := library[name])}
    names = list(loaded)
    normals = [case for cases in loaded.values() for case in cases if not case.mask.any()]
    targets = [_targets(loaded[name], SETS[name][1]) for name in names]
    shares = np.array([SETS[name][0] for name in names])

    def sample(random: Generator) -> Example:
        draw = random.random()
        if draw < 0.06:
            normal = pick(random, normals) if draw < 0.045 else _even_speckle(random)
            nothing = normal._replace(mask=_blob(random, normal.picture.shape))
            example = _prompted(random, nothing)
            return Example(example.channels, np.full_like(example.maps, UNKNOWN), [0.0])
        if draw < 0.12:
            host = pick(random, normals) if draw < 0.10 else _even_speckle(random)
            phantom = _with_phantom(random, host)
            return _prompted(
                random, _with_distractor(random, phantom) if random.random() < 0.5 else phantom
            )
        chosen = random.choice(len(names), p=shares / shares.sum())
        target = pick(random, targets[chosen])
        return _prompted(random, _with_distractor(random, target) if draw < 0.3 else target)

    return sample


def _blob(random: Generator, shape: tuple[int, ...]) -> NDArray[Any]:
    """A round, long or lobed shape somewhere in a picture."""
    canvas = np.zeros(shape, np.float32)
    centre = (random.uniform(0.2, 0.8, 2) * shape[::-1]).astype(int).tolist()
    long = augment.log_uniform(random, 0.05, 0.35) * shape[1]
    axes = int(long), int(max(long * random.uniform(0.3, 0.9), 5))
    cv2.ellipse(canvas, centre, axes, random.normal(0, 35), 0, 360, (1,), cv2.FILLED)
    (canvas,) = augment.bent(random, random.uniform(0, 0.35) * axes[1], 10, canvas)
    return masks.as_bytes(masks.one_piece(canvas > 0.5))


def _with_phantom(random: Generator, normal: Traced) -> Traced:
    """Fluid or a bright mass in normal tissue, in shapes that no traced organ here has."""
    mask = _blob(random, normal.picture.shape)
    soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), random.uniform(0.8, 3))
    inside = normal.picture[::-1, ::-1].astype(np.float32)
    level = float(normal.picture[masks.dilate(mask > 0, 8)].mean())
    contrast = random.uniform(0.03, 0.55) if random.random() < 0.8 else random.uniform(1.4, 1.9)
    inside *= contrast * level / (cv2.GaussianBlur(inside, (0, 0), 6) + 3)
    picture = np.clip(normal.picture * (1 - soft) + inside * soft, 0, 255).astype(np.uint8)
    return Traced(picture, mask, normal.aspect)


def _with_distractor(random: Generator, case: Traced) -> Traced:
    """A second lesion or a vessel nearby, which a prompt on the first must leave alone."""
    for _ in range(4):
        other = _with_phantom(random, case)
        if other.mask.any() and not (masks.dilate(other.mask > 0, 4) & (case.mask > 0)).any():
            return case._replace(picture=other.picture)
    return case


def _even_speckle(random: Generator) -> Traced:
    """An organ with no layers or landmarks, as liver or a test object has."""
    shape, grain = (240, 320), random.uniform(0.5, 1.5)
    echoes = [
        cv2.GaussianBlur(part, (0, 0), grain * random.uniform(1, 2.5), sigmaY=grain)
        for part in random.standard_normal((2, *shape), np.float32)
    ]
    speckle = np.hypot(*echoes) ** random.uniform(0.1, 1)
    picture = np.clip(random.uniform(70, 150) * speckle / speckle.mean(), 0, 255).astype(np.uint8)
    return Traced(picture, np.zeros_like(picture), 1.0)


def _prompted(random: Generator, case: Traced) -> Example:
    kind = random.choice(
        ["box", "whole", "close", "correct", "follow"], p=[0.36, 0.18, 0.18, 0.24, 0.04]
    )
    lesion = Box.around(case.mask)
    if kind == "whole":
        view = augment.loosened(random, Box(0, 0, *case.picture.shape), -0.2, 0.08)
        view = view.joined(lesion.scaled(0.8))
    elif kind == "close":
        view = inputs.lesion_box(lesion, boxed=False)
        view = augment.jittered(random, view, shift=0.13, zoom=1.7, stretch=1.4)
    else:
        view = augment.jittered(
            random,
            lesion.scaled(2.6 if kind == "correct" else 2),
            shift=0.01,
            zoom=1.01,
            stretch=1.01,
        )
    # Turn and bend first, so that an exact box is exact for the lesion as it is shown.
    stage = Window.over(view, LESION_GRID if kind in ("whole", "close") else (192, 192))
    stage = stage.turned(random.normal(0, 10)).flipped(cols=random.random() < 0.5)
    layers = [stage.cut(case.picture) / np.float32(255), stage.cut(case.mask.astype(np.float32))]
    if random.random() < 0.4:
        layers = augment.bent(random, 2.5, 5, *layers)
    picture, truth = layers
    if (truth > 0.5).sum() < 4:
        return _prompted(random, case)

    window, prompts = _prompts(random, str(kind), truth > 0.5)
    picture, truth = window.cut(picture), window.cut(truth)
    picture = augment.rescanned(random, picture, strength=random.choice([0.2, 0.9]))
    if random.random() < 0.15:
        picture = augment.annotated(random, picture)
    return Example(inputs.prompted(picture, window, **prompts), truth[None], [1.0])


def _prompts(random: Generator, kind: str, truth: masks.Mask) -> tuple[Window, dict[str, Any]]:
    """The window that inference would take, and what a user would have marked in it."""
    if kind in ("whole", "close"):
        window = Window.over(Box(0, 0, *truth.shape), LESION_GRID)
        return window, {"include": [_click(random, truth, random.choice([0.15, 0.5, 0.5]))]}
    box = None
    if kind == "box" or (kind == "correct" and random.random() < 0.2):
        looseness = [(0, 0), (-0.03, 0.06), (-0.05, 0.2), (-0.1, 0.3)]
        least, most = looseness[random.choice(4, p=[0.36, 0.06, 0.56, 0.02])]
        box = augment.loosened(random, Box.around(truth), least, most)
        window = Window.over(inputs.lesion_box(box, boxed=True), LESION_GRID)
        if kind == "box":
            return window, {"box": box}
    previous = _spoiled(random, truth, slightly=kind == "follow" or box is not None)
    include = [_click(random, truth, 0.4)] if kind == "correct" and box is None else []
    if include and random.random() < 0.55:
        previous = _mistaken(random, truth, include[0])
    exclude: list[Point] = []
    for _ in range(random.integers(1, 4) if kind == "correct" else 0):
        wrong = previous != truth
        for row, col in include + exclude:
            wrong[Box.centred((row, col), 24, 24).slices(wrong.shape)] = False
        if wrong.any():
            row, col = _click(random, wrong, random.choice([0.6, 0.95]))
            (include if truth[int(row), int(col)] else exclude).append((row, col))
    if box is None:
        seen = Box.around(previous)
        for point in include:
            seen = seen.joined(Box.centred(point, 1, 1))
        window = Window.over(inputs.lesion_box(seen, boxed=False), LESION_GRID)
    shown = window.cut(previous.astype(np.float32))
    return window, {"box": box, "include": include, "exclude": exclude, "previous": shown}


def _click(random: Generator, mask: masks.Mask, least_depth: float) -> Point:
    depth = masks.depth(mask)
    candidates = np.argwhere(depth >= least_depth * depth.max())
    row, col = candidates[random.integers(len(candidates))] + 0.5
    return float(row), float(col)


def _mistaken(random: Generator, truth: masks.Mask, click: Point) -> masks.Mask:
    """What a click gets wrong most: one part taken for the whole, or the whole organ for its part."""
    lesion = Box.around(truth)
    larger = random.random() < 0.5
    scale = random.uniform(1.1, 2.2, 2) if larger else random.uniform(0.3, 0.85, 2)
    box = Box.centred(lesion.centre if larger else click, *scale * (lesion.height, lesion.width))
    box = augment.jittered(random, box, shift=0.25, zoom=1.01, stretch=1.01)
    blob = (
        elliptical_radius(truth.shape, box) + 0.15 * augment.smooth_noise(random, truth.shape, 8)
        < 1
    )
    mistaken = masks.one_piece(blob | truth if larger else blob & truth)
    return _spoiled(random, mistaken if mistaken.any() else truth, slightly=True)


def _spoiled(random: Generator, truth: masks.Mask, *, slightly: bool) -> masks.Mask:
    """An earlier contour: the truth bent, with a leak or a bite, too large or too small."""
    signed = masks.depth(truth) - cv2.distanceTransform(masks.as_bytes(~truth), cv2.DIST_L2, 3)
    size = float(signed.max())
    roughness = augment.log_uniform(random, 0.08, 0.25 if slightly else 0.6) * size
    field = augment.smooth_noise(random, truth.shape, int(random.integers(4, 9)))
    spoiled = masks.one_piece(signed + roughness * (field + random.normal(0, 0.5)) > 0)
    return spoiled if spoiled.any() else truth


RECIPE = unet_recipe(
    (len(inputs.LESION_CHANNELS), *LESION_GRID),
    {"lesion": 1.0},
    inputs.LESION_VERDICTS,
    _sampler,
    _own_sampler,
)
