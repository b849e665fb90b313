"""Clusters of grey levels. Each works on a histogram, which gives the pixels' answer far sooner."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmeter.algorithms.grey import as_picture

Counts = NDArray[np.float64]


class Clusters(NamedTuple):
    """`centres` rise; `labels` holds each pixel's cluster, from 0 for the darkest."""

    centres: NDArray[np.float64]
    labels: NDArray[np.uint8]
    iterations: int


def binned(image: ArrayLike) -> tuple[Counts, NDArray[np.float64], NDArray[Any]]:
    """Counts, the level of each bin, and each pixel's bin. Whole numbers are not merged."""
    picture = as_picture(image)
    low, span = float(picture.min()), float(np.ptp(picture))
    whole = span < 4096 and bool((picture == np.rint(picture)).all())
    width = 1.0 if whole or not span else span / 255
    bins = np.rint((picture - low) / width).astype(np.intp)
    counts = np.bincount(bins.ravel()).astype(np.float64)
    return counts, low + width * np.arange(len(counts)), bins


def density_peaks(image: ArrayLike, count: int | None = None) -> NDArray[np.float64]:
    """The peaks of a Gaussian kernel density of the grey levels, at Silverman's bandwidth.

    With a `count`, the most prominent, topped up with quantiles; with none, every peak that
    stands out by a hundredth of the highest.
    """
    counts, levels, _ = binned(image)
    return _peaks(counts, levels, count)


def _peaks(counts: Counts, levels: NDArray[Any], count: int | None) -> NDArray[np.float64]:
    total, mean = counts.sum(), np.average(levels, weights=counts)
    deviation = np.sqrt(np.average((levels - mean) ** 2, weights=counts))
    quartiles = _quantiles(counts, levels, [0.25, 0.75])
    step = levels[1] - levels[0] if len(levels) > 1 else 1.0
    bandwidth = (
        max(0.9 * min(deviation, np.ptp(quartiles) / 1.34 or deviation) * total**-0.2, step) / step
    )
    reach = int(4 * bandwidth) + 1
    bell = np.exp(-((np.arange(-reach, reach + 1) / bandwidth) ** 2) / 2)
    density = np.convolve(counts, bell)[reach - 1 : len(counts) + reach + 1]
    peaks = np.flatnonzero((density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:])) + 1
    prominence = np.array([_prominence(density, int(peak)) for peak in peaks])
    if count is None:
        return levels[peaks[prominence >= 0.01 * density.max()] - 1]
    chosen = levels[peaks[np.argsort(-prominence)[:count]] - 1]
    missing = count - len(chosen)
    return np.sort(
        [*chosen, *_quantiles(counts, levels, (np.arange(missing) + 1) / (missing + 1)) + step / 3]
    )


def fuzzy_c_means(
    image: ArrayLike,
    clusters: int | None = 3,
    *,
    fuzziness: float = 2.0,
    tolerance: float = 0.01,
    start: Sequence[float] | None = None,
    max_iterations: int = 300,
) -> Clusters:
    """Fuzzy c-means, until the objective changes by under `tolerance`; the paper's values.

    It starts at `density_peaks`, which also set the number when `clusters` is None.
    """
    counts, levels, bins = binned(image)
    centres = _peaks(counts, levels, clusters) if start is None else np.array(start, float)
    objective, iterations = np.inf, 0
    while iterations < max_iterations:
        iterations += 1
        distance = (levels - centres[:, None]) ** 2 + 1e-9
        closeness = (distance.min(axis=0) / distance) ** (1 / (fuzziness - 1))
        weight = (closeness / closeness.sum(axis=0)) ** fuzziness * counts
        centres = weight @ levels / np.maximum(weight.sum(axis=1), 1e-300)
        previous, objective = objective, float((weight * distance).sum())
        if abs(previous - objective) < tolerance:
            break
    return _assigned(centres, levels, bins, iterations)


def k_means(
    image: ArrayLike,
    clusters: int = 3,
    *,
    start: Sequence[float] | None = None,
    max_iterations: int = 100,
) -> Clusters:
    """Lloyd's algorithm on grey levels, started at evenly spaced quantiles."""
    counts, levels, bins = binned(image)
    shares = (np.arange(clusters) + 0.5) / clusters
    centres = _quantiles(counts, levels, shares) if start is None else np.sort(start)
    if len(np.unique(centres)) < len(centres):  # a large flat area would swallow several starts
        centres = levels[0] + shares * np.ptp(levels)
    iterations = 0
    while iterations < max_iterations:
        iterations += 1
        nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, levels)
        weight, mass = (np.bincount(nearest, w, len(centres)) for w in (counts, counts * levels))
        previous, centres = centres, np.where(weight > 0, mass / np.maximum(weight, 1), centres)
        if (previous == centres).all():
            break
    return _assigned(centres, levels, bins, iterations)


def mixture_density(
    counts: Counts, components: int = 5, iterations: int = 12
) -> NDArray[np.float64]:
    """Each level's density under a Gaussian mixture fitted to a histogram by EM."""
    levels, counts = np.arange(len(counts), dtype=float), counts + 1e-9
    means = _quantiles(counts, levels, (np.arange(components) + 0.5) / components)
    variances = np.full(
        components, np.average((levels - means.mean()) ** 2, weights=counts) / components + 4
    )
    shares = np.full(components, 1 / components)
    for _ in range(iterations + 1):
        squares = (levels - means[:, None]) ** 2
        parts = (shares / np.sqrt(2 * np.pi * variances))[:, None] * np.exp(
            -squares / (2 * variances[:, None])
        ) + 1e-30
        belonging = parts / parts.sum(axis=0) * counts
        mass = belonging.sum(axis=1)
        shares, means = mass / mass.sum(), belonging @ levels / mass
        variances = (belonging * (levels - means[:, None]) ** 2).sum(axis=1) / mass + 4
    return parts.sum(axis=0)


def _quantiles(counts: Counts, levels: NDArray[Any], shares: ArrayLike) -> NDArray[np.float64]:
    return levels[np.searchsorted(np.cumsum(counts), np.multiply(shares, counts.sum()))]


def _prominence(density: NDArray[Any], peak: int) -> float:
    """A peak's height above the higher of the lowest points between it and higher ground."""
    floors = []
    for side in (density[peak::-1], density[peak:]):
        higher = np.flatnonzero(side > side[0])
        floors.append(side[: higher[0]].min() if len(higher) else 0.0)
    return float(density[peak] - max(floors))


def _assigned(
    centres: NDArray[Any], levels: NDArray[Any], bins: NDArray[Any], iterations: int
) -> Clusters:
    centres = np.sort(centres)
    nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, levels).astype(np.uint8)
    return Clusters(centres, nearest.take(bins), iterations)
