"""Reasons not to trust a traced ventricle, whoever traced it."""

from typing import Any

import numpy as np

from segmeter.algorithms import contour, masks
from segmeter.algorithms.scan_region import ScanRegion
from segmeter.jobs.screen import continuity_of, share_on_edge, untagged_split
from segmeter.jobs.tracing import Remarks
from segmeter.measure.discs import CAVITY
from segmeter.measure.ventricle import Plane, mean_length
from segmeter.scan import Scan

_MOST_ON_EDGE = 0.12
_MOST_COLOURED = 0.03
_MOST_EF_RANGE = 12


def key_frames(plane: Plane) -> list[int]:
    """The frames that the numbers are read from."""
    chosen = sorted({frame for pair in plane.beats.pairs for frame in pair})
    return chosen or [int(np.nanargmax(plane.sizes))]


def review_plane(scan: Scan, region: ScanRegion, plane: Plane, remarks: Remarks) -> None:
    untagged_split(scan, region, remarks)
    cavities = {frame: plane.labels[frame] == CAVITY for frame in key_frames(plane)}
    if max(share_on_edge(cavity, region.mask) for cavity in cavities.values()) > _MOST_ON_EDGE:
        remarks.doubt(
            "The ventricle is cut by the edge of the sector, so part of its wall is not seen."
        )
    largest = plane.labels[int(np.nanargmax(plane.sizes))] == CAVITY
    if (
        scan.colour is not None
        and max(scan.coloured_share(f, largest) for f in range(len(scan.frames))) > _MOST_COLOURED
    ):
        remarks.doubt("Colour Doppler lies over the cavity and hides its border.")
    if not all(_plausible(plane, frame, cavity) for frame, cavity in cavities.items()):
        remarks.doubt("The contour's shape or size is not that of a left ventricle.")
    if untraced := int(np.isnan(plane.sizes).sum()):
        say = remarks.note if plane.beats.basis == "chosen" else remarks.doubt
        say(f"No ventricle is traced in {untraced} of {len(plane.sizes)} frames.")
    if len(scan.frames) > 1:
        _review_clip(scan, plane, remarks)


def _plausible(plane: Plane, frame: int, cavity: masks.Mask) -> bool:
    ring, found = contour.outline(cavity) * plane.pixel, plane.chambers[frame]
    if found is None:
        return bool(4 * np.pi * contour.area(ring) > 0.6 * contour.length(ring, closed=True) ** 2)
    slimness = found.length / max(float(found.diameters.max()), 1e-9)
    sized = plane.spacing is None or 15 < found.length < 140
    return contour.solidity(ring) > 0.85 and 0.95 < slimness < 4.5 and sized


def _review_clip(scan: Scan, plane: Plane, remarks: Remarks) -> None:
    order, sizes, beats = continuity_of(scan), plane.sizes, plane.beats
    if order.frozen:
        remarks.doubt("The clip is frozen: its picture stands still for all or much of it.")
    steps = np.abs(np.diff(sizes[np.isfinite(sizes)]))
    slow = scan.times is not None and np.median(np.diff(scan.times)) > 0.06
    swing = max(np.nanmax(sizes) - np.nanmin(sizes), 0.2 * np.nanmax(sizes))
    if order.shuffled:
        remarks.doubt("The frames are out of order in time.")
    elif len(steps) >= 10 and not slow and steps.max() > 0.55 * swing:
        remarks.doubt(
            "The cavity's size jumps between frames: they are out of order, or the contour slips."
        )
    if len(sizes) == 2 or not beats.pairs:
        return
    if beats.basis == "extremes":
        remarks.note(
            "The clip holds no largest cavity followed by a smallest, so its extremes are taken as "
            "ED and ES."
        )
    elif beats.basis == "edges":
        remarks.note("The clip holds one contraction only; its two ends are taken as ED and ES.")
    if (
        beats.basis in ("extremes", "edges")
        and scan.times is not None
        and np.ptp(scan.times) < 0.18
    ):
        remarks.doubt("The clip is too short to hold a whole contraction.")


def review_beats(rows: list[dict[str, Any]], remarks: Remarks) -> None:
    name, key = (
        ("area change", "area_change_percent")
        if rows[0]["ef_percent"] is None
        else ("EF", "ef_percent")
    )
    values = [row[key] for row in rows]
    if np.ptp(values) > _MOST_EF_RANGE:
        remarks.doubt(
            f"The beats disagree: their {name} runs from {min(values):.0f} to {max(values):.0f} %."
        )
    if not 5 < np.mean(values) < 88:
        remarks.doubt(f"An {name} of {np.mean(values):.0f} % is not plausible.")


def review_pair(
    first: Plane, second: Plane, views: tuple[str | None, str | None], remarks: Remarks
) -> None:
    if views[0] is not None and views[0] == views[1]:
        remarks.doubt(f"Both clips look like {views[0]} views; biplane needs a 4ch and a 2ch.")
    if first.spacing and second.spacing:
        shorter, longer = sorted([mean_length(first), mean_length(second)])
        if shorter < 0.9 * longer:
            remarks.doubt(
                f"The long axis is {shorter:.0f} mm in one view and {longer:.0f} mm in the other, "
                "which suggests foreshortening."
            )
    else:
        remarks.note(
            "Not both views are calibrated: they are scaled to the same long axis for the EF, and "
            "give no millilitres."
        )
