"""Warp a real vertebral body into a collapsed one."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms.window import Box

SHAPES = ("wedge", "biconcave", "crush")


def collapsed(
    picture: NDArray[Any], labels: NDArray[Any], label: int, shape: str, loss: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The picture and labels with one body short of that share of its height; anterior is left.

    The column closes up by what the whole body loses, and the discs swell into the rest.
    """
    pixels = np.argwhere(labels == label)
    centre, (first, second), degrees = cv2.minAreaRect(pixels[:, ::-1].astype(np.float32))
    turns = round(degrees / 90)
    depth, height = (first, second) if turns % 2 == 0 else (second, first)
    angle = np.radians(degrees - 90 * turns)
    back, down = (np.sin(angle), np.cos(angle)), (np.cos(angle), -np.sin(angle))
    rows, cols = np.indices(labels.shape, np.float32)
    along = ((rows - centre[1]) * back[0] + (cols - centre[0]) * back[1]) / (depth / 2)
    level = (rows - centre[1]) * down[0] + (cols - centre[0]) * down[1]

    within = np.clip(along / 0.85, -1, 1)
    profile = {"wedge": (1 - within) / 2, "biconcave": (1 - within**2) ** 1.5, "crush": 1.0}[shape]
    shared = loss if shape == "crush" else 0.0
    local = (loss * profile - shared) * np.exp(-(np.maximum(np.abs(along) - 1.1, 0) ** 2) / 0.2)
    half, disc = height / 2, 0.22 * height
    plate, beyond = half * (1 - shared - local), half * (1 - shared) + disc
    distance = np.abs(level)
    source = np.where(
        distance < plate,
        distance * half / plate,
        np.where(
            distance < beyond,
            half + disc * (distance - plate) / (beyond - plate),
            distance + half * shared,
        ),
    )
    shift = np.sign(level) * source - level
    grid = (cols + shift * down[1]).astype(np.float32), (rows + shift * down[0]).astype(np.float32)
    # Squeezed rows would alias without a little blur.
    softened = picture.copy()
    near = Box.around(labels == label).slices(labels.shape)
    softened[near] = cv2.GaussianBlur(picture, (1, 0), sigmaX=0.01, sigmaY=0.3 + loss / 2)[near]
    return cv2.remap(softened, *grid, cv2.INTER_LINEAR), cv2.remap(labels, *grid, cv2.INTER_NEAREST)
