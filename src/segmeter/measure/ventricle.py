"""A traced echo clip's volumes, beats and strain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import contour
from segmeter.measure.beats import Beats, find_beats
from segmeter.measure.discs import ATRIUM, CAVITY, Chamber, chamber, disc_volume
from segmeter.parallel import each
from segmeter.scan import Scan, Spacing

BEAT_KEYS = (
    "ef_percent",
    "edv_ml",
    "esv_ml",
    "stroke_volume_ml",
    "ed_length_mm",
    "es_length_mm",
    "longitudinal_strain_percent",
    "atrial_volume_ml",
    "area_change_percent",
    "ed_area_px",
    "es_area_px",
    "ed_area_mm2",
    "es_area_mm2",
)


@dataclass(frozen=True)
class Plane:
    """One view, measured frame by frame: in millimetres, or with no `spacing` in pixel widths.

    `chambers` holds None for an untraced frame, and for every frame of a short-axis view.
    """

    labels: NDArray[np.uint8]
    spacing: Spacing | None
    pixel: Spacing
    areas_px: NDArray[np.float64]
    chambers: list[Chamber | None]
    sizes: NDArray[np.float64]
    beats: Beats

    @property
    def found(self) -> bool:
        return bool(np.isfinite(self.sizes).any())


def measure_plane(
    scan: Scan,
    labels: NDArray[np.uint8],
    spacing: Spacing | None,
    *,
    short_axis: bool = False,
    chosen: Sequence[tuple[int, int]] | None = None,
    cache: dict[int, Any] | None = None,
) -> Plane:
    pixel = spacing or (scan.aspect, 1.0)
    known = {} if cache is None else cache
    basis = (pixel, short_axis)

    def measure_frame(frame: int) -> None:
        area = np.count_nonzero(labels[frame] == CAVITY) or np.nan
        known[frame] = (basis, area, None if short_axis else chamber(labels[frame], pixel))

    each(measure_frame, [f for f in range(len(labels)) if f not in known or known[f][0] != basis])
    areas = np.array([known[frame][1] for frame in range(len(labels))], float)
    chambers = [known[frame][2] for frame in range(len(labels))]
    sizes = (
        areas if short_axis else np.array([found.volume if found else np.nan for found in chambers])
    )
    beats = find_beats(sizes, scan.times, scan.r_waves)
    if chosen is not None:
        pairs = [pair for pair in chosen if np.isfinite(sizes[list(pair)]).all()]
        beats = Beats(pairs, "chosen", beats.heart_rate_bpm)
    return Plane(labels, spacing, pixel, areas, chambers, sizes, beats)


def frame_row(plane: Plane, frame: int) -> dict[str, Any]:
    found, area = plane.chambers[frame], plane.areas_px[frame]
    return {
        "area_px": area,
        "area_mm2": area * plane.pixel[0] * plane.pixel[1] if plane.spacing else None,
        "length_mm": found.length if found and plane.spacing else None,
        "volume_ml": found.volume / 1000 if found and plane.spacing else None,
    }


def beat_row(
    plane: Plane, ed: int, es: int, *, with_atrium: bool, second: Plane | None = None
) -> dict[str, Any]:
    """BEAT_KEYS. With a `second` plane, volumes join this beat with that plane's mean beat."""
    row: dict[str, Any] = dict.fromkeys(BEAT_KEYS)
    for phase, frame in (("ed", ed), ("es", es)):
        measured = frame_row(plane, frame)
        row |= {f"{phase}_{key}": measured[key] for key in ("area_px", "area_mm2", "length_mm")}
    row["area_change_percent"] = 100 * (1 - plane.areas_px[es] / plane.areas_px[ed])
    full, empty = plane.chambers[ed], plane.chambers[es]
    if full is None or empty is None:
        return row
    atrium = chamber(plane.labels[es], plane.pixel, ATRIUM) if with_atrium else None
    strains = [_strain(full, empty)]
    edv, esv, atrial = full.volume, empty.volume, atrium.volume if atrium else None
    calibrated = plane.spacing is not None
    if second is not None:
        fulls, empties = (phase_chambers(second, phase) for phase in (0, 1))
        calibrated = calibrated and second.spacing is not None
        # With no common unit, the two views are taken to show the same long axis.
        scale = 1.0 if calibrated else mean_length(plane) / mean_length(second)
        edv, esv = _biplane(full, fulls, scale), _biplane(empty, empties, scale)
        strains.append(
            float(np.mean([_strain(*pair) for pair in zip(fulls, empties, strict=True)]))
        )
        others = [
            chamber(second.labels[frame], second.pixel, ATRIUM) for _, frame in second.beats.pairs
        ]
        atria = [other for other in others if other]
        atrial = _biplane(atrium, atria, scale) if atrium and atria else None
    row |= {"ef_percent": 100 * (1 - esv / edv), "longitudinal_strain_percent": np.mean(strains)}
    if calibrated:
        volumes = {
            "edv_ml": edv,
            "esv_ml": esv,
            "stroke_volume_ml": edv - esv,
            "atrial_volume_ml": atrial,
        }
        row |= {key: volume / 1000 for key, volume in volumes.items() if volume is not None}
    return row


def phase_chambers(plane: Plane, phase: int) -> list[Chamber]:
    """The chambers at every ED (phase 0) or every ES (phase 1)."""
    return [found for pair in plane.beats.pairs if (found := plane.chambers[pair[phase]])]


def mean_length(plane: Plane) -> float:
    return float(np.mean([found.length for found in phase_chambers(plane, 0)]))


def _biplane(first: Chamber, others: list[Chamber], scale: float) -> float:
    length = max(first.length, scale * float(np.mean([other.length for other in others])))
    return disc_volume(
        length, first.diameters, scale * np.mean([o.diameters for o in others], axis=0)
    )


def _strain(full: Chamber, empty: Chamber) -> float:
    return 100 * (contour.length(empty.wall) / contour.length(full.wall) - 1)
