"""A Bland-Altman plot."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.render.overlay import Canvas, line

_INK, _FAINT, _POINT, _FLAGGED = (30, 34, 40), (170, 176, 184), (40, 110, 190), (215, 100, 20)
_TOP, _BOTTOM, _LEFT, _RIGHT = 60, 520, 80, 700


def draw_bland_altman(
    title: str, pairs: NDArray[Any], flagged: NDArray[Any], levels: Mapping[str, float]
) -> Canvas:
    canvas = np.full((590, 880, 3), 255, np.uint8)
    means, differences = pairs.mean(axis=1), pairs[:, 0] - pairs[:, 1]
    across, up = _ticks(means), _ticks(np.array([*differences, *levels.values(), 0]))

    def text(words: str, row: float, col: float) -> None:
        cv2.putText(
            canvas, words, (int(col), int(row)), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _INK, 1, cv2.LINE_AA
        )

    def col_of(value: float) -> float:
        return float(np.interp(value, across[[0, -1]], (_LEFT, _RIGHT)))

    def row_of(value: float) -> float:
        return float(np.interp(value, up[[0, -1]], (_BOTTOM, _TOP)))

    text(
        f"{title}: segmeter less reader, {len(pairs)} cases"
        + " (orange: needs review)" * bool(flagged.any()),
        32,
        _LEFT,
    )
    text("Mean of the two", 572, (_LEFT + _RIGHT) / 2 - 55)
    line(canvas, np.array([(_TOP, _LEFT), (_BOTTOM, _LEFT), (_BOTTOM, _RIGHT)]), _INK)
    for tick in across:
        text(f"{tick:g}", _BOTTOM + 22, col_of(tick) - 10)
    for tick in up:
        text(f"{tick:g}", row_of(tick) + 5, 25)
    for name, value in levels.items():
        line(
            canvas,
            np.array([(row_of(value), _LEFT), (row_of(value), _RIGHT)]),
            _INK if name == "bias" else _FAINT,
        )
        text(f"{name.replace('_', ' ')} {value:.3g}", row_of(value) + 5, _RIGHT + 8)
    for mean, difference, doubtful in zip(means, differences, flagged, strict=True):
        cv2.circle(
            canvas,
            (round(col_of(mean)), round(row_of(difference))),
            4,
            _FLAGGED if doubtful else _POINT,
            cv2.FILLED,
            cv2.LINE_AA,
        )
    return canvas


def _ticks(values: NDArray[Any]) -> NDArray[Any]:
    """Round numbers that span the values with room to spare."""
    rough = (float(np.ptp(values)) or 1.0) / 6
    step = min(
        size for size in 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10]) if size >= rough
    )
    return (
        np.arange(np.floor(values.min() / step - 0.1), np.ceil(values.max() / step + 0.1) + 1)
        * step
        + 0.0
    )
