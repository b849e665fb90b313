"""The headline, discs and volume curve of a traced ventricle."""

from typing import Any

import numpy as np

from segmeter.jobs.lv import review
from segmeter.measure.ventricle import Plane
from segmeter.render.figure import Curve, Figure, Mark, Panel


def headline_of(m: dict[str, Any]) -> str:
    if m["area_px"] is None:
        return "No left ventricle found"
    name = "biplane" if m["planes"] == 2 else m["view"] or "one plane"
    if not m["beats"]:
        volume = "" if m["volume_ml"] is None else f", volume {m['volume_ml']:.0f} ml"
        area = f"{m['area_px']:.0f} px" if m["area_mm2"] is None else f"{m['area_mm2']:.0f} mm2"
        return f"Cavity area {area}{volume} ({name})"
    source = f"({name}, {m['beats']} beat{'s' if m['beats'] > 1 else ''})"
    if m["ef_percent"] is None:
        return f"Area change {m['area_change_percent']:.0f} % {source}"
    volumes = "" if m["edv_ml"] is None else f", EDV {m['edv_ml']:.0f} ml, ESV {m['esv_ml']:.0f} ml"
    return f"EF {m['ef_percent']:.0f} %{volumes} {source}"


def figure_of(plane: Plane, measurements: dict[str, Any]) -> Figure:
    def panel(frame: int, title: str) -> Panel:
        found = plane.chambers[frame]
        marks = [Mark(disc / plane.pixel, "guide") for disc in found.discs] if found else []
        marks += [Mark(found.axis / plane.pixel, "caliper")] if found else []
        return Panel(frame, f"{title}frame {frame}", marks)

    if not plane.beats.pairs:
        return Figure(
            headline_of(measurements),
            [panel(review.key_frames(plane)[0] if plane.found else 0, "")],
        )
    ed, es = plane.beats.pairs[0]
    short_axis = measurements["view"] == "short-axis"
    what = "Cavity area" if short_axis else "Volume in this plane"
    if plane.spacing and not short_axis:
        title, values = f"{what}, ml", plane.sizes / 1000
    else:
        title, values = f"{what}, % of the largest", 100 * plane.sizes / np.nanmax(plane.sizes)
    named = {
        frame: name
        for pair in plane.beats.pairs
        for frame, name in zip(pair, ("ED", "ES"), strict=True)
    }
    panels = [panel(ed, "End diastole, "), panel(es, "End systole, ")]
    return Figure(
        headline_of(measurements),
        panels,
        Curve(title, values, named),
        {frame: panel(frame, "").marks for frame in named},
    )
