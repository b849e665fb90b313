"""The method of discs on one traced frame."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import contour, masks
from segmeter.algorithms.contour import Points
from segmeter.algorithms.window import Box

CAVITY, MYOCARDIUM, ATRIUM = 1, 2, 3
DISCS = 20
_LEAST_POINTS = 16


@dataclass(frozen=True)
class Chamber:
    """A chamber closed across the mitral ring, in the units of the pixel size it was given.

    `wall` runs from hinge to hinge, `axis` from the ring's middle to the apex, and `discs` holds
    the two ends of each disc.
    """

    wall: Points
    axis: Points
    discs: Points

    @functools.cached_property
    def length(self) -> float:
        return float(contour.spans(self.axis))

    @functools.cached_property
    def diameters(self) -> NDArray[np.float64]:
        return contour.spans(self.discs)

    @property
    def volume(self) -> float:
        return disc_volume(self.length, self.diameters, self.diameters)


def disc_volume(length: float, first: NDArray[Any], second: NDArray[Any]) -> float:
    return float(math.pi / 4 * length / DISCS * (first @ second))


def chamber(
    labels: NDArray[Any], pixel: tuple[float, float], label: int = CAVITY
) -> Chamber | None:
    """The ventricle or the atrium of a (rows, cols) frame; None when too small to have a shape."""
    box = Box.around(labels == label)
    if min(box.height, box.width) < 3:
        return None
    radius = max(2, round(box.size / 40))
    around = Box.centred(box.centre, box.height + 4 * radius, box.width + 4 * radius)
    rows, cols = around.slices(labels.shape)
    near = labels[rows, cols]
    points = contour.outline(near == label, smoothing=max(2.0, box.size / 60))
    if len(points) < _LEAST_POINTS:
        return None
    on_ring = _on_mitral_ring(near, points, radius, label)
    points += (rows.start, cols.start)
    scaled = points * pixel
    wall = _wall_by_shape(scaled) if on_ring is None else _wall_beyond(scaled, on_ring)
    base = (wall[0] + wall[-1]) / 2
    offsets, ring = wall - base, wall[-1] - wall[0]
    reach = np.hypot(*offsets.T)
    # In a chamber wider than long, the farthest points are beside the hinges.
    ahead = np.abs(offsets @ ring) < 0.7 * math.hypot(*ring) * reach
    reach = reach * ahead if ahead.any() else reach
    # On a round apex the single farthest point wanders; the middle of the far cap does not.
    apex, span = int(reach.argmax()), len(wall) // 8
    cap = slice(max(apex - span, 0), apex + span + 1)
    direction = np.maximum(reach[cap] - 0.985 * reach[apex], 0) @ offsets[cap]
    direction /= math.hypot(*direction)
    length = float((offsets @ direction).max())
    centres = (np.arange(DISCS) + 0.5) * length / DISCS
    axis = np.array([base, base + length * direction])
    return Chamber(wall, axis, contour.chords(wall, base, direction, centres))


def _on_mitral_ring(
    labels: NDArray[Any], points: Points, radius: int, label: int
) -> masks.Mask | None:
    """Which outline points face the other chamber, or at least no muscle; None with no such clue."""
    pixels = points.astype(int)
    top, left = np.maximum(pixels - radius, 0).T
    bottom, right = np.minimum(pixels + radius + 1, labels.shape).T

    def count(value: int) -> NDArray[Any]:
        sums = cv2.integral(masks.as_bytes(labels == value))
        return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]

    muscle = count(MYOCARDIUM)
    clues = [count(ATRIUM if label == CAVITY else CAVITY) > muscle]
    if label == CAVITY:
        clues.append(muscle == 0)
    return next((c for c in clues if 0.08 < np.count_nonzero(c) / len(c) < 0.45), None)


def _wall_beyond(points: Points, on_ring: masks.Mask) -> Points:
    """The longest stretch of the outline off the ring, with a hinge at each end."""
    marks = np.flatnonzero(on_ring)
    gaps = np.concatenate([marks[1:], marks[:1] + len(points)]) - marks
    first = marks[gaps.argmax()]
    return points.take(np.arange(first, first + gaps.max() + 1), axis=0, mode="wrap")


def _wall_by_shape(points: Points) -> Points:
    """With a cavity alone, the ring is the short, straight stretch between two sharp corners."""
    count = min(len(points), 240)
    travelled = np.cumsum(np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1))
    chosen = np.searchsorted(travelled, np.arange(count) / count * travelled[-1])
    ring, reach = points[chosen] @ [1, 1j], max(count // 24, 1)
    incoming, outgoing = ring - np.roll(ring, reach), np.roll(ring, -reach) - ring
    turn = np.angle(outgoing * incoming.conj())
    turn *= np.sign(turn.sum())
    first, span = np.arange(count)[:, None], np.arange(max(count // 12, 1), int(0.36 * count))
    last = (first + span) % count
    chord = np.abs(ring[last] - ring[first]) + 1e-9
    bowed = span / count * travelled[-1] / chord - 1
    # A side wall is straight too, but the cavity's middle is nearer to it than to the ring.
    depth = np.abs((ring[last] + ring[first]) / 2 - ring.mean()) / np.abs(ring - ring.mean()).max()
    best = np.unravel_index((turn[first] + turn[last] - 6 * bowed + 3 * depth).argmax(), last.shape)
    start, end = chosen[best[0]], chosen[last[best]]
    return _wall_beyond(
        points, (np.arange(len(points)) - start) % len(points) <= (end - start) % len(points)
    )
