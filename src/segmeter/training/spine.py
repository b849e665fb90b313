"""Examples for the spine network: any contrast, any scale, and collapsed bodies."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from segmeter import metrics
from segmeter.algorithms import masks
from segmeter.algorithms.window import Box, Window
from segmeter.io.dataset import NOT_TRACED, labels_tissues
from segmeter.networks import inputs
from segmeter.networks.inputs import SPINE_BODY_SIZE, SPINE_TRAINING_GRID
from segmeter.scan import Scan
from segmeter.training import augment, collapse
from segmeter.training.examples import UNKNOWN, Example, Library, Sampler, Traced, pick
from segmeter.training.recipe import unet_recipe

# Masks here number the bodies from 1, and use these for the rest.
_DISC, _CANAL, _SACRUM = 250, 251, 252
OTHER_SETS = ("camus_4ch", "busi", "mmotu", "hc18")


def _sampler(library: Library) -> Sampler:
    bodies = [_numbered(case, case.mask == 1) for case in library["bodies"]]
    groups = [
        (0.18, [case for case in bodies if case.name.startswith("myo")]),
        (0.20, [case for case in bodies if not case.name.startswith("myo")]),
        (0.30, [_numbered(case, case.mask == 1) for case in library["spider"]]),
    ]
    if library.teacher:
        groups += [(0.30, _taught_pairs(library)), (0.06, _taught_whole(library))]
    groups = [(share, cases) for share, cases in groups if cases]
    shares = np.array([share for share, _ in groups])
    others = [cases for name in OTHER_SETS if (cases := library[name])]

    def sample(random: Generator) -> Example:
        if random.random() < 0.03:
            return _not_spine(random, pick(random, others[random.integers(len(others))]))
        return _example(
            random, pick(random, groups[random.choice(len(groups), p=shares / shares.sum())][1])
        )

    return sample


def _own_sampler(cases: list[Traced]) -> Sampler:
    """A user's slices, with anterior on the left."""
    spines = []
    for case in cases:
        untraced = np.where(case.mask == NOT_TRACED, case.mask, 0)
        traced = (case.mask > 0) & (untraced == 0)
        if labels_tissues(case.mask):
            spines.append(_numbered(case, case.mask == 1))
        elif traced.any():
            apart = cv2.dilate(case.mask * traced, masks.disc(1)) == case.mask
            spines.append(_numbered(case._replace(mask=untraced), traced & apart))
    return lambda random: _example(random, pick(random, spines))


def _numbered(case: Traced, bodies: masks.Mask) -> Traced:
    """One label a body from the bottom up, and a mark on the sacrum under the lowest."""
    mask = np.zeros_like(case.mask)
    for source, target in ((2, _DISC), (3, _CANAL), (NOT_TRACED, NOT_TRACED)):
        mask[case.mask == source] = target
    pieces = [part for part in masks.parts(bodies) if part.sum() > 0.05 * bodies.sum() / 8]
    pieces.sort(key=lambda part: -masks.centroid(part)[0])
    for label, part in enumerate(pieces, 1):
        mask[part] = label
    if len(pieces) > 2:
        lowest, above = (masks.centroid(part) for part in pieces[:2])
        (rows, cols), bend = lowest - above, np.radians(22)  # the column turns back at the sacrum
        step = 0.95 * np.array(
            [rows * np.cos(bend) - cols * np.sin(bend), rows * np.sin(bend) + cols * np.cos(bend)]
        )
        away = np.linalg.norm(np.moveaxis(np.indices(mask.shape), 0, -1) - lowest - step, axis=-1)
        mask[(away < 0.3 * np.linalg.norm(step)) & ~bodies] = _SACRUM
    return case._replace(mask=mask)


def _taught(library: Library, case: Traced) -> tuple[NDArray[Any], bool]:
    """The teacher's labels, parted by a line, and whether it trusts them."""
    from segmeter.jobs.spine import segment_spine

    result = segment_spine(Scan(case.picture), model=library.teacher)
    labels = result.labels[0]
    return (labels > 0) & (cv2.dilate(labels, masks.disc(1)) == labels), labels.max() >= 5


def _above_untraced(case: Traced) -> Traced:
    """The teacher is least sure near the top, where few sets trace: leave that out."""
    mask = case.mask.copy()
    highest = mask[mask < _DISC].max()
    mask[: int(Box.around(mask == highest).centre[0])] = NOT_TRACED
    return case._replace(mask=mask)


def _taught_pairs(library: Library) -> list[Traced]:
    """Model-labelled T2 slices, and the same labels on a T1 that lies on the same grid."""
    cases = {case.name: case for case in library["spider_unlabelled"]}
    taught = []
    for name, t2 in cases.items():
        bodies, trusted = _taught(library, t2) if name.endswith("_t2") else (t2.mask, False)
        if not trusted:
            continue
        taught.append(_above_untraced(_numbered(t2, bodies)))
        t1 = cases.get(name.replace("_t2", "_t1"))
        if t1 and t1.picture.shape == t2.picture.shape:
            own, _ = _taught(library, t1)
            # Where the teacher does see T1 bodies they must coincide, or the patient moved.
            seen = masks.dilate(own, 6) & bodies
            if (
                seen.sum() > 0.4 * bodies.sum()
                and metrics.dice(own & masks.dilate(bodies, 6), seen) > 0.89
            ):
                taught += [taught[-1]._replace(picture=t1.picture)] * 2
    return taught


def _taught_whole(library: Library) -> list[Traced]:
    """Slices off the midline, traced as whole vertebrae: the teacher says which part is body."""
    taught = []
    for case in library["spider_whole"]:
        bodies = masks.dilate(_taught(library, case)[0], 3) & (case.mask == 1)
        if bodies.any():
            unsure = ((case.mask == 1) & ~bodies) | (case.mask == NOT_TRACED)
            numbered = _numbered(case._replace(mask=(unsure * NOT_TRACED).astype(np.uint8)), bodies)
            taught.append(
                numbered._replace(
                    mask=np.where(numbered.mask == _SACRUM, NOT_TRACED, numbered.mask)
                )
            )
    return [_above_untraced(case) for case in taught]


def _example(random: Generator, case: Traced) -> Example:
    picture, mask = case.picture, case.mask
    areas = np.bincount(mask[mask < _DISC])[1:]
    size = float(np.sqrt(np.percentile(areas[areas > 0], 70)))
    chosen = int(random.choice(np.flatnonzero(areas))) + 1
    centre = Box.around(mask == chosen).centre
    if random.random() < 0.3 and 0.5 < areas[chosen - 1] / size**2 < 1.6:
        shape = str(random.choice(collapse.SHAPES))
        picture, mask = collapse.collapsed(picture, mask, chosen, shape, random.uniform(0.15, 0.68))
    close = random.random() < 0.7
    step = (
        size
        / SPINE_BODY_SIZE
        * (
            augment.log_uniform(random, 0.8, 1.25)
            if close
            else augment.log_uniform(random, 0.7, 2.6)
        )
    )
    rows, cols = SPINE_TRAINING_GRID
    view = Box.centred(centre, rows * step / case.aspect, cols * step)
    beside = random.random() < 0.08
    view = augment.jittered(random, view, shift=0.22, zoom=1.01, stretch=1.15)
    view = view.moved(0, random.choice([-0.7, 0.7]) * view.width * beside)
    mirrored = random.random() < (0.05 if close else 0.4)
    window = (
        Window.over(view, SPINE_TRAINING_GRID).turned(random.normal(0, 9)).flipped(cols=mirrored)
    )

    body = (mask > 0) & (mask < _DISC)
    regions = [
        body,
        _cores(mask, body),
        mask == _SACRUM,
        mask == NOT_TRACED,
        mask == _DISC,
        mask == _CANAL,
    ]
    layers = [
        window.cut(layer.astype(np.float32)) for layer in (picture / np.float32(255), *regions)
    ]
    shown, *maps, untraced, disc, canal = (
        augment.bent(random, 2.5, 5, *layers) if random.random() < 0.4 else layers
    )
    shown = _recontrasted(random, shown, maps[0], disc, canal)
    traced = np.where(untraced > 0.5, UNKNOWN, np.stack(maps))
    visible = maps[0].sum() > 1.5 * (size / step) ** 2
    verdicts = [1.0, mirrored] if visible else [UNKNOWN, UNKNOWN]
    return Example(inputs.standardise_mr(shown)[None], traced, verdicts)


def _cores(mask: NDArray[Any], body: masks.Mask) -> masks.Mask:
    """The inner part of each body, which stays apart from its neighbours' even where they touch."""
    depth = masks.depth(body)
    deepest = np.zeros(256, np.float32)
    np.maximum.at(deepest, mask[body], depth[body])
    return np.asarray(body & (depth > 0.3 * deepest[mask]))


def _recontrasted(
    random: Generator,
    picture: augment.Picture,
    body: augment.Picture,
    disc: augment.Picture,
    canal: augment.Picture,
) -> augment.Picture:
    picture = (
        picture / max(float(np.percentile(picture[::4, ::4], 99)), 0.02) * random.uniform(0.7, 1.3)
    )
    if canal.any() and random.random() < 0.5:  # as in T1: dark fluid, and even, grey discs
        bone = float(picture[body > 0.5].mean()) if body.max() > 0.5 else 0.3
        for region, keep, level in (
            (canal, 0.1, random.uniform(0.2, 0.7)),
            (disc, 0.3, random.uniform(0.3, 0.9)),
        ):
            soft = cv2.GaussianBlur(region, (0, 0), 0.8)
            picture = picture + soft * (keep * picture + (1 - keep) * level * bone - picture)
    if random.random() < 0.3:  # marrow of another brightness, in patches as well as all over
        marrow = cv2.GaussianBlur(body, (0, 0), 1.0)
        picture = picture * np.exp(
            marrow
            * random.uniform(0.1, 0.5)
            * augment.smooth_noise(random, picture.shape, int(random.integers(4, 16)))
        )
    if random.random() < 0.3:  # another weighting: fat may go dark, and water bright
        levels = np.linspace(0, 1, 6) ** 1.5
        picture = np.interp(
            picture,
            levels,
            [0, *np.abs(levels[1:] + random.normal(0, 0.3, 5) * np.sqrt(levels[1:]))],
        )
    picture = np.clip(picture, 0, 1).astype(np.float32)
    return augment.rescanned(random, picture, strength=0.7)


def _not_spine(random: Generator, case: Traced) -> Example:
    view = augment.loosened(random, Box(0, 0, *case.picture.shape), -0.3, 0.05)
    picture = Window.over(view, SPINE_TRAINING_GRID).cut(case.picture) / np.float32(255)
    picture = augment.static(random, SPINE_TRAINING_GRID) if random.random() < 0.3 else picture
    nothing = np.zeros((len(inputs.SPINE_MAPS), *SPINE_TRAINING_GRID), np.float32)
    return Example(
        inputs.standardise_mr(augment.rescanned(random, picture))[None], nothing, [0.0, UNKNOWN]
    )


RECIPE = unet_recipe(
    (1, *SPINE_TRAINING_GRID),
    dict(zip(inputs.SPINE_MAPS, (1.0, 0.4, 0.15), strict=True)),
    inputs.SPINE_VERDICTS,
    _sampler,
    _own_sampler,
)
