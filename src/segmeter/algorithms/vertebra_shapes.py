"""From clusters of grey to vertebral bodies: morphology, masked filtering and shape selection."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmeter.algorithms import grey, masks
from segmeter.algorithms.grey import Picture
from segmeter.algorithms.window import Slices

ROWS = 256
"""`candidate_bodies` expects a lumbar field of view resampled to this many rows."""
_NODE_COST = 0.09
_SACRAL_LEAN = 27


class Candidate(NamedTuple):
    where: Slices
    mask: masks.Mask
    score: float
    centre: tuple[float, float]
    height: float
    width: float
    tilt: float
    brightness: float


def close_gaps(mask: masks.Mask, dilations: int = 2, erosions: int = 2) -> masks.Mask:
    """The paper's morphology: dilate, then erode, with a 3 x 3 square."""
    grown = cv2.dilate(masks.as_bytes(mask), None, iterations=dilations)
    return cv2.erode(grown, None, iterations=erosions).view(np.bool_)


def masked_filter(image: ArrayLike, mask: masks.Mask, sigma: float = 1.0) -> Picture:
    """Smooth within a mask, drawing on no pixel outside it; 0 elsewhere."""
    picture = grey.as_picture(image)
    inside = grey.on_grid(mask, picture, "mask")
    return grey.blur(picture * inside, sigma) / np.maximum(grey.blur(inside, sigma), 1e-6) * inside


def select_by_aspect(
    mask: masks.Mask, least: float = 1.5, most: float = 2.0, least_area: int = 100
) -> list[masks.Mask]:
    """The parts whose upright box is that much wider than tall: the paper's rule and values."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(masks.as_bytes(mask))
    aspect = statistics[:, cv2.CC_STAT_WIDTH] / np.maximum(statistics[:, cv2.CC_STAT_HEIGHT], 1)
    kept = (least <= aspect) & (aspect <= most) & (statistics[:, cv2.CC_STAT_AREA] >= least_area)
    return [labels == label for label in np.flatnonzero(kept) if label]


def candidate_bodies(
    image: ArrayLike, classes: Iterable[masks.Mask], radius: int = 2
) -> list[Candidate]:
    """Box-shaped, smooth pieces of any of the masks, each scored from 0 to about 1.

    Notes
    -----
    The paper closes first, which welds each body to its neighbours. Here edges are deleted and the
    mask eroded, and each piece is grown back alone.
    """
    picture = grey.as_picture(image)
    gradient = grey.gradient_size(grey.blur(picture, 0.7))
    calm, ridge = gradient < 1.6 * grey.blur(gradient, 8) + 0.5, cv2.dilate(gradient, masks.disc(1))
    found, seen = [], set()
    for chosen in classes:
        solid = _without_specks(chosen & calm)
        rims, _ = cv2.findContours(
            masks.as_bytes(masks.erode(solid, radius)), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
        )
        for rim in rims:
            if not 35 <= (area := -cv2.contourArea(rim, oriented=True)) <= 1400:
                continue
            box = cv2.boundingRect(rim)
            if box[2] < 52 and box[3] < 44 and (area, box) not in seen:
                seen.add((area, box))
                if candidate := _scored(rim, radius + 1, picture, gradient, ridge):
                    found.append(candidate)
    return sorted(found, key=lambda candidate: -candidate.score)[:400]


def best_chain(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The column of candidates that is most like a spine, from the top down.

    A link may skip a body that was not seen. Nothing is put in its place.
    """
    if not candidates:
        return []
    ordered = sorted(candidates, key=lambda candidate: candidate.centre[0])
    score, row, col, height, width, tilt, brightness = np.array(
        [(c.score, *c.centre, c.height, c.width, c.tilt, c.brightness) for c in ordered], np.float32
    ).T
    down, across = row[:, None] - row, col[:, None] - col
    lean = np.degrees(np.arctan2(across, down))
    pitch = np.hypot(down, across) / ((height[:, None] + height) / 2)
    cost = 0.04 * (
        (np.log(width[:, None] / width) / 0.2) ** 2
        + (np.log((brightness[:, None] + 20) / (brightness + 20)) / 0.25) ** 2
        + ((lean + (tilt[:, None] + tilt) / 2) / 15) ** 2
    )
    cost += np.where(pitch < 1.75, 0.04 * ((pitch - 1.25) / 0.25) ** 2, 0.15)
    cost[(np.abs(lean) > 50) | (pitch <= 1) | (pitch >= 3.2)] = np.inf
    worth, above = score - _NODE_COST, np.full(len(ordered), -1)
    for index in range(1, len(ordered)):
        reached = worth[:index] - cost[index, :index]
        if reached.max() > 0:
            above[index] = reached.argmax()
            worth[index] += reached.max()
    chain = [int(worth.argmax())]
    while above[chain[-1]] >= 0:
        chain.append(int(above[chain[-1]]))
    # Below the lumbar spine the column turns back; the less box-like a piece, the less it may.
    while len(chain) > 3 and abs(lean[chain[0], chain[1]]) > _SACRAL_LEAN * min(
        2 * score[chain[0]], 1
    ):
        del chain[0]
    return [ordered[index] for index in reversed(chain)] if len(chain) > 1 else []


def _without_specks(mask: masks.Mask) -> masks.Mask:
    filled = masks.as_bytes(mask).copy()
    rims, nesting = cv2.findContours(filled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    inner = np.flatnonzero(nesting[0, :, 3] >= 0).tolist() if rims else []
    holes = [rims[index] for index in inner if cv2.contourArea(rims[index]) < 40]
    return cv2.fillPoly(filled, holes, 1).view(np.bool_) if holes else mask


def _scored(
    rim: NDArray[Any], growth: int, picture: Picture, gradient: Picture, ridge: Picture
) -> Candidate | None:
    left, top, width, height = cv2.boundingRect(rim)
    rows, cols = picture.shape
    if left <= growth or left + width + growth >= cols or top + height + growth >= rows:
        return None
    where = np.s_[
        max(top - growth, 0) : top + height + growth, left - growth : left + width + growth
    ]
    core = np.zeros(picture[where].shape, np.uint8)
    cv2.drawContours(core, [rim], 0, 1, cv2.FILLED, offset=(-where[1].start, -where[0].start))
    mask = cv2.dilate(core, masks.disc(growth))
    outline = masks.trace_outlines(mask.view(np.bool_))[0]
    (col, row), (first, second), degrees = cv2.minAreaRect(np.ascontiguousarray(outline[:, ::-1]))
    turns = round(degrees / 90)
    wide, tall = (first + 1, second + 1) if turns % 2 == 0 else (second + 1, first + 1)
    area = cv2.countNonZero(mask)
    if area < 140 or not 0.8 <= wide / tall <= 2.2:
        return None
    edge = float(np.sort(ridge[where][outline[:, 0], outline[:, 1]])[len(outline) // 4])
    roughness = cv2.mean(gradient[where], core)[0]
    centre = (row + where[0].start, col + where[1].start)
    score = (
        min(max((area / (wide * tall) - 0.62) / 0.2, 0), 1.3)
        * math.exp(-(math.log(wide / tall / 1.25) ** 2) / (2 * 0.3**2))
        * edge
        / (edge + 2 * (roughness + 0.5))
        * math.exp(-((centre[1] / cols - 0.5) ** 2) / (2 * 0.25**2))
    )
    brightness = cv2.mean(picture[where], mask)[0]
    return (
        Candidate(
            where, mask.view(np.bool_), score, centre, tall, wide, degrees - 90 * turns, brightness
        )
        if score > 0.01
        else None
    )
