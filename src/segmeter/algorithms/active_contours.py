"""The four region models that the membership level set was compared with.

Images have grey levels of 0 to 255. phi is above 0 inside.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from segmeter.algorithms import grey
from segmeter.algorithms.grey import Picture, blur
from segmeter.algorithms.level_set import Evolution

_TINY = 1e-6
_SETTLED_AFTER = 20


def chan_vese(
    image: ArrayLike,
    start: ArrayLike,
    *,
    length_weight: float = 0.02 * 255**2,
    steps: int = 200,
    time_step: float = 0.1,
) -> Evolution:
    """Chan and Vese (2001): one mean inside and one outside."""
    picture = grey.as_picture(image)

    def force(inside: Picture) -> Picture:
        mean_in, mean_out = _means(picture, inside)
        return (picture - mean_out) ** 2 - (picture - mean_in) ** 2

    return _descend(picture, start, force, length_weight, 0.0, steps, time_step)


def region_scalable_fitting(
    image: ArrayLike,
    start: ArrayLike,
    *,
    sigma: float = 3.0,
    length_weight: float = 0.001 * 255**2,
    regularity: float = 1.0,
    steps: int = 200,
    time_step: float = 0.1,
) -> Evolution:
    """RSF, Li et al. (2008): means within a Gaussian window."""
    picture = grey.as_picture(image)

    def force(inside: Picture) -> Picture:
        mean_in, mean_out = (_local_mean(picture, side, sigma) for side in (inside, 1 - inside))
        return blur(mean_out**2 - mean_in**2, sigma) - 2 * picture * blur(mean_out - mean_in, sigma)

    return _descend(picture, start, force, length_weight, regularity, steps, time_step)


def local_gaussian_fitting(
    image: ArrayLike,
    start: ArrayLike,
    *,
    sigma: float = 3.0,
    data_weight: float = 20.0,
    length_weight: float = 3.0,
    regularity: float = 1.0,
    steps: int = 200,
    time_step: float = 0.1,
) -> Evolution:
    """LGF, Wang et al. (2009): means and variances within a Gaussian window."""
    picture = grey.as_picture(image)

    def misfit(side: Picture) -> Picture:
        mean = _local_mean(picture, side, sigma)
        variance = np.maximum(_local_mean(picture**2, side, sigma) - mean**2, 0) + 1
        constant = blur(np.log(variance) / 2 + mean**2 / (2 * variance), sigma)
        return (
            constant
            - picture * blur(mean / variance, sigma)
            + picture**2 * blur(0.5 / variance, sigma)
        )

    return _descend(
        picture,
        start,
        lambda inside: data_weight * (misfit(1 - inside) - misfit(inside)),
        length_weight,
        regularity,
        steps,
        time_step,
    )


def selective_local_global(
    image: ArrayLike,
    start: ArrayLike,
    *,
    sigma: float = 1.0,
    alpha: float = 25.0,
    steps: int = 100,
    time_step: float = 1.0,
) -> Evolution:
    """SLGS, Zhang et al. (2010): a signed pressure on a binary, Gaussian-smoothed phi."""
    picture = grey.as_picture(image)

    def step(phi: Picture) -> Picture:
        mean_in, mean_out = _means(picture, (phi > 0).astype(np.float32))
        pressure = (picture - (mean_in + mean_out) / 2) * (1 if mean_in > mean_out else -1)
        pressure /= np.abs(pressure).max() + _TINY
        return blur(np.sign(phi + time_step * alpha * pressure * grey.gradient_size(phi)), sigma)

    return _iterate(picture, start, 1.0, step, steps)


def _means(picture: Picture, inside: Picture) -> tuple[float, float]:
    mean_in, mean_out = (
        float((picture * side).sum() / (side.sum() + _TINY)) for side in (inside, 1 - inside)
    )
    return mean_in, mean_out


def _local_mean(values: Picture, side: Picture, sigma: float) -> Picture:
    return blur(values * side, sigma) / (blur(side, sigma) + _TINY)


def _derivative(values: Picture, axis: int) -> Picture:
    return cv2.Sobel(values, cv2.CV_32F, axis, 1 - axis, ksize=1, scale=0.5)


def _descend(
    picture: Picture,
    start: ArrayLike,
    force: Callable[[Picture], Picture],
    length_weight: float,
    regularity: float,
    steps: int,
    time_step: float,
) -> Evolution:
    def step(phi: Picture) -> Picture:
        down, across = _derivative(phi, 0), _derivative(phi, 1)
        slope = cv2.magnitude(down, across) + _TINY
        curvature = _derivative(down / slope, 0) + _derivative(across / slope, 1)
        inside, delta = 0.5 + np.arctan(phi) / np.pi, 1 / (np.pi * (1 + phi**2))
        regular = regularity * (cv2.Laplacian(phi, cv2.CV_32F) - curvature)
        return phi + time_step * (delta * (force(inside) + length_weight * curvature) + regular)

    return _iterate(picture, start, 2.0, step, steps)


def _iterate(
    picture: Picture,
    start: ArrayLike,
    height: float,
    step: Callable[[Picture], Picture],
    steps: int,
) -> Evolution:
    mask = grey.on_grid(start, picture, "start", bool)
    phi = np.where(mask, height, -height).astype(np.float32)
    taken = unchanged = 0
    while taken < steps and unchanged < _SETTLED_AFTER:
        phi, taken = step(phi), taken + 1
        unchanged = unchanged + 1 if ((phi > 0) == mask).all() else 0
        mask = phi > 0
    return Evolution(mask, taken)
