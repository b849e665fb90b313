"""One frame as the breast network sees it, and the regions in it that may be tumours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey, masks
from segmeter.networks.inputs import standardise
from segmeter.networks.runner import Network, probability

TUMOUR = 0.5
"""The score at which a region is traced."""
_FURTHER_TUMOUR = 0.85  # the mean probability that a second region needs
_LEAST_CELLS = 6


@dataclass(frozen=True)
class Sighting:
    """The frame at half the grid's size, each cell's probability of tumour, and the verdicts."""

    picture: NDArray[Any]
    tumour: NDArray[Any]
    tissue: float
    lesion: float
    dice: float


class Region(NamedTuple):
    cells: masks.Mask
    score: float


def sight(network: Network, picture: NDArray[Any], mirrors: Sequence[bool]) -> Sighting:
    shown = standardise(picture)
    seen = network.mirrored(shown[None], mirrors)
    opinions = map(seen.belief, ("tissue", "lesion", "dice"))
    return Sighting(grey.halved(shown), probability(seen.maps[:, 0]).mean(axis=0), *opinions)


def regions_in(tumour: NDArray[Any], lesion: float) -> list[Region]:
    """The strongest first. The frame's verdict, `lesion`, vouches for that one only."""
    level = min(max(0.5 * float(tumour.max()), 0.05), 0.4)
    parts = [part for part in masks.parts(tumour > level) if np.count_nonzero(part) >= _LEAST_CELLS]
    parts.sort(key=lambda part: -float((tumour[part] ** 3).sum()))
    strengths = [float(tumour[part].mean()) for part in parts]
    scores = [(strength + lesion) / 2 for strength in strengths[:1]]
    scores += [min(lesion, strength * TUMOUR / _FURTHER_TUMOUR) for strength in strengths[1:]]
    return list(map(Region, parts, scores))
