"""From traced bodies to their heights, ratios, names and `Result`."""

from typing import Any

import numpy as np

from segmeter.jobs.spine.column import Vertebra, name_levels, vertebrae_of
from segmeter.jobs.spine.figure import around_column, figure_of
from segmeter.jobs.spine.orientation import Sagittal
from segmeter.jobs.tracing import UNCALIBRATED, Remarks, Tracing
from segmeter.measure.vertebra import Body, loss_band
from segmeter.result import Drawing, Result, rounded
from segmeter.scan import Scan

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


def report(scan: Scan, view: Sagittal, tracing: Tracing, lowest: str | None) -> Result:
    """`tracing.labels` lie on the scan's own grid."""
    labels = view.of(tracing.labels)
    remarks = tracing.remarks
    pixel = view.spacing or (view.aspect, 1.0)
    for note in scan.notes + (() if view.spacing else (UNCALIBRATED,)):
        remarks.note(note)
    shown = Scan(view.of(scan.frames), aspect=view.aspect, affine=np.eye(4))
    vertebrae = vertebrae_of(shown.frames, labels, pixel, remarks)
    name_levels(vertebrae, lowest, remarks)
    rows = [rounded(_row(vertebrae, index, view)) for index in range(len(vertebrae))]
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
    figure = figure_of(vertebrae, labels, pixel, measurements)
    return Result(
        job="spine",
        measurements=rounded(measurements),
        tables={"vertebrae": rows},
        choices={
            "lowest": lowest,
            "anterior": None if view.from_header else "right" if 2 in view.flips else "left",
        },
        headline=figure.headline,
        drawing=Drawing(scan, lambda: around_column(labels), figure, (shown, labels)),
        **tracing.provenance(),
    )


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
