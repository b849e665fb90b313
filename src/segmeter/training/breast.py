"""Examples for the breast network: tumours, and the normal things that look like them."""

import cv2
import numpy as np
from numpy.random import Generator

from segmeter.algorithms import masks
from segmeter.algorithms.window import Box, Window
from segmeter.io.dataset import NOT_TRACED
from segmeter.networks.inputs import BREAST_GRID, BREAST_VERDICTS, standardise
from segmeter.training import augment
from segmeter.training.examples import UNKNOWN, Example, Library, Sampler, Traced, pick
from segmeter.training.recipe import unet_recipe

SETS = {"busi": 0.46, "breast_tcia": 0.25, "bus_uclm": 0.29}
OTHER_SETS = ("camus_4ch", "spider", "bodies")


def _sampler(library: Library) -> Sampler:
    loaded = {name: cases for name in SETS if (cases := library[name])}
    shares = np.array([SETS[name] for name in loaded])
    tumours = [[case for case in cases if case.mask.any()] for cases in loaded.values()]
    normals = [case for cases in loaded.values() for case in cases if not case.mask.any()]
    others = [cases for name in OTHER_SETS if (cases := library[name])]

    def sample(random: Generator) -> Example:
        draw = random.random()
        tumour = pick(random, tumours[random.choice(len(shares), p=shares / shares.sum())])
        if draw < 0.03:
            return _not_tissue(random, pick(random, others[random.integers(len(others))]))
        if draw < 0.20:
            return _example(random, pick(random, normals))
        if draw < 0.25:
            return _example(random, tumour, beside=True)
        if draw < 0.36:
            host = pick(random, normals if random.random() < 0.7 else tumours[0])
            return _example(random, _grafted(random, tumour, host))
        return _example(random, tumour)

    return sample


def _own_sampler(cases: list[Traced]) -> Sampler:
    return lambda random: _example(random, pick(random, cases), beside=random.random() < 0.1)


def _grafted(random: Generator, donor: Traced, host: Traced) -> Traced:
    """A real tumour, with its rim, in another patient's tissue."""
    shape = host.picture.shape
    lesion = Box.around(donor.mask)
    scale = min(augment.log_uniform(random, 0.5, 1.1), 0.5 * min(shape) / lesion.size)
    row, col = random.uniform(0.2, 0.5) * shape[0], random.uniform(0.2, 0.8) * shape[1]
    top, left = lesion.centre[0] - row / scale, lesion.centre[1] - col / scale
    window = Window.over(Box(top, left, top + shape[0] / scale, left + shape[1] / scale), shape)
    mask = window.cut(donor.mask, nearest=True) > 0
    picture = window.cut(donor.picture).astype(np.float32)
    rim = masks.dilate(mask, 8)
    if not (rim & ~mask).any() or (rim & (host.mask > 0)).any():
        return donor
    picture *= host.picture[rim & ~mask].mean() / max(picture[rim & ~mask].mean(), 1)
    blend = cv2.GaussianBlur(rim.astype(np.float32), (0, 0), 4)
    mixed = np.clip(host.picture + blend * (picture - host.picture), 0, 255).astype(np.uint8)
    return Traced(mixed, host.mask | mask, host.aspect)


def _example(random: Generator, case: Traced, *, beside: bool = False) -> Example:
    """`beside` shows only the tissue to one side of the tumour, which is as good as a normal."""
    view = augment.loosened(random, Box(0, 0, *case.picture.shape), -0.17, 0.05)
    lesion = (case.mask > 0) & (case.mask != NOT_TRACED)
    if lesion.any():
        around = Box.around(lesion).scaled(1.15)
        sides = (
            Box(view.top, view.left, view.bottom, around.left),
            Box(view.top, around.right, view.bottom, view.right),
        )
        wider = max(sides, key=lambda side: side.width)
        view = (
            wider if beside and wider.width > 0.42 * view.width else view.joined(around.scaled(0.8))
        )
    view = augment.jittered(random, view, shift=0.02, zoom=1.1, stretch=1.1)
    window = (
        Window.over(view, BREAST_GRID)
        .turned(random.normal(0, 5))
        .flipped(cols=random.random() < 0.5)
    )
    layers = [window.cut(case.picture) / np.float32(255), window.cut(lesion.astype(np.float32))]
    layers.append(window.cut((case.mask == NOT_TRACED).astype(np.float32)))
    picture, truth, untraced = (
        augment.bent(random, 3.0, 5, *layers) if random.random() < 0.5 else layers
    )
    present = (truth > 0.5).sum() > 20
    if random.random() < (0.08 if present else 0.25):
        picture = _shadowed(random, picture, truth)
    picture = augment.rescanned(random, picture, strength=random.choice([0.4, 1.0]))
    # Calipers are as likely on normal tissue as on a tumour.
    if random.random() < (0.25 if present else 0.45):
        marked = Box.around(truth > 0.5) if present and random.random() < 0.3 else None
        picture = augment.annotated(random, picture, marked)
    maps = np.where(untraced > 0.5, UNKNOWN, truth)[None]
    return Example(standardise(picture)[None], maps, [1.0, present])


def _shadowed(
    random: Generator, picture: augment.Picture, truth: augment.Picture
) -> augment.Picture:
    """The shadow of a nipple, a rib or a lifted probe, which runs to the picture's bottom."""
    rows, cols = np.indices(picture.shape, np.float32) / np.reshape(picture.shape, (2, 1, 1))
    wobble = 0.015 * augment.smooth_noise(random, picture.shape, 9)
    band = np.exp(-(((cols + wobble - random.random()) / random.uniform(0.04, 0.16)) ** 4))
    shade = band * np.clip((rows + 2 * wobble - random.uniform(-0.1, 0.12)) / 0.1, 0, 1)
    if (shade * truth).sum() > 0.03 * truth.sum():
        return picture
    return np.asarray(picture * (1 - random.uniform(0.5, 0.9) * shade), np.float32)


def _not_tissue(random: Generator, case: Traced) -> Example:
    view = augment.loosened(random, Box(0, 0, *case.picture.shape), -0.15, 0.05)
    picture = Window.over(view, BREAST_GRID).cut(case.picture) / np.float32(255)
    if random.random() < 0.4:  # noise, or the empty sector of a probe in the air
        fade = np.exp(-np.linspace(0, random.choice([0, 12]), BREAST_GRID[0], dtype=np.float32))
        picture = augment.static(random, BREAST_GRID) * fade[:, None]
    picture = augment.annotated(random, augment.rescanned(random, picture))
    return Example(standardise(picture)[None], np.zeros((1, *BREAST_GRID), np.float32), [0.0, 0.0])


RECIPE = unet_recipe((1, *BREAST_GRID), {"lesion": 1.0}, BREAST_VERDICTS, _sampler, _own_sampler)
