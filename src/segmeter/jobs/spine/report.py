"""From traced bodies to their heights, ratios, names and `Result`."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import contour, masks
from segmeter.algorithms.scan_region import ScanRegion
from segmeter.algorithms.window import Box
from segmeter.errors import InputError
from segmeter.jobs import common
from segmeter.jobs.common import Remarks, Tracing
from segmeter.jobs.spine.orientation import Sagittal
from segmeter.measure.vertebra import Body, loss_band, measure_body
from segmeter.render.figure import Figure, Mark, Panel
from segmeter.result import Drawing, Result
from segmeter.scan import Scan

LEVELS = (
    *(f"L{n}" for n in range(6, 0, -1)),
    *(f"T{n}" for n in range(12, 0, -1)),
    *(f"C{n}" for n in range(7, 1, -1)),
)
_LENGTHS = ("anterior_height", "middle_height", "posterior_height", "depth", "disc_above")
ROW_KEYS = (
    *("body", "level", "slice"),
    *(f"{name}_{unit}" for name in _LENGTHS for unit in ("mm", "px")),
    *(
        "area_mm2",
        "area_px",
        "wedge_ratio",
        "biconcavity_ratio",
        "crush_ratio",
        "height_loss_percent",
        "loss_band",
    ),
)
KEYS = (
    *("bodies", "bodies_measured", "bodies_with_loss", "lowest_level"),
    *("greatest_loss_percent", "greatest_loss_body", "greatest_loss_level"),
    *("lordosis_degrees", "lordosis_upper_plate", "lordosis_lower_plate"),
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


def report(scan: Scan, view: Sagittal, tracing: Tracing, lowest: str | None) -> Result:
    """`tracing.labels` lie on the scan's own grid."""
    labels = view.of(tracing.labels)
    remarks = tracing.remarks
    pixel = view.spacing or (view.aspect, 1.0)
    for note in scan.notes + (() if view.spacing else (common.UNCALIBRATED,)):
        remarks.note(note)
    shown = Scan(view.of(scan.frames), aspect=view.aspect, affine=np.eye(4))
    vertebrae = _vertebrae(shown.frames, labels, pixel, remarks)
    _name(vertebrae, lowest, remarks)
    rows = [common.rounded(_row(vertebrae, index, view)) for index in range(len(vertebrae))]
    measured = [row for row in rows if row["height_loss_percent"] is not None]
    measurements: dict[str, Any] = dict.fromkeys(KEYS) | {
        "bodies": len(rows),
        "bodies_measured": len(measured),
    }
    if measured:
        if (rows[-1]["crush_ratio"] or 1) < 0.75:
            remarks.doubt("The highest body seems crushed, but may only be fading out of the scan.")
        worst = max(measured, key=lambda row: row["height_loss_percent"])
        measurements |= {
            "bodies_with_loss": sum(row["height_loss_percent"] >= 20 for row in measured),
            "lowest_level": vertebrae[0].level,
            "greatest_loss_percent": worst["height_loss_percent"],
            "greatest_loss_body": worst["body"],
            "greatest_loss_level": worst["level"],
        } | _lordosis(vertebrae, remarks)
    else:
        remarks.doubt(
            "No vertebral body could be measured: this does not look like a sagittal spine."
        )
    figure = _figure(vertebrae, labels, pixel, measurements)
    return Result(
        job="spine",
        measurements=common.rounded(measurements),
        tables={"vertebrae": rows},
        choices={
            "lowest": lowest,
            "anterior": None if view.from_header else "right" if 2 in view.flips else "left",
        },
        headline=figure.headline,
        drawing=Drawing(scan, lambda: _around_column(labels), figure, (shown, labels)),
        **tracing.provenance(),
    )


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


def _vertebrae(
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
            contour.solidity(contour.outline(mask)) < 0.62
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


def _name(vertebrae: list[Vertebra], lowest: str | None, remarks: Remarks) -> None:
    if lowest is None:
        remarks.note(
            "No sacrum was found, so levels are not named. Give the lowest body's level (--lowest L5)."
        )
        return
    for vertebra, level in zip(vertebrae, LEVELS[LEVELS.index(lowest) :], strict=False):
        vertebra.level = level
        if vertebra.gap_above:
            return


def _row(vertebrae: list[Vertebra], index: int, view: Sagittal) -> dict[str, Any]:
    vertebra, body = vertebrae[index], vertebrae[index].body
    row: dict[str, Any] = dict.fromkeys(ROW_KEYS) | {
        "body": vertebra.label,
        "level": vertebra.level,
        "slice": view.stored_slice(vertebra.slice),
    }
    if body is None:
        return row
    above = vertebrae[index + 1] if index + 1 < len(vertebrae) and not vertebra.gap_above else None
    below = vertebrae[index - 1] if index and not vertebrae[index - 1].gap_above else None
    anterior, middle, posterior = vertebra.heights
    lengths = (
        anterior,
        middle,
        posterior,
        body.depth,
        _disc(body, above.body) if above and above.body else np.nan,
    )
    for name, length in zip(_LENGTHS, lengths, strict=True):
        row |= {
            f"{name}_mm": view.spacing and length,
            f"{name}_px": length / (view.spacing[1] if view.spacing else 1),
        }
    row |= {"area_mm2": view.spacing and body.area, "area_px": np.count_nonzero(vertebra.mask)}
    row |= {"wedge_ratio": anterior / posterior, "biconcavity_ratio": middle / posterior}
    remaining = [row["wedge_ratio"], row["biconcavity_ratio"]]
    if neighbours := [other.heights for other in (above, below) if other and other.body]:
        against = vertebra.heights / np.mean(neighbours, axis=0)
        row["crush_ratio"] = against[2]
        # A normal L5 is low at the back only; a crushed body is low at both walls.
        remaining.append(max(against[0], against[2]))
    loss = max(0.0, 100 * (1 - min(remaining)))
    return row | {"height_loss_percent": loss, "loss_band": loss_band(loss)}


def _disc(lower: Body, upper: Body) -> float:
    """The mean of the three gaps between the plates, at right angles to them."""
    tops, bottoms = upper.heights[:, 1], lower.heights[:, 0]
    along = (tops[2] - tops[0]) + (bottoms[2] - bottoms[0])
    return max(
        float(((bottoms - tops) @ np.array([along[1], -along[0]])).mean() / np.linalg.norm(along)),
        0.0,
    )


def _lordosis(vertebrae: list[Vertebra], remarks: Remarks) -> dict[str, Any]:
    """From L1's upper plate to the lowest body's lower one; unnamed, over the lowest five bodies."""
    lumbar = [v for v in vertebrae if v.level and v.level.startswith("L")] or vertebrae[:5]
    usable = [(vertebra.name, vertebra.body) for vertebra in lumbar if vertebra.body]
    if len(usable) < 2:
        remarks.note("A lordosis angle needs two measured bodies.")
        return {}
    (lower_name, lower), (upper_name, upper) = usable[0], usable[-1]
    return {
        "lordosis_degrees": lower.plate_degrees(1) - upper.plate_degrees(0),
        "lordosis_upper_plate": f"{upper_name} upper",
        "lordosis_lower_plate": f"{lower_name} lower",
    }


def _around_column(labels: NDArray[Any]) -> ScanRegion:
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


def _figure(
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
