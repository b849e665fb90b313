"""The preview picture: a headline, the key frames and the curve."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey
from segmeter.render.figure import Curve, Figure
from segmeter.render.overlay import GREY, PALETTE, WHITE, Canvas, Overlay, line, write

_BACKGROUND = (18, 20, 24)
_ALERT = (255, 120, 100)
_LEAST_WIDTH = 640


def draw_preview(figure: Figure, overlay: Overlay, review_reasons: Sequence[str]) -> Canvas:
    panels = [
        titled(overlay.draw(panel.frame, panel.marks), panel.title) for panel in figure.panels
    ]
    pictures = np.hstack(panels)
    spare = max(_LEAST_WIDTH - pictures.shape[1], 0)
    pictures = _padded(pictures, 0, 0, spare // 2, spare - spare // 2)
    width = pictures.shape[1]
    parts = [banner(figure.headline, review_reasons, width), pictures]
    if figure.curve is not None and np.isfinite(figure.curve.values).sum() > 2:
        parts.append(_curve(figure.curve, width))
    return np.vstack(parts)


def banner(headline: str, review_reasons: Sequence[str], width: int) -> Canvas:
    """The result in a line, and never without its flag."""
    flags = [f"NEEDS REVIEW: {reason}" for reason in review_reasons[:3]]
    lines = [piece for flag in flags for piece in textwrap.wrap(flag, width // 8)]
    canvas = blank(36 + 19 * len(lines), width)
    write(canvas, headline, (10, 25), size=0.6)
    for index, text in enumerate(lines):
        write(canvas, text, (10, 47 + 19 * index), _ALERT, 0.45)
    return canvas


def titled(picture: Canvas, title: str) -> Canvas:
    canvas = _padded(picture, 24, 4, 4, 4)
    write(canvas, title, (8, 17), GREY, 0.45)
    return canvas


def contact_sheet(pictures: Sequence[Canvas], columns: int) -> Canvas:
    height, width = np.max([picture.shape[:2] for picture in pictures], axis=0)
    sheet = blank(-(-len(pictures) // columns) * height, min(columns, len(pictures)) * width)
    for index, picture in enumerate(pictures):
        top, left = index // columns * height, index % columns * width
        sheet[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return sheet


def map_sheet(maps: Mapping[str, NDArray[Any]]) -> Canvas:
    """A method's intermediate maps side by side, each stretched to its own range."""
    shown = []
    for name, values in maps.items():
        scale = 300 / max(values.shape)
        levels = cv2.resize(grey.to_levels(grey.stretch(values, 0)), None, fx=scale, fy=scale)
        shown.append(titled(cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB), name))
    return contact_sheet(shown, columns=3)


def png(picture: Canvas) -> bytes:
    return bytes(imagecodecs.png_encode(picture, level=1, filter=imagecodecs.PNG.FILTER.SUB))


def blank(height: int, width: int) -> Canvas:
    return np.full((height, width, 3), _BACKGROUND, np.uint8)


def _padded(picture: Canvas, top: int, bottom: int, left: int, right: int) -> Canvas:
    return cv2.copyMakeBorder(
        picture, top, bottom, left, right, cv2.BORDER_CONSTANT, value=_BACKGROUND
    )


def _curve(curve: Curve, width: int) -> Canvas:
    canvas, values = blank(190, width), curve.values
    top, bottom, left, right = 45, 160, 64, width - 30
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    rows = bottom - (values - low) / max(high - low, 1e-12) * (bottom - top)
    points = np.column_stack([rows, np.linspace(left, right, len(values))])
    write(canvas, curve.title, (10, 18), GREY, 0.45)
    for value, row in ((high, top), (low, bottom)):
        line(canvas, np.array([(row, left), (row, right)]), (50, 54, 62))
        write(canvas, f"{value:.0f}", (10, row + 4), GREY, 0.45)
    write(canvas, "frame 0", (left - 10, 182), GREY, 0.45)
    write(canvas, str(len(values) - 1), (right - 10, 182), GREY, 0.45)
    for stretch in np.ma.clump_unmasked(np.ma.masked_invalid(values)):
        line(canvas, points[stretch], PALETTE[0], 2)
    for frame, name in curve.named.items():
        row, col = points[frame].astype(int).tolist()
        cv2.circle(canvas, (col, row), 4, WHITE, cv2.FILLED, cv2.LINE_AA)
        write(canvas, name, (col - 10, row - 9), size=0.45)
    return canvas
