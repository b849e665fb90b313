"""Traced pictures, and the examples that are drawn from them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from segmeter.io.dataset import read_index

UNKNOWN = -1.0


class Example(NamedTuple):
    """Targets are 0 to 1, or UNKNOWN where they are left out of the loss."""

    channels: NDArray[np.float32]
    maps: NDArray[np.float32]
    verdicts: list[float]


class Traced(NamedTuple):
    """A training picture with grey levels of 0 to 255; `aspect` is pixel height over width."""

    picture: NDArray[Any]
    mask: NDArray[Any]
    aspect: float
    name: str = ""


Sampler = Callable[[Generator], Example]


@dataclass(frozen=True)
class Library:
    """The public sets that the shipped networks learn from. `teacher` labels untraced pictures."""

    folder: Path
    left_out: Collection[str] = ()
    teacher: Path | None = None

    def __getitem__(self, name: str) -> list[Traced]:
        """The `train` rows of a set; nothing else ever reaches the loop."""
        traced = []
        cases = (
            [] if name in self.left_out else read_index(self.folder / name / "index.csv", "train")
        )
        for case in cases:
            picture = np.asarray(cv2.imread(str(case.image), cv2.IMREAD_GRAYSCALE))
            mask = cv2.imread(str(case.mask), cv2.IMREAD_GRAYSCALE) if case.mask else None
            aspect = case.spacing[0] / case.spacing[1] if case.spacing else 1.0
            traced.append(
                Traced(picture, np.zeros_like(picture) if mask is None else mask, aspect, case.id)
            )
        return traced


def pick(random: Generator, cases: list[Traced]) -> Traced:
    return cases[random.integers(len(cases))]
