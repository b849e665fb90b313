"""From labels to a column of measured, named vertebrae."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import contour, masks
from segmeter.algorithms.window import Box
from segmeter.errors import InputError
from segmeter.jobs.tracing import Remarks
from segmeter.measure.vertebra import Body, measure_body

LEVELS = (
    *(f"L{n}" for n in range(6, 0, -1)),
    *(f"T{n}" for n in range(12, 0, -1)),
    *(f"C{n}" for n in range(7, 1, -1)),
)


@dataclass
class Vertebra:
    label: int
    slice: int
    mask: masks.Mask
    centre: NDArray[Any]
    body: Body | None = None
    level: str | None = None
    gap_above: bool = False

    @property
    def name(self) -> str:
        return self.level or f"body {self.label}"

    @property
    def heights(self) -> NDArray[Any]:
        return contour.spans(self.body.heights) if self.body else np.full(3, np.nan)


def checked_level(lowest: str | None) -> str | None:
    level = None if lowest is None else str(lowest).strip().upper()
    if level is not None and level not in LEVELS:
        raise InputError(
            f"lowest is {lowest!r}; name the lowest traced body as L6 to L1, T12 to T1 or C7 to C2."
        )
    return level


def _field_of_view(picture: NDArray[Any], labels: NDArray[Any]) -> Box:
    """The picture without any blank padding around it."""
    tissue = np.where(labels > 0, picture[0, 0], picture)
    rows, cols = (
        np.flatnonzero(np.ptp(tissue, axis=axis) > 0.03 * np.ptp(picture)) for axis in (1, 0)
    )
    return (
        Box(rows[0], cols[0], rows[-1] + 1, cols[-1] + 1)
        if len(rows) and len(cols)
        else Box(0, 0, *picture.shape)
    )


def _cut_off(field: Box, mask: masks.Mask) -> bool:
    size = Box.around(mask).width
    reach = max(round(size / 8), 3)  # a contour stops a little short of an edge that cuts it
    rows, cols = Box.centred(
        field.centre, field.height - 2 * reach, field.width - 2 * reach
    ).slices(mask.shape)
    along_edges = (mask[: rows.start], mask[rows.stop :], mask.T[: cols.start], mask.T[cols.stop :])
    return bool(max(side.any(axis=0).sum() for side in along_edges) > 0.1 * size)


def vertebrae_of(
    slices: NDArray[Any], labels: NDArray[Any], pixel: tuple[float, float], remarks: Remarks
) -> list[Vertebra]:
    areas = np.array([np.bincount(plane[plane > 0], minlength=256) for plane in labels])
    found = []
    for label in np.flatnonzero(areas.any(axis=0)):
        own = areas[:, label]
        # The middle of the body's full slices; thin slivers at its sides do not count.
        full = np.flatnonzero(own >= 0.5 * own.max())
        index = int(full[np.abs(full - np.average(full, weights=own[full])).argmin()])
        mask = masks.one_piece(labels[index] == label)
        found.append(Vertebra(int(label), index, mask, np.multiply(Box.around(mask).centre, pixel)))
    found.sort(key=lambda vertebra: -vertebra.centre[0])
    fields = {
        index: _field_of_view(slices[index], labels[index]) for index in {v.slice for v in found}
    }
    for index, vertebra in enumerate(found):
        column = found[max(index - 1, 0)].centre - found[min(index + 1, len(found) - 1)].centre
        mask = vertebra.mask
        if _cut_off(fields[vertebra.slice], mask):
            remarks.note(
                f"Body {vertebra.label} is cut by the picture's edge, so it is not measured."
            )
            continue
        vertebra.body = measure_body(mask, pixel, column if column.any() else None)
        if vertebra.body is None:
            remarks.doubt(f"Body {vertebra.label} has no shape that can be measured.")
        elif (
            vertebra.body.solidity < 0.62
            or not 0.6 < vertebra.body.depth / vertebra.heights.max() < 5
        ):
            remarks.doubt(f"Body {vertebra.label} is not shaped like a vertebral body.")
    usual = np.median(
        [np.sqrt(areas[v.slice, v.label] * pixel[0] * pixel[1]) for v in found] or [0]
    )
    for lower, upper in pairwise(found):
        radii = [
            np.nanmax([*v.heights, 0]) / 2 or Box.around(v.mask).height * pixel[0] / 2
            for v in (lower, upper)
        ]
        lower.gap_above = bool(
            np.linalg.norm(lower.centre - upper.centre) - sum(radii) > 0.8 * usual
        )
        if lower.gap_above:
            remarks.doubt(
                f"A body seems to be missing above body {lower.label}, and may be a collapsed one. Levels above it are not named."
            )
    return found


def name_levels(vertebrae: list[Vertebra], lowest: str | None, remarks: Remarks) -> None:
    if lowest is None:
        remarks.note(
            "No sacrum was found, so levels are not named. Give the lowest body's level (--lowest L5)."
        )
        return
    for vertebra, level in zip(vertebrae, LEVELS[LEVELS.index(lowest) :], strict=False):
        vertebra.level = level
        if vertebra.gap_above:
            return
