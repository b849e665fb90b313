"""Six-point morphometry of one vertebral body. Up is row 0 and anterior is column 0."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from segmeter.algorithms import contour, masks
from segmeter.algorithms.contour import Points

_ALONG = np.linspace(0.0, 1.0, 41)
_PLATE, _MIDDLE = slice(4, 37), slice(17, 24)
_INSET = 0.05
# Least-squares fits along a plate.
_SLOPE = np.linalg.pinv(np.vander(_ALONG[_PLATE], 2))[0]
_AT_WALLS = np.vander([_INSET, 1 - _INSET], 3) @ np.linalg.pinv(np.vander(_ALONG[_PLATE], 3))


@dataclass(frozen=True)
class Body:
    """In the units of the pixel size given.

    `heights` is (3, 2, 2): anterior, middle and posterior, each from the upper plate to the lower.
    """

    heights: Points
    depth: float
    area: float
    solidity: float

    @property
    def centre(self) -> Points:
        return self.heights.mean(axis=(0, 1))

    def plate_degrees(self, plate: int) -> float:
        """The slope of the upper (0) or lower (1) end plate; above 0 where it falls to the front."""
        rows, cols = self.heights[0, plate] - self.heights[2, plate]
        return math.degrees(math.atan2(rows, -cols))


def measure_body(
    mask: masks.Mask, pixel: tuple[float, float], column: Points | None = None
) -> Body | None:
    """`column` is the spine's direction here, downward; None when the body has no shape to measure.

    Corners are rounded and often carry spurs, so the wall heights are read from a parabola
    fitted to each plate, a twentieth of the depth inside the walls.
    """
    ring = contour.outline(mask) * pixel
    if len(ring) < 16:
        return None
    down = _first_axis(ring, np.array([1.0, 0.0]) if column is None else column)
    for _ in range(3):
        back = np.array([-down[1], down[0]])
        levels = ring @ down
        waist = (
            contour.chords(
                ring, np.zeros(2), down, levels.min() + np.ptp(levels) * np.array([0.35, 0.5, 0.65])
            )
            @ back
        )
        front, rear = waist[:, 0].mean(), waist[:, 1].mean()
        cuts = contour.chords(ring, np.zeros(2), back, front + _ALONG * (rear - front))[:, ::-1]
        if rear <= front or not contour.spans(cuts[_PLATE]).all():
            return None
        # The body's own axis is at right angles to the line midway between its plates.
        midline = _SLOPE @ cuts[_PLATE].mean(axis=1)
        down, before = np.array([midline[1], -midline[0]]) / math.hypot(*midline), down
        if math.dist(down, before) < 0.01:
            break

    walls = (_AT_WALLS @ cuts[_PLATE].reshape(-1, 4)).reshape(2, 2, 2)
    # Never beyond the corner itself.
    for wall, near in zip(walls, (cuts[:8], cuts[-8:]), strict=True):
        levels = near @ down
        wall += np.outer(np.clip(wall @ down, levels.min(), levels.max()) - wall @ down, down)
    heights = np.array([walls[0], cuts[_MIDDLE].mean(axis=0), walls[1]])
    area = np.count_nonzero(mask) * pixel[0] * pixel[1]
    return Body(heights, float(rear - front), area, contour.solidity(ring))


def _first_axis(ring: Points, column: Points) -> Points:
    """The side of the smallest enclosing rectangle that runs most nearly down the column."""
    angle = math.radians(cv2.minAreaRect(ring.astype(np.float32))[2])
    sides = np.array(
        [(math.cos(angle + turn), math.sin(angle + turn)) for turn in np.arange(4) * math.pi / 2]
    )
    return sides[(sides @ column).argmax()]


def loss_band(loss_percent: float) -> str:
    """Genant's bands of height loss."""
    if loss_percent < 20:
        return "under 20"
    return "20 to 25" if loss_percent < 25 else "25 to 40" if loss_percent <= 40 else "over 40"
