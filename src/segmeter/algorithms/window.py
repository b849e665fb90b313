"""A small grid laid over part of a picture: how every method crops, resamples and maps back."""

import functools
import math
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.grey import halved

Slices = tuple[slice, slice]


@dataclass(frozen=True)
class Box:
    """A rectangle by its edges. Pixel (0, 0) covers 0..1 on both axes."""

    top: float
    left: float
    bottom: float
    right: float

    @classmethod
    def around(cls, mask: NDArray[Any]) -> Self:
        """The tightest box around a mask that is not empty."""
        left, top, width, height = cv2.boundingRect(masks.as_bytes(mask))
        return cls(top, left, top + height, left + width)

    @classmethod
    def centred(cls, centre: tuple[float, float], height: float, width: float) -> Self:
        row, col = centre
        return cls(row - height / 2, col - width / 2, row + height / 2, col + width / 2)

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def size(self) -> float:
        return math.sqrt(self.height * self.width)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.top + self.bottom) / 2, (self.left + self.right) / 2

    def holds(self, point: tuple[float, float]) -> bool:
        return self.top <= point[0] <= self.bottom and self.left <= point[1] <= self.right

    def scaled(self, factor: float) -> Self:
        return self.centred(self.centre, self.height * factor, self.width * factor)

    def moved(self, rows: float, cols: float) -> Self:
        return type(self)(self.top + rows, self.left + cols, self.bottom + rows, self.right + cols)

    def joined(self, other: "Box") -> Self:
        return type(self)(
            min(self.top, other.top),
            min(self.left, other.left),
            max(self.bottom, other.bottom),
            max(self.right, other.right),
        )

    def slices(self, shape: tuple[int, ...]) -> Slices:
        """The pixels of a picture of this shape that the box touches."""

        def span(start: float, stop: float, length: int) -> slice:
            first = min(max(math.floor(start), 0), length)
            return slice(first, min(max(math.ceil(stop), first), length))

        return span(self.top, self.bottom, shape[-2]), span(self.left, self.right, shape[-1])


@dataclass(frozen=True)
class Window:
    """`matrix` takes a point (row, col, 1) of a grid of `shape` to a point of the picture."""

    matrix: NDArray[np.float64]
    shape: tuple[int, int]

    @classmethod
    def over(cls, box: Box, shape: tuple[int, int]) -> Self:
        rows, cols = box.height / shape[0], box.width / shape[1]
        return cls(np.array([[rows, 0, box.top], [0, cols, box.left], [0, 0, 1]], float), shape)

    @classmethod
    def scaled(cls, box: Box, scale: float, aspect: float = 1.0) -> Self:
        """A grid of `scale` cells a pixel, square once the pixels' `aspect` is undone."""
        rows, cols = box.height * scale * math.sqrt(aspect), box.width * scale / math.sqrt(aspect)
        return cls.over(box, (min(max(round(rows), 8), 2048), min(max(round(cols), 8), 2048)))

    def transformed(self, linear: NDArray[np.float64]) -> Self:
        """The window after a 2 x 2 map of its grid about the grid's centre."""
        centre = np.array(self.shape) / 2
        change = np.eye(3)
        change[:2, :2], change[:2, 2] = linear, centre - linear @ centre
        return type(self)(self.matrix @ change, self.shape)

    def flipped(self, *, rows: bool = False, cols: bool = False) -> Self:
        return self.transformed(np.diag([-1.0 if rows else 1.0, -1.0 if cols else 1.0]))

    def turned(self, degrees: float) -> Self:
        cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        return self.transformed(np.array([[cosine, -sine], [sine, cosine]]))

    def regridded(self, shape: tuple[int, ...]) -> Self:
        """The same part of the picture under a finer or coarser grid."""
        scale = self.shape[0] / shape[0], self.shape[1] / shape[1], 1.0
        return type(self)(self.matrix * scale, (shape[0], shape[1]))

    @functools.cached_property
    def _inverse(self) -> NDArray[np.float64]:
        return np.vstack([cv2.invertAffineTransform(self.matrix[:2]), (0, 0, 1)])

    def to_picture(self, points: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(points @ self.matrix[:2, :2].T + self.matrix[:2, 2], np.float64)

    def to_grid(self, points: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(points @ self._inverse[:2, :2].T + self._inverse[:2, 2], np.float64)

    def bounds(self, part: Box | None = None) -> Box:
        """The upright box of the picture that holds the grid, or that part of the grid."""
        part = part or Box(0, 0, *self.shape)
        corners = [(r, c) for r in (part.top, part.bottom) for c in (part.left, part.right)]
        rows, cols = (
            [by_row * r + by_col * c + shift for r, c in corners]
            for by_row, by_col, shift in self.matrix[:2].tolist()
        )
        return Box(min(rows), min(cols), max(rows), max(cols))

    def cut(
        self, picture: NDArray[Any], *, nearest: bool = False, extend: bool = False
    ) -> NDArray[Any]:
        """Resample a picture onto the grid, without aliasing.

        Outside the picture is 0, or with `extend` its edge carried on.
        """
        rows, cols = self.bounds().scaled(1.1).slices(picture.shape)
        part = picture[rows, cols]
        if part.size == 0:
            return np.zeros(self.shape, picture.dtype)
        matrix = self.matrix[:2] - ((0, 0, rows.start), (0, 0, cols.start))
        if nearest:
            return _warp(part, matrix, self.shape, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        steps = [math.hypot(by_row, by_col) for by_row, by_col, _ in matrix.tolist()]
        while min(steps) > 2.4 and min(part.shape) > 3:  # halving first keeps the blur cheap
            part, matrix, steps = halved(part), matrix / 2, [step / 2 for step in steps]
        if max(steps) > 1.2:
            sigma_rows, sigma_cols = (0.4 * math.sqrt(max(step**2 - 1, 0.01)) for step in steps)
            part = cv2.GaussianBlur(part, (0, 0), sigmaX=sigma_cols, sigmaY=sigma_rows)
        border = cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT
        return _warp(part, matrix, self.shape, cv2.INTER_LINEAR, border)

    def carry(
        self, values: NDArray[Any], onto: "Window", shape: tuple[int, ...], outside: float = 0
    ) -> NDArray[np.float32]:
        """Resample a map of this window onto another window's grid of that shape."""
        return self._sampled(values, onto.regridded(shape).matrix, (shape[0], shape[1]), outside)

    def paint(self, labels: NDArray[np.uint8], logits: NDArray[Any], label: int) -> None:
        """Draw on the picture's grid the largest piece where a map is above 0, without holes."""
        found = Box.around(logits > 0)
        padded = Box.centred(found.centre, found.height + 2, found.width + 2)
        where = self.regridded(logits.shape).bounds(padded).slices(labels.shape)
        inside = self.paste(logits, where, outside=-20) > 0
        masks.draw_piece(labels[where], inside, label)

    def paste(self, values: NDArray[Any], where: Slices, outside: float) -> NDArray[np.float32]:
        """Resample a map of the window, at any resolution, onto those pixels of the picture."""
        rows, cols = where
        offset = np.array([[1, 0, rows.start], [0, 1, cols.start], [0, 0, 1]], float)
        return self._sampled(
            values, offset, (rows.stop - rows.start, cols.stop - cols.start), outside
        )

    def _sampled(
        self, values: NDArray[Any], to_picture: NDArray[Any], shape: tuple[int, int], outside: float
    ) -> NDArray[np.float32]:
        if 0 in shape:
            return np.zeros(shape, np.float32)
        # A rim of repeated values lets a map reach the window's very edge.
        rimmed = cv2.copyMakeBorder(
            np.asarray(values, np.float32), 1, 1, 1, 1, cv2.BORDER_REPLICATE
        )
        rows, cols = values.shape[0] / self.shape[0], values.shape[1] / self.shape[1]
        matrix = np.array([[rows, 0, 1], [0, cols, 1]]) @ self._inverse @ to_picture
        return _warp(rimmed, matrix, shape, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT, outside)


def _warp(
    source: NDArray[Any],
    matrix: NDArray[np.float64],
    shape: tuple[int, int],
    interpolation: int,
    border: int,
    outside: float = 0,
) -> NDArray[Any]:
    """OpenCV's warp, which counts (x, y) from pixel centres, for a (row, col) matrix on edges."""
    (a, b, down), (c, d, across) = matrix.tolist()
    swapped = np.array([[d, c, across + (c + d - 1) / 2], [b, a, down + (a + b - 1) / 2]])
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        source, swapped, shape[::-1], flags=flags, borderMode=border, borderValue=(outside,)
    )
