"""Examples for the echo network: whole sectors, close views, flips, and things that are not it."""

import cv2
import numpy as np
from numpy.random import Generator

from segmeter.algorithms.window import Box, Window
from segmeter.networks.inputs import LV_GRID, LV_MAPS, LV_VERDICTS, heart_box, standardise
from segmeter.training import augment, echo_views
from segmeter.training.echo_views import is_long_axis
from segmeter.training.examples import UNKNOWN, Example, Library, Sampler, Traced, pick
from segmeter.training.recipe import unet_recipe

OTHER_SETS = ("busi", "bus_uclm", "ddti", "mmotu", "hc18", "spider", "bodies")
_SQUEEZED = 224
_NO_MAPS = np.full((len(LV_MAPS), *LV_GRID), UNKNOWN, np.float32)


def _sampler(library: Library) -> Sampler:
    four, two = library["camus_4ch"], library["camus_2ch"]
    # The two-chamber set is stored squeezed. Were only it blurred so, blur would name the view.
    four_squeezed = [_squeezed(case) for case in four]
    others = [cases for name in OTHER_SETS if (cases := library[name])]
    short = library["short_axis"]

    def sample(random: Generator) -> Example:
        draw = random.random()
        if draw < 0.07:
            return _other(random, pick(random, others[random.integers(len(others))]))
        if draw < 0.11:
            return _other_cardiac(random, pick(random, four + two))
        if draw < 0.135:
            return _short_axis(random, pick(random, short))
        if draw < 0.16:
            donor = pick(random, short if random.random() < 0.4 else four)
            return _short_axis(random, echo_views.short_axis_phantom(random, donor))
        if draw < 0.20:
            return _long_axis(random, echo_views.oesophageal(random, pick(random, four)), UNKNOWN)
        if draw < 0.60:
            return _long_axis(random, pick(random, two), two_chamber=1.0)
        if draw < 0.83:
            return _long_axis(random, pick(random, four_squeezed), two_chamber=0.0)
        return _long_axis(random, pick(random, four), two_chamber=UNKNOWN)

    return sample


def _own_sampler(cases: list[Traced]) -> Sampler:
    """A user's upright long-axis or short-axis frames; a structure that they left out is unknown."""
    hearts = [case for case in cases if (case.mask == 1).any()]

    def sample(random: Generator) -> Example:
        case = pick(random, hearts)
        if random.random() < 0.12:  # so that it goes on doubting what is not such a view
            return _other_cardiac(random, case) if is_long_axis(case) else _noise(random)
        example = (
            _long_axis(random, case, UNKNOWN) if is_long_axis(case) else _short_axis(random, case)
        )
        traced = np.array([(case.mask == label).any() for label in (1, 2, 3)])
        return example._replace(maps=np.where(traced[:, None, None], example.maps, UNKNOWN))

    return sample


def _squeezed(case: Traced) -> Traced:
    size, (rows, cols) = (_SQUEEZED, _SQUEEZED), case.picture.shape
    return Traced(
        cv2.resize(case.picture, size, interpolation=cv2.INTER_AREA),
        cv2.resize(case.mask, size, interpolation=cv2.INTER_NEAREST_EXACT),
        case.aspect * rows / cols,
    )


def _heart(case: Traced) -> Box:
    """The box of ventricle and atrium, estimated from the cavity where the rest is not traced."""
    traced = Box.around((case.mask > 0) & (case.mask < 4))
    if (case.mask == 2).any() and ((case.mask == 3).any() or not is_long_axis(case)):
        return traced
    cavity = Box.around(case.mask == 1)
    if not is_long_axis(case):
        return cavity.scaled(1.7)
    return Box.centred(cavity.centre, 1.7 * cavity.height, 1.5 * cavity.width).moved(
        0.25 * cavity.height, 0
    )


def _window(random: Generator, case: Traced, *, whole: bool) -> Window:
    if whole:
        box = augment.loosened(random, Box(0, 0, *case.picture.shape), -0.12, 0.15)
        box = augment.jittered(random, box, shift=0.03, zoom=1.15, stretch=1.35)
    else:
        box = heart_box(_heart(case), case.aspect)
        box = augment.jittered(random, box, shift=0.07, zoom=1.17, stretch=1.17)
    return Window.over(box, LV_GRID).turned(random.normal(0, 8))


def _layers(random: Generator, case: Traced, window: Window, bend: float) -> list[augment.Picture]:
    layers = [window.cut(case.picture).astype(np.float32) / 255]
    layers += [window.cut((case.mask == label).astype(np.float32)) for label in (1, 2, 3)]
    return augment.bent(random, bend, 4, *layers) if bend else layers


def _long_axis(random: Generator, case: Traced, two_chamber: float) -> Example:
    whole = random.random() < 0.25
    mirrored = random.random() < (0.35 if whole else 0.04)
    inverted = random.random() < (0.2 if whole else 0.0)
    window = _window(random, case, whole=whole).flipped(rows=inverted, cols=mirrored)
    picture, *traced = _layers(random, case, window, bend=2.0 if random.random() < 0.3 else 0)
    if whole and not inverted and random.random() < 0.3:
        picture = picture * np.maximum(augment.sector(random, LV_GRID), traced[0] + traced[1])
    maps = _NO_MAPS if inverted else np.stack(traced)
    return Example(_shown(random, picture), maps, [1.0, 0.0, two_chamber, mirrored, inverted])


def _short_axis(random: Generator, case: Traced) -> Example:
    window = _window(random, case, whole=random.random() < 0.45).turned(random.normal(0, 15))
    picture, *traced = _layers(random, case, window.flipped(cols=random.random() < 0.5), bend=3.5)
    return Example(_shown(random, picture), np.stack(traced), [0.0, 1.0, UNKNOWN, UNKNOWN, UNKNOWN])


def _other(random: Generator, case: Traced) -> Example:
    box = Box(0, 0, *case.picture.shape).scaled(random.uniform(0.45, 1.1))
    window = Window.over(augment.jittered(random, box, shift=0.2, zoom=1.1, stretch=1.5), LV_GRID)
    if random.random() < 0.1:
        return _noise(random)
    return _neither(random, window.cut(case.picture).astype(np.float32) / 255, fan=0.5)


def _noise(random: Generator) -> Example:
    return _neither(random, augment.static(random, LV_GRID), fan=0.5)


def _other_cardiac(random: Generator, case: Traced) -> Example:
    """A heart on its side or cut across its base: the nearest that we have to a parasternal view."""
    heart = heart_box(Box.around(case.mask), case.aspect)
    turn = random.uniform(60, 120)
    if random.random() < 0.25:
        heart, turn = heart.moved(0.4 * heart.height, 0).scaled(0.6), random.uniform(0, 180)
    box = augment.jittered(random, heart, shift=0.1, zoom=1.25, stretch=1.2)
    window = Window.over(box, LV_GRID).turned(turn * random.choice([-1, 1]))
    return _neither(random, window.cut(case.picture).astype(np.float32) / 255, fan=0.7)


def _neither(random: Generator, picture: augment.Picture, fan: float) -> Example:
    if random.random() < fan:
        picture = picture * augment.sector(random, LV_GRID)
    flips = [axis for axis, share in ((0, 0.25), (1, 0.5)) if random.random() < share]
    picture = np.ascontiguousarray(np.flip(picture, tuple(flips)))
    return Example(_shown(random, picture), _NO_MAPS, [0.0, 0.0, UNKNOWN, UNKNOWN, UNKNOWN])


def _shown(random: Generator, picture: augment.Picture) -> augment.Picture:
    picture = augment.rescanned(random, picture, strength=random.choice([0.3, 1.2]))
    if random.random() < 0.06:
        picture = augment.coloured(random, picture)
    if random.random() < 0.2:
        picture = augment.annotated(random, picture)
    return standardise(picture)[None]


RECIPE = unet_recipe(
    (1, *LV_GRID),
    dict(zip(LV_MAPS, (1.0, 0.4, 0.4), strict=True)),
    LV_VERDICTS,
    _sampler,
    _own_sampler,
)
