"""The published spine method, with fuzzy c-means, k-means or Otsu's thresholds as its clustering."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import clustering, grey, masks
from segmeter.algorithms import vertebra_shapes as shapes
from segmeter.algorithms.window import Box, Window
from segmeter.jobs.spine.stacking import stack_bodies
from segmeter.parallel import Progress, each


@dataclass(frozen=True)
class ClusterOptions:
    """`edge` is the diffusion's k on 256 grey levels. `clusters` are the numbers tried.

    With `aspect` set, bodies are chosen as the paper does: closed, smoothed and kept by that range
    of width over height. Otherwise the best chain of candidates from every cluster is taken.
    """

    diffusion_steps: int = 20
    edge: float = 7.5
    rate: float = 0.15
    clusters: tuple[int, ...] = (3, 4, 5)
    shading_correction: bool = True
    aspect: tuple[float, float] | None = None

    @classmethod
    def paper(cls) -> "ClusterOptions":
        return cls(clusters=(3,), shading_correction=False, aspect=(1.5, 2.0))


def trace(
    slices: NDArray[Any],
    aspect: float,
    method: str,
    options: ClusterOptions,
    progress: Progress | None,
) -> tuple[NDArray[np.uint8], float]:
    """The labels, and the best slice's summed candidate scores."""
    whole = Box(0, 0, *slices.shape[1:])
    window = Window.scaled(whole, shapes.ROWS / whole.height / np.sqrt(aspect), aspect)
    found = each(lambda picture: _slice(window, picture, method, options), list(slices), progress)
    best = max(worth for _, worth in found)
    pieces = np.array([piece * (worth >= 0.45 * best) for piece, worth in found])
    return stack_bodies(pieces, aspect), best


def _slice(
    window: Window, picture: NDArray[Any], method: str, options: ClusterOptions
) -> tuple[NDArray[np.uint8], float]:
    from segmeter.algorithms.diffusion import perona_malik  # Numba is slow to import

    image = grey.stretch(window.cut(picture, extend=True), 1)
    if options.shading_correction:
        shading = grey.blur(
            cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), 6
        )
        image = np.minimum(110 * image / (cv2.resize(shading, image.shape[::-1]) + 20), 255)
    image = np.rint(perona_malik(image, options.diffusion_steps, options.edge, options.rate))
    classes = [_classes(image, method, count) for count in options.clusters]
    if options.aspect is not None:
        closed = shapes.close_gaps(classes[0] == options.clusters[0] // 2)
        smoothed = shapes.masked_filter(image, closed) > 0
        bodies, worth = shapes.select_by_aspect(smoothed, *options.aspect), 0.0
    else:
        chain = shapes.best_chain(shapes.candidate_bodies(image, _bands(classes)))
        bodies = [_placed(candidate, image.shape) for candidate in chain]
        worth = sum(c.score for c in chain)
    pieces = np.zeros(picture.shape, np.uint8)
    for number, body in enumerate(bodies[:255], 1):
        where = window.bounds(Box.around(body)).scaled(1.2).slices(picture.shape)
        pieces[where][window.paste(grey.blur(body, 0.8), where, outside=0) > 0.5] = number
    return pieces, worth


def _classes(image: NDArray[Any], method: str, count: int) -> NDArray[Any]:
    if method == "otsu":
        return np.searchsorted(grey.otsu_thresholds(grey.histogram(image), count), image)
    if method == "k-means":
        return clustering.k_means(image, count).labels
    return clustering.fuzzy_c_means(image, count, tolerance=0.01 * image.size).labels


def _bands(classes: list[NDArray[Any]]) -> Iterator[masks.Mask]:
    """Every cluster and every two adjacent ones: bone is not always the same cluster."""
    for labels in classes:
        clusters = [labels == label for label in range(int(labels.max()) + 1)]
        yield from clusters
        yield from (darker | lighter for darker, lighter in pairwise(clusters) if len(clusters) > 2)


def _placed(candidate: shapes.Candidate, shape: tuple[int, ...]) -> masks.Mask:
    mask = np.zeros(shape, bool)
    # Veins and fatty marrow leave notches.
    mask[candidate.where] = masks.closing(np.pad(candidate.mask, 6), 5)[6:-6, 6:-6]
    return mask
