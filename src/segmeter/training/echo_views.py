"""Echo views that we have few or no tracings of, made from the pictures that we do have."""

import cv2
import numpy as np
from numpy.random import Generator

from segmeter.algorithms.window import Box, Window
from segmeter.training import augment
from segmeter.training.examples import Traced

_SIDE = 224


def oesophageal(random: Generator, apical: Traced) -> Traced:
    """An apical frame re-projected into a sector whose probe lies behind the atrium.

    The apex stays at the top, as the network sees every long-axis view; on a scanner's screen the
    picture is this one upside down.
    """
    heart = Box.around(apical.mask)
    atrium = Box.around(apical.mask == 3) if (apical.mask == 3).any() else heart
    probe_row = heart.bottom - random.uniform(-0.1, 0.3) * atrium.height
    reach = (probe_row - heart.top) * random.uniform(1.08, 1.35)
    half_angle = np.radians(random.uniform(38, 47))
    half_width = reach * np.sin(half_angle) * apical.aspect
    probe_col = atrium.centre[1] - random.uniform(0, 0.5) * atrium.width
    view = Box(probe_row - reach, probe_col - half_width, probe_row, probe_col + half_width)
    window = Window.over(view, (_SIDE, _SIDE))
    picture = window.cut(apical.picture).astype(np.float32)

    # The apical sector is narrow just where this one is wide: fill the gap with other tissue.
    seen = cv2.blur((cv2.dilate(picture, np.ones((3, 3))) > 3).astype(np.float32), (15, 15)) ** 4
    tissue = Window.over(heart.moved(0.15 * heart.height, 0).scaled(0.7), window.shape).turned(90)
    picture = seen * picture + (1 - seen) * random.uniform(0.3, 0.8) * tissue.cut(apical.picture)

    rows, cols = np.indices(picture.shape, np.float32) / _SIDE
    up, across = 1 - rows, (2 * cols - 1) * np.sin(half_angle)
    distance = np.hypot(up, across)
    smeared = cv2.GaussianBlur(picture, (0, 0), sigmaX=2.0, sigmaY=0.5)
    picture = picture + np.minimum(distance, 1) * (smeared - picture)  # beams widen with depth
    picture *= np.exp(-random.uniform(0, 0.7) * distance)
    inside = (distance < 1) & (np.abs(np.arctan2(across, up)) < half_angle)
    mask = window.cut(apical.mask, nearest=True) * inside
    aspect = apical.aspect * view.height / view.width
    return Traced((picture * inside).astype(np.uint8), mask, aspect)


def short_axis_phantom(random: Generator, donor: Traced) -> Traced:
    """A ring of muscle with papillary muscles and a right ventricle, in a real picture's speckle."""
    shape = (_SIDE, _SIDE)
    patch = Box(0, 0, *donor.picture.shape).scaled(random.uniform(0.45, 0.8))
    tissue = Window.over(patch, shape).cut(donor.picture).astype(np.float32) + 4
    speckle = (tissue / cv2.GaussianBlur(tissue, (0, 0), 4)) ** random.uniform(1, 2.5)

    rows, cols = np.indices(shape, np.float32)
    radius = random.uniform(0.08, 0.22) * _SIDE
    down = (rows - random.uniform(0.42, 0.62) * _SIDE) / radius * random.uniform(0.9, 1.15)
    across = (cols - random.uniform(0.4, 0.62) * _SIDE) / radius
    down, across = (axis + 0.06 * augment.smooth_noise(random, shape, 7) for axis in (down, across))
    distance, outer = np.hypot(down, across), 1 + random.uniform(0.09, 0.13) * _SIDE / radius * 0.8
    facing = np.abs(down) / (distance + 1e-3)  # walls along the beam drop out

    muscle, blood = random.uniform(0.2, 0.5), random.uniform(0.01, 0.14)
    echo = cv2.GaussianBlur(tissue, (0, 0), 2) / tissue.mean() * random.uniform(0.15, 0.45)
    echo[
        np.hypot(down + 0.45 * outer, across + 0.6 * outer) < random.uniform(0.5, 0.95) * outer
    ] = blood
    pericardium = np.exp(-(((distance - outer - 0.1) / 0.2) ** 2)) * np.clip(down / outer, 0, 1)
    echo += random.uniform(0.2, 0.9) * pericardium
    echo = np.where(distance < outer, muscle * (1 - random.uniform(0.1, 0.7) * (1 - facing)), echo)
    echo[distance < 1] = blood
    for angle in random.normal((0.3, 1.9), 0.3)[: random.integers(3)]:
        papillary = np.hypot(down - 0.85 * np.sin(angle), across - 0.85 * np.cos(angle))
        echo[papillary < random.uniform(0.15, 0.33)] = muscle
    picture = cv2.GaussianBlur(echo, (0, 0), sigmaX=3, sigmaY=1.5) * speckle
    if random.random() < 0.5:
        picture *= np.maximum(augment.sector(random, shape), distance < 1.1)
    mask = (2 * (distance < outer) - (distance < 1)).astype(np.uint8)
    return Traced((255 * np.clip(picture, 0, 1)).astype(np.uint8), mask, 1.0)


def is_long_axis(case: Traced) -> bool:
    """Whether a traced ventricle has an atrium, or is too tall to be a short-axis section."""
    cavity = Box.around(case.mask == 1)
    return bool((case.mask == 3).any() or cavity.height * case.aspect > 1.25 * cavity.width)
