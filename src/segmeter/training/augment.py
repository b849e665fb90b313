"""Make a picture look as if another scanner, another setting or another operator had made it."""

import string
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from segmeter.algorithms.window import Box

Picture = NDArray[Any]


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def smooth_noise(random: Generator, shape: tuple[int, ...], cells: int) -> Picture:
    """A random field of about unit deviation that changes `cells` times across the picture."""
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def jittered(random: Generator, box: Box, *, shift: float, zoom: float, stretch: float) -> Box:
    """A box moved by up to `shift` of its sides, and scaled by up to those factors."""
    scale, squeeze = log_uniform(random, 1 / zoom, zoom), log_uniform(random, 1 / stretch, stretch)
    rows, cols = random.uniform(-shift, shift, 2) * (box.height, box.width)
    return Box.centred(
        box.moved(rows, cols).centre, box.height * scale, box.width * scale * squeeze
    )


def loosened(random: Generator, box: Box, least: float, most: float) -> Box:
    """A box with each side pushed out by its own share of the box."""
    top, left, bottom, right = random.uniform(least, most, 4) * np.tile([box.height, box.width], 2)
    return Box(box.top - top, box.left - left, box.bottom + bottom, box.right + right)


def bent(random: Generator, strength: float, cells: int, *layers: Picture) -> list[Picture]:
    """The same smooth deformation, `strength` pixels or so, of each float layer."""
    shape = layers[0].shape
    rows, cols = np.asarray(np.indices(shape), np.float32)
    rows += strength * smooth_noise(random, shape, cells)
    cols += strength * smooth_noise(random, shape, cells)
    return [
        cv2.remap(layer, cols, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for layer in layers
    ]


def rescanned(random: Generator, picture: Picture, strength: float = 1.0) -> Picture:
    """Other sharpness, speckle, gain and grey map. Takes and gives grey levels of 0 to 1."""
    shape = picture.shape

    def sometimes(share: float) -> bool:
        return random.random() < share * strength

    if sometimes(0.08):
        picture = _ruined(random, picture)
    elif sometimes(0.3):
        picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.4, 1.3))
    elif sometimes(0.4):
        blurred = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.7, 2))
        picture = picture + random.uniform(0.3, 1.3) * (picture - blurred)
    if sometimes(0.3):
        grain = cv2.blur(random.standard_normal(shape, np.float32), (random.integers(1, 4), 1))
        picture = picture * (1 + random.uniform(0.03, 0.2) * grain)
    if sometimes(0.5):
        picture = picture * np.exp(random.uniform(0.05, 0.3) * smooth_noise(random, shape, 4))
    if sometimes(0.35):  # low gain and a narrow dynamic range blacken blood and faint walls
        picture = picture - random.uniform(0.1, 0.9) * picture.mean()
    picture = np.clip(picture * log_uniform(random, 0.8, 1.3), 0, 1)
    if sometimes(0.8):
        picture = picture ** log_uniform(random, 0.6, 2.0)
    if sometimes(0.2):
        noise = random.uniform(0.02, 0.2) * picture.std()
        picture = picture + noise * random.standard_normal(shape, np.float32)
    return np.clip(picture, 0, 1).astype(np.float32)


def _ruined(random: Generator, picture: Picture) -> Picture:
    """A scan too poor to trace well, from which a network learns when to doubt its contour."""
    if random.random() < 0.7:
        picture = cv2.GaussianBlur(picture, (0, 0), log_uniform(random, 0.8, 3.5))
    if random.random() < 0.5:
        shade = smooth_noise(random, picture.shape, int(random.integers(3, 7)))
        picture = picture * np.exp(random.uniform(0.2, 0.8) * shade)
    if random.random() < 0.7:
        grain = smooth_noise(random, picture.shape, int(log_uniform(random, 24, 160)))
        level = picture if random.random() < 0.6 else picture.mean()
        picture = picture + random.uniform(0.1, 0.55) * level * grain
    return picture


def annotated(random: Generator, picture: Picture, calipers: Box | None = None) -> Picture:
    """Burn in text, a trace and calipers, anywhere, so that they say nothing about the target."""
    rows, cols = picture.shape
    ink = np.zeros((2 * rows, 2 * cols), np.uint8)

    def anywhere() -> tuple[int, int]:
        return int(random.integers(2 * cols)), int(random.integers(2 * rows))

    for _ in range(random.integers(4)):
        text = "".join(random.choice(list(string.ascii_uppercase + string.digits + " ."), 8))
        cv2.putText(
            ink, text[: random.integers(2, 9)], anywhere(), 0, random.uniform(0.3, 0.6), (255,)
        )
    if random.random() < 0.25:
        x = np.arange(0, 2 * cols, 4)
        y = 2 * rows * random.uniform(0.7, 1) - 20 * random.random(len(x)) ** 12
        cv2.polylines(ink, [np.column_stack([x, y]).astype(np.int32)], False, (255,))
    if calipers is None and random.random() < 0.6:
        x0, y0 = anywhere()
        calipers = Box.centred((y0 / 2, x0 / 2), *random.uniform(0.1, 0.5, 2) * (rows, cols))
    if calipers is not None:
        row, col = calipers.centre
        across = ((calipers.left, row), (calipers.right, row))
        down = ((col, calipers.top), (col, calipers.bottom))
        marker, size = int(random.integers(2)), int(random.integers(5, 13))
        for pair in (across, down)[: random.integers(1, 3)]:
            ends = 2 * np.array(pair) + random.normal(0, 3, (2, 2))
            for x1, y1 in ends.astype(int).tolist():
                cv2.drawMarker(ink, (x1, y1), (255,), marker, size)
            if random.random() < 0.5:
                for x1, y1 in np.linspace(ends[0], ends[1], 18).astype(int).tolist():
                    cv2.circle(ink, (x1, y1), 0, (255,))
    cover = cv2.resize(ink, (cols, rows), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    return np.asarray(picture + cover * (random.uniform(0.6, 1) - picture), np.float32)


def coloured(random: Generator, picture: Picture) -> Picture:
    """Colour Doppler as it reads in grey: flat blots over the darker pixels of a box."""
    shape = picture.shape
    area = jittered(random, Box(0, 0, *shape).scaled(0.45), shift=0.5, zoom=1.4, stretch=1.4)
    inside = np.zeros(shape, bool)
    inside[area.slices(shape)] = True
    blots = inside & (smooth_noise(random, shape, 10) > 0.2) & (picture < picture.mean() * 1.5)
    flow = random.uniform(0.1, 0.5) * (1 + 0.3 * smooth_noise(random, shape, 24))
    return np.where(blots, flow, picture).astype(np.float32)


def sector(random: Generator, shape: tuple[int, ...]) -> Picture:
    """1 inside a phased-array fan that opens downward and fills the picture's height."""
    rows, cols = np.indices(shape, np.float32)
    down, across = rows / shape[0] + random.uniform(0, 0.06), cols / shape[1] - 0.5
    opening = np.abs(across) < down * random.uniform(0.5, 0.9)
    return np.asarray(opening & (np.hypot(down, across * 1.2) < random.uniform(0.95, 1.1)))


def static(random: Generator, shape: tuple[int, ...]) -> Picture:
    """Noise, from fine grain to broad blots."""
    cells = int(log_uniform(random, 3, 160))
    return np.clip(0.4 + 0.2 * smooth_noise(random, shape, cells), 0, 1)
