"""One frame with its contours, in true proportion, showing the scan region and nothing else."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import contour, masks
from segmeter.algorithms.scan_region import ScanRegion
from segmeter.algorithms.window import Box, Window
from segmeter.render.figure import Mark

Colour = tuple[int, int, int]
Canvas = NDArray[Any]

PALETTE: tuple[Colour, ...] = (
    (255, 200, 60),
    (90, 180, 245),
    (70, 205, 160),
    (240, 130, 185),
    (245, 125, 70),
    (175, 150, 250),
)
WHITE: Colour = (235, 235, 235)
GREY: Colour = (150, 155, 165)
_SUBPIXEL_BITS = 4
_MOST_PARTS = 40


def write(
    canvas: Canvas, text: str, at: tuple[int, int], colour: Colour = WHITE, size: float = 0.5
) -> None:
    """Text with its baseline's left end at (x, y), on a shadow that keeps it legible."""
    for shade, (x, y) in (((0, 0, 0), (at[0] + 1, at[1] + 1)), (colour, at)):
        cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, shade, 1, cv2.LINE_AA)


def line(
    canvas: Canvas, points: NDArray[Any], colour: Colour, width: int = 1, *, closed: bool = False
) -> None:
    fixed = np.round((points[:, ::-1] - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, [fixed], closed, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)


class Overlay:
    """Draws frames of one scan, all at the same place, scale and brightness."""

    def __init__(
        self,
        frames: NDArray[Any],
        labels: NDArray[Any],
        aspect: float,
        region: ScanRegion,
        size: int,
    ) -> None:
        self._frames, self._labels = frames, labels
        traced = labels.max(axis=0) > 0
        # With no region to trust, only the contours' surroundings are sure not to be a banner.
        self._visible = region.mask.copy() if region.found else np.zeros_like(traced)
        if traced.any():
            self._visible |= traced
            if not region.found:
                self._visible[Box.around(traced).scaled(1.3).slices(traced.shape)] = True
        box = Box.around(self._visible) if self._visible.any() else region.box
        scale = size / max(box.height * aspect, box.width)
        shape = max(round(box.height * aspect * scale), 2), max(round(box.width * scale), 2)
        self._window = Window.over(box, shape)
        sample = frames[:: max(len(frames) // 4, 1), ::4, ::4][:, self._visible[::4, ::4]]
        levels: Any = np.percentile(sample, [0.1, 99.8]) if sample.size else (0, 1)
        self._black, self._white = levels

    def __len__(self) -> int:
        return len(self._frames)

    def picture(self, frame: int) -> Canvas:
        picture = self._frames[frame]
        hidden = np.full_like(picture, self._black)
        shown = self._window.cut(cv2.copyTo(picture, masks.as_bytes(self._visible), hidden))
        gain = 255 / max(self._white - self._black, 1e-12)
        grey = cv2.addWeighted(shown, gain, shown, 0, -gain * self._black, dtype=cv2.CV_8U)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)

    def draw(self, frame: int, marks: Sequence[Mark] = ()) -> Canvas:
        canvas, labels = self.picture(frame), self._labels[frame]
        for label in range(int(labels.max()), 0, -1):
            self.outline(canvas, labels == label, PALETTE[(label - 1) % len(PALETTE)])
        for mark in marks:
            self._mark(canvas, mark)
        return canvas

    def outline(self, canvas: Canvas, mask: masks.Mask, colour: Colour) -> None:
        for ring in contour.outlines(mask, most=_MOST_PARTS):
            line(canvas, self._window.to_grid(ring), colour, 2, closed=True)

    def _mark(self, canvas: Canvas, mark: Mark) -> None:
        points = self._window.to_grid(mark.points)
        if mark.style != "label":
            line(canvas, points, GREY if mark.style == "guide" else WHITE)
        if mark.style == "caliper":
            for row, col in points.astype(int).tolist():
                cv2.drawMarker(canvas, (col, row), WHITE, cv2.MARKER_CROSS, 6)
        if mark.text:
            row, col = points[points[:, 1].argmax()].astype(int).tolist()
            room = canvas.shape[1] - 9 * len(mark.text)
            write(canvas, mark.text, (max(min(col + 7, room), 0), max(row + 4, 12)), size=0.45)
