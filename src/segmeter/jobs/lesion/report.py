"""From traced lesions to a `Result`, for `lesion` and `breast` alike."""

import math
from typing import Any

import numpy as np

from segmeter.algorithms.window import Box
from segmeter.errors import InputError
from segmeter.jobs import screen
from segmeter.jobs.lesion.figure import figure_of
from segmeter.jobs.tracing import Remarks, Tracing, calibration
from segmeter.measure.section import GREY_KEYS, SECTION_KEYS, Section, measure_section
from segmeter.parallel import each
from segmeter.result import Drawing, Result, rounded
from segmeter.scan import Scan

KEYS = ("lesions", "lesion", "frame", *SECTION_KEYS, "third_axis_mm", "volume_ml")
_MOST_COLOURED = 0.03
_MOST_ON_EDGE = 0.15


def report(
    job: str,
    scan: Scan,
    tracing: Tracing,
    choices: dict[str, Any],
    second_plane: Result | None = None,
) -> Result:
    labels, remarks = tracing.labels, tracing.remarks
    unknown = [frame for frame in range(len(labels)) if frame not in tracing.cache]
    tracing.cache.update(
        zip(unknown, each(lambda f: _sections(scan, labels[f], f), unknown), strict=True)
    )
    sections: dict[tuple[int, int], Section] = {}
    for frame, (in_frame, own) in sorted(tracing.cache.items()):
        sections |= {(frame, label): section for label, section in in_frame.items()}
        remarks.add(own)
    frames = [
        rounded({"lesion": label, "frame": frame} | section.values)
        for (frame, label), section in sections.items()
    ]
    lesions = []
    for label in sorted({label for _, label in sections}):
        rows = [row for row in frames if row["lesion"] == label]
        extent = {"first_frame": rows[0]["frame"], "last_frame": rows[-1]["frame"]}
        lesions.append(max(rows, key=_size) | extent)
        _review(scan, labels[lesions[-1]["frame"]] == label, label, remarks)
    measurements: dict[str, Any] = dict.fromkeys(KEYS) | {"lesions": len(lesions)}
    if lesions:
        measurements |= {
            key: value for key, value in max(lesions, key=_size).items() if key in KEYS
        }
    else:
        remarks.note("No lesion was found, so there is nothing to measure.")
    if second_plane is not None:
        measurements |= rounded(_with_second_plane(measurements, second_plane, remarks))
    figure = figure_of(scan, measurements, sections, frames)
    return Result(
        job=job,
        measurements=measurements,
        tables={"lesions": lesions, "frames": frames},
        choices=choices,
        headline=figure.headline,
        second_view=second_plane,
        drawing=Drawing(scan, lambda: screen.region_of(scan), figure),
        **tracing.provenance(),
    )


def _size(row: dict[str, Any]) -> float:
    return float(row["area_mm2"] or row["area_px"] * 1e-9)


def _sections(scan: Scan, labels: Any, frame: int) -> tuple[dict[int, Section], Remarks]:
    sections, remarks = {}, Remarks()
    for label in range(1, int(labels.max()) + 1):
        mask = labels == label
        if mask.any():
            section = measure_section(
                scan.frames[frame], mask, scan.aspect, calibration(scan, mask, remarks)
            )
            if scan.coloured_share(frame, mask) > _MOST_COLOURED:
                section.values.update(dict.fromkeys(GREY_KEYS))
                remarks.doubt(
                    "Colour lies over the lesion: it hides the border, and grey levels are not measured."
                )
            if not section.one_piece:
                remarks.doubt(
                    f"Lesion {label} has holes or several pieces: its area counts them, and its axes do not."
                )
            sections[label] = section
    return sections, remarks


def _review(scan: Scan, mask: Any, label: int, remarks: Remarks) -> None:
    box = Box.around(mask)
    rows, cols = mask.shape
    if (
        min(box.top, box.left, rows - box.bottom, cols - box.right) < 0.01 * max(rows, cols)
        and screen.share_on_edge(mask, np.ones_like(mask)) > _MOST_ON_EDGE
    ):
        remarks.doubt(
            f"Lesion {label} is cut by the picture's edge, so it is larger than measured."
        )
    if min(box.height, box.width) < 4:
        remarks.doubt(f"Lesion {label} is under 4 pixels across, too small to measure well.")


def _with_second_plane(first: dict[str, Any], other: Result, remarks: Remarks) -> dict[str, Any]:
    """The second plane shares the first one's depth; what it adds is its width."""
    if not isinstance(other, Result) or "width_mm" not in other.measurements:
        raise InputError("second_plane must be the lesion's Result in the plane at right angles.")
    for reason in other.review_reasons:
        remarks.doubt(f"Second plane: {reason}")
    second = other.measurements
    if first["long_axis_mm"] is None or second["width_mm"] is None:
        remarks.note("A volume needs the lesion traced and calibrated in both planes.")
        return {}
    shallower, deeper = sorted([first["depth_mm"], second["depth_mm"]])
    if shallower < 0.7 * deeper:
        remarks.doubt(
            f"The lesion is {shallower:.1f} mm deep in one plane and {deeper:.1f} mm in the other: they do not cross at its middle."
        )
    volume = (
        math.pi / 6 * first["long_axis_mm"] * first["short_axis_mm"] * second["width_mm"] / 1000
    )
    return {"third_axis_mm": second["width_mm"], "volume_ml": volume}
