"""The method of discs on one traced frame."""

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

    @property
    def length(self) -> float:
        return float(contour.spans(self.axis))

    @property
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
    mask = labels == label
    if not mask.any():
        return None
    box = Box.around(mask)
    points = contour.outline(mask, smoothing=max(2.0, box.size / 60))
    if len(points) < _LEAST_POINTS or min(box.height, box.width) < 3:
        return None
    on_ring = _on_mitral_ring(labels, points, box, label)
    scaled = points * pixel
    wall = _wall_by_shape(scaled) if on_ring is None else _wall_beyond(scaled, on_ring)
    base = (wall[0] + wall[-1]) / 2
    reach, ring = np.linalg.norm(wall - base, axis=1), wall[-1] - wall[0]
    # In a chamber wider than long, the farthest points are beside the hinges.
    ahead = np.abs((wall - base) @ ring) < 0.7 * reach * np.linalg.norm(ring)
    reach = reach * ahead if ahead.any() else reach
    # On a round apex the single farthest point wanders; the middle of the far cap does not.
    cap = np.maximum(reach - 0.985 * reach.max(), 0) * (
        np.abs(np.arange(len(wall)) - reach.argmax()) < len(wall) / 8
    )
    direction = cap @ (wall - base)
    direction /= np.linalg.norm(direction)
    length = float(((wall - base) @ direction).max())
    centres = (np.arange(DISCS) + 0.5) * length / DISCS
    axis = np.array([base, base + length * direction])
    return Chamber(wall, axis, contour.chords(wall, base, direction, centres))


def _on_mitral_ring(
    labels: NDArray[Any], points: Points, box: Box, label: int
) -> masks.Mask | None:
    """Which outline points face the other chamber, or at least no muscle; None with no such clue."""
    radius = max(2, round(box.size / 40))
    rows, cols = Box.centred(box.centre, box.height + 4 * radius, box.width + 4 * radius).slices(
        labels.shape
    )
    near = labels[rows, cols]
    at = tuple(
        np.clip(points - (rows.start, cols.start), 0, np.subtract(near.shape, 1)).astype(int).T
    )

    def share(value: int) -> NDArray[Any]:
        window = (2 * radius + 1, 2 * radius + 1)
        return cv2.boxFilter(masks.as_bytes(near == value), cv2.CV_32F, window, normalize=False)[at]

    muscle = share(MYOCARDIUM)
    clues = [share(ATRIUM if label == CAVITY else CAVITY) > muscle]
    if label == CAVITY:
        clues.append(muscle == 0)
    return next((clue for clue in clues if 0.08 < clue.mean() < 0.45), None)


def _wall_beyond(points: Points, on_ring: masks.Mask) -> Points:
    """The longest stretch of the outline off the ring, with a hinge at each end."""
    marks = np.flatnonzero(on_ring)
    gaps = np.diff(marks, append=marks[0] + len(points))
    return np.roll(points, -marks[gaps.argmax()], axis=0)[: gaps.max() + 1]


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
