"""What a job wants shown, apart from how it is drawn. Points are (row, col) in the scan's pixels."""

from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray


@dataclass(frozen=True)
class Mark:
    """A line through `points`: a faint guide, a caliper with its ends marked, or just a label."""

    points: NDArray[Any]
    style: Literal["guide", "caliper", "label"]
    text: str = ""


@dataclass(frozen=True)
class Panel:
    frame: int
    title: str
    marks: list[Mark] = field(default_factory=list)


@dataclass(frozen=True)
class Curve:
    """One value a frame, NaN where there is none, with some frames named."""

    title: str
    values: NDArray[Any]
    named: dict[int, str]


@dataclass(frozen=True)
class Figure:
    headline: str
    panels: list[Panel]
    curve: Curve | None = None
    marks: dict[int, list[Mark]] = field(default_factory=dict)
    """By frame, for a viewer, which can show more frames than the panels."""
