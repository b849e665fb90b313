"""Six-point morphometry of one vertebral body. Up is row 0 and anterior is column 0."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from segmeter.algorithms import contour, masks
from segmeter.algorithms.contour import Points

_ALONG = np.linspace(0.0, 1.0, 41)
_ANTERIOR, _MIDDLE, _POSTERIOR = slice(3, 10), slice(18, 23), slice(31, 38)
_PLATE = slice(3, 38)


@dataclass(frozen=True)
class Body:
    """In the units of the pixel size given.

    `heights` is (3, 2, 2): anterior, middle and posterior, each from the upper plate to the lower.
    """

    heights: Points
    depth: float
    area: float

    @property
    def centre(self) -> Points:
        return self.heights.mean(axis=(0, 1))

    def plate_degrees(self, plate: int) -> float:
        """The slope of the upper (0) or lower (1) end plate; above 0 where it falls to the front."""
        rows, cols = self.heights[0, plate] - self.heights[2, plate]
        return math.degrees(math.atan2(rows, -cols))


def measure_body(mask: masks.Mask, pixel: tuple[float, float], column: Points | None = None) -> Body | None:
    """`column` is the spine's direction here, downward; None when the body has no shape to measure.

    Corners are rounded and often carry spurs, so the wall heights are read from lines fitted to
    the plates just inside the walls, carried out to the walls.
    """
    ring = contour.outline(mask) * pixel
    if len(ring) < 16:
        return None
    down = _first_axis(ring, np.array([1.0, 0.0]) if column is None else column)
    for _ in range(3):
        back = np.array([-down[1], down[0]])
        levels = ring @ down
        waist = contour.chords(ring, np.zeros(2), down, levels.min() + np.ptp(levels) * np.array([0.35, 0.5, 0.65])) @ back
        front, rear = waist[:, 0].mean(), waist[:, 1].mean()
        cuts = contour.chords(ring, np.zeros(2), back, front + _ALONG * (rear - front))[:, ::-1]
        if rear <= front or not contour.spans(cuts[_PLATE]).all():
            return None
        # The body's own axis is at right angles to the line midway between its plates.
        midline = np.polyfit(_ALONG[_PLATE], cuts[_PLATE].mean(axis=1), 1)[0]
        down = np.array([midline[1], -midline[0]]) / np.linalg.norm(midline)

    def at_wall(band: slice, wall: float) -> Points:
        slope, offset = np.polyfit(_ALONG[band], cuts[band].reshape(-1, 4), 1)
        return (slope * wall + offset).reshape(2, 2)

    heights = np.array([at_wall(_ANTERIOR, 0.0), cuts[_MIDDLE].mean(axis=0), at_wall(_POSTERIOR, 1.0)])
    return Body(heights, float(rear - front), np.count_nonzero(mask) * pixel[0] * pixel[1])


def _first_axis(ring: Points, column: Points) -> Points:
    """The side of the smallest enclosing rectangle that runs most nearly down the column."""
    angle = math.radians(cv2.minAreaRect(ring.astype(np.float32))[2])
    sides = np.array([(math.cos(angle + turn), math.sin(angle + turn)) for turn in np.arange(4) * math.pi / 2])
    return sides[(sides @ column).argmax()]


def loss_band(loss_percent: float) -> str:
    """Genant's bands of height loss."""
    if loss_percent < 20:
        return "under 20"
    return "20 to 25" if loss_percent < 25 else "25 to 40" if loss_percent <= 40 else "over 40"
