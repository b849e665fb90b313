"""The headline, names and height calipers of a traced spine."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms.scan_region import ScanRegion
from segmeter.algorithms.window import Box
from segmeter.jobs.spine.column import (
    Vertebra,
)
from segmeter.render.figure import Figure, Mark, Panel


def around_column(labels: NDArray[Any]) -> ScanRegion:
    """A picture of an MR slice may carry a name in its corners: show the column only."""
    traced = labels.max(axis=0) > 0
    mask = np.zeros_like(traced)
    if traced.any():
        box = Box.around(traced)
        mask[
            Box.centred(box.centre, 1.2 * box.height, box.width + 0.5 * box.height).slices(
                mask.shape
            )
        ] = True
    return ScanRegion(mask, Box(0, 0, *mask.shape), 0.0, found=True)


def figure_of(
    vertebrae: list[Vertebra], labels: NDArray[Any], pixel: tuple[float, float], m: dict[str, Any]
) -> Figure:
    if not m["bodies_measured"]:
        return Figure("No vertebral body measured", [Panel(len(labels) // 2, "")])
    worst = m["greatest_loss_level"] or f"body {m['greatest_loss_body']}"
    headline = (
        f"{m['bodies']} bodies, greatest height loss {m['greatest_loss_percent']:.0f} % ({worst})"
    )
    marks: dict[int, list[Mark]] = {}
    for v in vertebrae:
        box = Box.around(v.mask)
        name = Mark(np.array([(box.centre[0], box.right)]), "label", v.level or str(v.label))
        for index in np.flatnonzero(
            (labels[:, int(box.centre[0])] == v.label).any(axis=1)
        ).tolist():
            marks.setdefault(index, []).append(name)
        marks.setdefault(v.slice, []).extend(
            Mark(ends / pixel, "caliper") for ends in (v.body.heights if v.body else ())
        )
    middles = Counter(v.slice for v in vertebrae if v.body)
    titles = {
        index: f"Measured here: {count}" * (len(labels) > 1)
        for index, count in middles.most_common(4)
    }
    return Figure(
        headline,
        [Panel(index, titles[index], marks[index]) for index in sorted(titles)],
        marks=marks,
    )
