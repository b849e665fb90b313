"""The headline, calipers and area curve of traced lesions."""

from typing import Any

import numpy as np

from segmeter.measure.section import Section
from segmeter.render.figure import Curve, Figure, Mark, Panel
from segmeter.scan import Scan


def _length(values: dict[str, Any], name: str) -> str:
    millimetres = values[f"{name}_mm"]
    return f"{values[f'{name}_px']:.0f} px" if millimetres is None else f"{millimetres:.1f} mm"


def figure_of(
    scan: Scan,
    m: dict[str, Any],
    sections: dict[tuple[int, int], Section],
    rows: list[dict[str, Any]],
) -> Figure:
    if not m["lesions"]:
        return Figure("No lesion found", [Panel(len(scan.frames) // 2, "")])
    area = f"{m['area_px']} px" if m["area_mm2"] is None else f"{m['area_mm2']:.1f} mm2"
    headline = "Lesion" if m["lesions"] == 1 else f"{m['lesions']} lesions, the largest"
    headline += f" {_length(m, 'long_axis')[:-3]} x {_length(m, 'short_axis')}, area {area}"
    headline += "" if m["volume_ml"] is None else f", volume {m['volume_ml']:.2f} ml"
    marks: dict[int, list[Mark]] = {}
    for (frame, label), section in sections.items():
        name = f"{label}: " if m["lesions"] > 1 else ""
        marks.setdefault(frame, []).extend(
            [
                Mark(section.long_axis, "caliper", name + _length(section.values, "long_axis")),
                Mark(section.short_axis, "caliper", _length(section.values, "short_axis")),
            ]
        )
    key = "area_px" if any(row["area_mm2"] is None for row in rows) else "area_mm2"
    areas = np.full(len(scan.frames), np.nan)
    for row in rows:
        if row["lesion"] == m["lesion"]:
            areas[row["frame"]] = row[key]
    title = f"Largest section, frame {m['frame']}" if len(scan.frames) > 1 else ""
    return Figure(
        headline,
        [Panel(m["frame"], title, marks[m["frame"]])],
        Curve(f"Area, {key[5:]}", areas, {m["frame"]: "largest"}),
        marks,
    )
