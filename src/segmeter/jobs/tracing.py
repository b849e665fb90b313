"""What a method gives: labels, how they came about, and remarks on them."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.window import Window
from segmeter.networks.runner import probability
from segmeter.scan import Scan, Spacing

FrameCache = dict[int, Any]
"""What was measured in each frame. Whoever changes a frame, or the calibration, drops its entry."""
UNCALIBRATED = (
    "The scan has no usable calibration, so sizes are in pixels only. Give --spacing "
    "ROW_MM,COL_MM (spacing= in Python) for millimetres."
)
ACROSS_PANES = "The contour does not lie within one calibrated pane of the screen, so sizes are in pixels only."


@dataclass
class Remarks:
    """Sentences about a result. A doubt makes it need review; a note does not."""

    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def add(self, other: "Remarks") -> None:
        self.notes = list(dict.fromkeys(self.notes + other.notes))
        self.doubts = list(dict.fromkeys(self.doubts + other.doubts))

    def doubt(self, sentence: str) -> None:
        if sentence not in self.doubts:
            self.doubts.append(sentence)


@dataclass
class Tracing:
    """What a method gives: labels, and how they came about."""

    labels: NDArray[np.uint8]
    method: str = "given"
    options: Any = None
    model: Mapping[str, str] | None = None
    remarks: Remarks = field(default_factory=Remarks)
    soft: dict[int, list[tuple[Window, NDArray[Any]]]] = field(default_factory=dict)
    """By frame, logit maps with the windows that they lie in, in the frames of `upright`."""
    upright: Callable[[NDArray[Any]], NDArray[Any]] = lambda volume: volume
    cache: FrameCache = field(default_factory=dict)
    pictures: dict[str, Callable[[], NDArray[Any]]] = field(default_factory=dict)

    def _soft_map(self) -> NDArray[np.float32]:
        soft = np.zeros(self.labels.shape, np.float32)
        frames = self.upright(soft)
        for frame, maps in self.soft.items():
            for window, logits in maps:
                part = frames[frame][where := window.bounds().slices(frames.shape)]
                np.maximum(part, probability(window.paste(logits, where, outside=-20)), out=part)
        return soft

    def provenance(self) -> dict[str, Any]:
        """The fields of a `Result` that say how it was made."""
        parameters = {} if self.options is None else dataclasses.asdict(self.options)
        return {
            "labels": self.labels,
            "method": self.method,
            "parameters": parameters,
            "model": self.model,
            "warnings": self.remarks.doubts + self.remarks.notes,
            "review_reasons": list(self.remarks.doubts),
            "soft": self._soft_map if self.soft else None,
            "pictures": self.pictures,
        }


def calibration(scan: Scan, traced: masks.Mask, remarks: Remarks) -> Spacing | None:
    """The spacing under a contour, with the reason noted when there is none."""
    spacing = scan.spacing_at(traced)
    for note in scan.notes:
        remarks.note(note)
    if spacing is None:
        remarks.note(ACROSS_PANES if scan.panes else UNCALIBRATED)
    return spacing
