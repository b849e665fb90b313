"""The traced sets, and the ways that the benchmarks prompt and spoil them."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import segmeter
from segmeter.algorithms import masks
from segmeter.algorithms.window import Box
from segmeter.io.dataset import read_index
from segmeter.io.table import read_table
from segmeter.jobs.prompts import corners_of
from segmeter.training import augment

SHARED = Path(os.environ.get("SEGMETER_SHARED", Path(__file__).parents[2] / "shared"))
DATA, FILES = SHARED / "data", SHARED / "files"
BREAST_SETS = ("busi", "breast_tcia", "bus_uclm")
LESION_SETS = (*BREAST_SETS, "ddti", "mmotu")


@dataclass
class Case:
    name: str
    picture: np.ndarray
    mask: np.ndarray
    spacing: Any
    row: Any
    click: Any = None
    box: Any = None

    @property
    def scan(self):
        return segmeter.Scan(self.picture, self.spacing)

    @property
    def exact_box(self):
        return corners_of(Box.around(self.mask))


@functools.cache
def cases(name, split="val", every=1):
    loaded = []
    for case in read_index(DATA / name / "index.csv", split)[::every]:
        picture = cv2.imread(str(case.image), cv2.IMREAD_GRAYSCALE)
        mask = cv2.imread(str(case.mask), cv2.IMREAD_GRAYSCALE) if case.mask else None
        loaded.append(Case(f"{name}/{case.id}", picture, mask, case.spacing, case.row))
    return loaded


@functools.cache
def prompted(name, split="val", every=1):
    """Each lesion with its click and loose box; `train` has no prompts, so they are imitated."""
    rows = read_table(DATA / "prompts.csv", ["set", "id"])
    given = {f"{row.text('set')}/{row.text('id')}": row for row in rows}
    random, found = np.random.default_rng(0), []
    for case in cases(name, split, every):
        if case.name in given:
            click = given[case.name].numbers("click_x", "click_y")
            box = given[case.name].numbers("box_x0", "box_y0", "box_x1", "box_y1")
            part = masks.part_overlapping(
                case.mask == 1, masks.spot(case.mask.shape, click[::-1], 0)
            )
        elif split == "train" and case.mask.any():
            part = masks.one_piece(case.mask == 1)
            depth = masks.depth(part)
            click = tuple(random.choice(np.argwhere(depth >= depth.max() / 2))[::-1].tolist())
            box = corners_of(augment.loosened(random, Box.around(part), -0.05, 0.2))
        else:
            continue
        found.append(Case(case.name, case.picture, part, case.spacing, case.row, click, box))
    return found


def lesions(sets=LESION_SETS, split="val", every=1):
    return [case for name in sets for case in prompted(name, split, every)]


def sequences(name):
    """Each clip of a set as one case of stacked frames."""
    grouped = {}
    for case in cases(name):
        grouped.setdefault(case.row.text("sequence"), []).append(case)
    return [
        Case(
            key,
            np.stack([c.picture for c in clip]),
            np.stack([c.mask for c in clip]),
            clip[0].spacing,
            clip[0].row,
        )
        for key, clip in grouped.items()
    ]


def ellipse_in(box, shape):
    x0, y0, x1, y1 = box
    rows, cols = np.indices(shape)
    return (
        np.hypot((rows - (y0 + y1) / 2) / (y1 - y0 + 1), (cols - (x0 + x1) / 2) / (x1 - x0 + 1))
        < 0.5
    )


def on_screen(picture, mask=None):
    """A picture on an 800 x 600 scanner screen, with a banner, settings, a ruler and an ECG."""
    scale = min(470 / picture.shape[0], 600 / picture.shape[1])
    size = round(picture.shape[1] * scale), round(picture.shape[0] * scale)
    place = np.s_[60 : 60 + size[1], 110 : 110 + size[0]]
    screen, placed = np.zeros((2, 600, 800), np.uint8)
    screen[place] = cv2.resize(
        picture, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    )
    if mask is not None:
        placed[place] = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
    screen[:44] = 70
    cv2.putText(
        screen, "PATIENT 0000000   01/01/2000   Adult Echo   MI 1.2  TIS 0.6", (10, 28), 0, 0.6, 255
    )
    for line, text in enumerate(["S5-1", "50Hz", "15cm", "2D", "Gn 60", "C 50", "HGen"]):
        cv2.putText(screen, text, (8, 80 + 20 * line), 0, 0.5, 230)
    screen[70:260, 770:785] = np.linspace(255, 0, 190)[:, None]
    screen[70:520:30, 745:752] = 255
    x = np.arange(60, 740)
    cv2.polylines(
        screen, [np.column_stack([x, 575 - 35 * (x % 170 < 4)]).astype(np.int32)], False, 200
    )
    return screen, placed


def darkened(picture):
    return (255 * 0.6 * (picture / 255) ** 1.8).astype(np.uint8)


def degraded(picture, random):
    """Blurred, grainy, flat or shadowed, to a random degree."""
    values = cv2.GaussianBlur(
        picture.astype(np.float32), (0, 0), random.uniform(0.2, 1.6) * max(picture.shape) / 100
    )
    values *= np.exp(random.uniform(0, 0.9) * augment.smooth_noise(random, picture.shape, 5))
    values *= 1 + random.uniform(0, 0.5) * augment.smooth_noise(random, picture.shape, 90)
    return np.clip(values, 0, 255).astype(np.uint8)


def obscured(picture, random):
    """Spoiled in ways that no training does: under a ghost of itself, a rib's shadow and JPEG blocks."""
    rows, cols = picture.shape
    ghost = np.roll(picture, (random.uniform(0.1, 0.3, 2) * (rows, cols)).astype(int), (0, 1))
    values = picture + random.uniform(0, 0.75) * (
        ghost * (picture > 2) - picture.astype(np.float32)
    )
    away = (np.linspace(0, 1, cols) - random.uniform(0.25, 0.75)) / random.uniform(0.02, 0.18)
    below = np.clip((np.linspace(0, 1, rows) - random.uniform(0.05, 0.3)) / 0.1, 0, 1)
    values *= 1 - 0.92 * np.outer(below, np.exp(-(away**4)))
    scale = random.uniform(70, 220) / max(rows, cols)
    small = cv2.resize(values, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(5, 40))]
    packed = cv2.imencode(".jpg", small.astype(np.uint8), quality)[1]
    return cv2.resize(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE), (cols, rows))
