"""Users give (x, y) with corners included; all else is (row, col) on pixel edges. They meet here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms.window import Box
from segmeter.errors import InputError
from segmeter.networks.inputs import Point
from segmeter.scan import Scan


def _numbers(values: Any, name: str, form: str) -> NDArray[np.float64]:
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape != (form.count(",") + 1,) or not np.isfinite(numbers).all():
        raise InputError(f"{name} is {values!r}; give {form} in pixels.")
    return numbers


def _extent(scan: Scan) -> str:
    rows, cols = scan.frame_shape
    return f"x runs from 0 to {cols - 1} and y from 0 to {rows - 1}"


def several(values: Any) -> list[Any]:
    """None, one prompt or a list of prompts, as a list."""
    if values is None or isinstance(values, str) or not hasattr(values, "__len__"):
        return [] if values is None else [values]
    return [values] if len(values) and np.isscalar(values[0]) else list(values)


def point_of(click: Any, scan: Scan, name: str = "click") -> Point:
    x, y = _numbers(click, name, "(x, y)")
    rows, cols = scan.frame_shape
    if not (-0.5 <= x < cols - 0.5 and -0.5 <= y < rows - 0.5):
        raise InputError(f"The {name} ({x:g}, {y:g}) is outside the picture: {_extent(scan)}.")
    return float(y + 0.5), float(x + 0.5)


def box_of(box: Any, scan: Scan) -> Box:
    """Corners in either order; a box that overhangs the picture is cut to it."""
    corners = _numbers(box, "box", "(x0, y0, x1, y1)")
    shown = ", ".join(f"{value:g}" for value in corners)
    (x0, y0), (x1, y1) = np.sort(corners.reshape(2, 2), axis=0).tolist()
    if x0 == x1 or y0 == y1:
        raise InputError(f"The box ({shown}) has no area. Give two opposite corners.")
    rows, cols = scan.frame_shape
    inside = Box(max(y0, 0), max(x0, 0), min(y1 + 1, rows), min(x1 + 1, cols))
    if inside.height < 2 or inside.width < 2:
        raise InputError(f"The box ({shown}) is outside the picture: {_extent(scan)}.")
    return inside


def line_of(points: Any) -> NDArray[np.float64]:
    """The (x, y) points of a drawn line, which may leave the picture."""
    line = [_numbers(point, "A point", "(x, y)") for point in several(points)]
    if not 0 < len(line) <= 10_000 or np.abs(line).max() > 1e5:
        raise InputError("A line needs from 1 to 10,000 points, near the picture.")
    return np.array(line)[:, ::-1] + 0.5


def public_points(points: NDArray[Any]) -> list[list[float]]:
    return np.round(points[:, ::-1] - 0.5, 2).tolist()


def corners_of(box: Box) -> tuple[float, float, float, float]:
    return box.left, box.top, box.right - 1, box.bottom - 1


def click_of(pixel: tuple[int, int]) -> tuple[int, int]:
    return pixel[1], pixel[0]


def frame_of(frame: Any, scan: Scan, name: str = "frame") -> int:
    count = len(scan.frames)
    if frame is None and count > 1:
        raise InputError(f"The scan has {count} frames: give the {name} that the prompt is on.")
    if frame is not None and (not isinstance(frame, int | np.integer) or not 0 <= frame < count):
        raise InputError(f"{name} is {frame!r}, but the scan's frames run from 0 to {count - 1}.")
    return int(frame or 0)
