"""Co-segmentation of a sequence by graph cut, after Shao et al. (2016)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmeter.algorithms import grey, masks
from segmeter.algorithms.clustering import mixture_density
from segmeter.algorithms.grey import Picture
from segmeter.errors import InputError
from segmeter.parallel import each

Pairs = tuple[Picture, Picture]


@dataclass(frozen=True)
class Energy:
    """E = space (pose + histogram + pair terms) + frequency + shared, each with its weight.

    The pose is the paper's Gaussian odds, or with `pose_extent` a cone that is 0 at that multiple
    of the start's ellipse. `reading` is how the frequency term, whose formula is lost, is read:
    "crossings" is 1 - ZC max(PC); "congruency" drops ZC; "gated" scales the pair term by it.
    """

    space: float = 0.3
    pose: float = 10.0
    histogram: float = 1.0
    pair: float = 20.0
    frequency: float = 0.0
    shared: float = 0.3
    pose_extent: float | None = 1.0
    pair_sigma: float = 10.0
    reading: Literal["crossings", "congruency", "gated"] = "crossings"
    components: int = 5
    rounds: int = 3

    @classmethod
    def paper(cls) -> "Energy":
        return cls(
            pose=1, pair=1, frequency=1, shared=1, pose_extent=None, pair_sigma=15, rounds=10
        )


class Cosegmentation(NamedTuple):
    """A frame each: the mask, and the pose and grey-level log-odds of its last cut."""

    masks: list[masks.Mask]
    pose: list[Picture]
    intensity: list[Picture]
    rounds: int


def pose_radius(start: masks.Mask) -> Picture:
    """Half the Mahalanobis distance from a mask's centroid: 1 on its equivalent ellipse."""
    moments = cv2.moments(masks.as_bytes(start), binaryImage=True)
    area = moments["m00"]
    covariance = (
        np.array([[moments["mu02"], moments["mu11"]], [moments["mu11"], moments["mu20"]]]) / area
    )
    (a, b), (_, c) = np.linalg.inv(covariance + np.eye(2) / 12).tolist()
    rows = np.arange(start.shape[0], dtype=np.float32)[:, None] - moments["m01"] / area
    cols = np.arange(start.shape[1], dtype=np.float32) - moments["m10"] / area
    return np.sqrt(np.maximum(a * rows**2 + 2 * b * rows * cols + c * cols**2, 0)) / 2


def cosegment(
    frames: Sequence[ArrayLike], starts: Sequence[ArrayLike], energy: Energy | None = None
) -> Cosegmentation:
    """Refine a rough mask in each frame; grey levels are 0 to 255, and frames may differ in size.

    Notes
    -----
    The first cut uses each frame's own terms. Later ones add a tumour and a background mixture
    fitted to all frames, until the masks, and so the mixtures, settle. The pose is not refitted,
    since a cut that leaks would drag it along. The data, pair and frequency formulas are rebuilt
    from the paper's prose.
    """
    from segmeter.algorithms.max_flow import GridCut

    weights = energy or Energy()
    pictures = [grey.as_picture(frame) for frame in frames]
    if len(starts) != len(pictures) or not all(np.any(start) for start in starts):
        raise InputError("Give one start mask a frame, none of them empty.")
    rough = [
        grey.on_grid(start, p, "A start", bool) for start, p in zip(starts, pictures, strict=True)
    ]
    levels = [grey.to_levels(picture) for picture in pictures]
    poses = [_pose_odds(start, weights.pose_extent) for start in rough]
    graphs = each(lambda picture: GridCut(*_pair_costs(picture, weights)), pictures)
    current, intensity, rounds = rough, poses, 0
    while rounds < weights.rounds:
        counts = np.array(
            [
                [np.bincount(level[side], minlength=256) for side in (mask, ~mask)]
                for level, mask in zip(levels, current, strict=True)
            ],
            float,
        )
        shared = np.zeros(256)
        if rounds and weights.shared and (len(pictures) > 1 or weights.pose_extent is None):
            shared = _log_odds(
                *(mixture_density(pooled, weights.components) for pooled in counts.sum(axis=0))
            )
        intensity = [
            (
                weights.space * weights.histogram * _log_odds(*map(_smoothed, own))
                + weights.shared * shared
            )[level].astype(np.float32)
            for own, level in zip(counts, levels, strict=True)
        ]

        def cut(
            index: int, gains: list[Picture] = intensity, last: list[masks.Mask] = current
        ) -> masks.Mask:
            found = graphs[index].cut(weights.space * weights.pose * poses[index] + gains[index])
            found = masks.fill_holes(masks.part_overlapping(found, rough[index]))
            return found if found.sum() >= 0.2 * rough[index].sum() else last[index]

        previous, current, rounds = current, each(cut, range(len(pictures))), rounds + 1
        if rounds > 1 and all(map(np.array_equal, previous, current)):
            break
    return Cosegmentation(current, poses, intensity, rounds)


def _pose_odds(start: masks.Mask, extent: float | None) -> Picture:
    radius = pose_radius(start)
    if extent is not None:
        return 1 - radius / extent
    inside = np.clip(np.exp(-(radius**2) / 2), 1e-6, 1 - 1e-6)
    return np.log(inside / (1 - inside))


def _smoothed(counts: NDArray[Any]) -> NDArray[Any]:
    return grey.blur(counts[None] / max(counts.sum(), 1), 5)[0]


def _log_odds(tumour: NDArray[Any], background: NDArray[Any]) -> NDArray[Any]:
    return np.log((tumour + 1e-4) / (background + 1e-4))


def _neighbours(values: Picture) -> tuple[Pairs, Pairs]:
    return (values[:, :-1], values[:, 1:]), (values[:-1], values[1:])


def _pair_costs(picture: Picture, weights: Energy) -> list[Picture]:
    scale = weights.space * weights.pair
    costs: list[Picture] = [
        scale * np.exp(-np.minimum((a - b) ** 2 / (2 * weights.pair_sigma**2), 30))
        for a, b in _neighbours(picture)
    ]
    if not weights.frequency:
        return costs
    from segmeter.algorithms.log_gabor import phase_congruency

    congruency, even, _ = phase_congruency(picture)
    for cost, strengths, signs in zip(
        costs, _neighbours(congruency), _neighbours(even), strict=True
    ):
        edge = np.maximum(*strengths) * (
            1 if weights.reading == "congruency" else signs[0] * signs[1] < 0
        )
        if weights.reading == "gated":
            cost *= np.clip(1 - weights.frequency * edge, 0, 1)
        else:
            cost += weights.frequency * (1 - np.minimum(edge, 1))
    return costs
