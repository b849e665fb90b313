"""From a traced ventricle to its `Result`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from segmeter.algorithms.scan_region import ScanRegion
from segmeter.errors import InputError
from segmeter.jobs.lv import review
from segmeter.jobs.lv.figure import figure_of
from segmeter.jobs.lv.views import VIEWS
from segmeter.jobs.screen import share_on_edge
from segmeter.jobs.tracing import Remarks, Tracing, calibration
from segmeter.measure.discs import ATRIUM
from segmeter.measure.ventricle import BEAT_KEYS, Plane, beat_row, frame_row, measure_plane
from segmeter.result import Drawing, Result, rounded
from segmeter.scan import Scan

_SPREAD = {
    key: key.replace(f"_{unit}", f"_sd_{unit}")
    for key, unit in (
        ("ef_percent", "percent"),
        ("edv_ml", "ml"),
        ("esv_ml", "ml"),
        ("stroke_volume_ml", "ml"),
    )
}
_INDEXED = {
    key: f"{key}_per_m2" for key in ("edv_ml", "esv_ml", "stroke_volume_ml", "atrial_volume_ml")
}
KEYS = (
    *("view", "planes", "beats", "heart_rate_bpm"),
    *BEAT_KEYS,
    *_SPREAD.values(),
    *_INDEXED.values(),
    *("area_px", "area_mm2", "length_mm", "volume_ml"),
)


@dataclass
class TracedView:
    scan: Scan
    region: ScanRegion
    tracing: Tracing
    view: str | None
    beats: Sequence[tuple[int, int]] | None = None

    def __post_init__(self) -> None:
        traced = self.tracing.labels.max(axis=0) > 0
        spacing = calibration(self.scan, traced, self.tracing.remarks)
        self.plane = measure_plane(
            self.scan,
            self.tracing.labels,
            spacing,
            short_axis=self.view == "short-axis",
            chosen=self.beats,
            cache=self.tracing.cache,
        )


def check_choices(view: str | None, bsa: float | None) -> None:
    if view is not None and view not in VIEWS:
        raise InputError(f"There is no view {view!r}. Choose from: {', '.join(VIEWS)}.")
    if bsa is not None and not 0 < bsa < 5:
        raise InputError(
            f"bsa is {bsa!r}; give the body surface area in square metres, such as 1.9."
        )


def report(first: TracedView, second: TracedView | None = None, bsa: float | None = None) -> Result:
    scan, plane, remarks = first.scan, first.plane, first.tracing.remarks
    measurements: dict[str, Any] = dict.fromkeys(KEYS) | {"view": first.view, "beats": 0}
    other = report(second) if second else None
    beats: list[dict[str, Any]] = []
    if plane.found:
        review.review_plane(scan, first.region, plane, remarks)
        partner = _partner(first, second, other, remarks) if second and other else None
        with_atrium = all(
            _whole_atrium(view) for view in (first, second if partner else None) if view
        )
        beats = [
            {"beat": number, "ed_frame": ed, "es_frame": es}
            | beat_row(plane, ed, es, with_atrium=with_atrium, second=partner)
            for number, (ed, es) in enumerate(plane.beats.pairs, 1)
        ]
        measurements |= frame_row(plane, int(np.nanargmax(plane.sizes)))
        measurements |= {"planes": 2 if partner else 1, "beats": len(beats)}
        measurements |= {"heart_rate_bpm": plane.beats.heart_rate_bpm} | over_beats(beats, bsa)
        _explain_gaps(first, measurements, with_atrium)
    else:
        remarks.doubt(
            "No left ventricle was found: this does not look like an apical or short-axis echo."
        )
    if beats:
        review.review_beats(beats, remarks)
    frames = [
        {"frame": frame, "time_s": None if scan.times is None else scan.times[frame]}
        | frame_row(plane, frame)
        for frame in range(len(scan.frames))
    ]
    measurements = rounded(measurements)
    figure = figure_of(plane, measurements)
    return Result(
        job="lv",
        measurements=measurements,
        tables={
            "frames": [rounded(row) for row in frames],
            "beats": [rounded(row) for row in beats],
        },
        choices={
            "view": first.view,
            "bsa": bsa,
            "beats": first.beats and [list(pair) for pair in first.beats],
        },
        headline=figure.headline,
        second_view=other,
        drawing=Drawing(scan, lambda: first.region, figure),
        **first.tracing.provenance(),
    )


def _partner(
    first: TracedView, second: TracedView, other: Result, remarks: Remarks
) -> Plane | None:
    for reason in other.review_reasons:
        remarks.doubt(f"Second view: {reason}")
    if "short-axis" in (first.view, second.view) or not (
        first.plane.beats.pairs and second.plane.beats.pairs
    ):
        remarks.doubt(
            "The two views do not both hold a long-axis beat, so the result is from the first alone."
        )
        return None
    review.review_pair(first.plane, second.plane, (first.view, second.view), remarks)
    return second.plane


def _whole_atrium(view: TracedView) -> bool:
    atria = [view.plane.labels[es] == ATRIUM for _, es in view.plane.beats.pairs]
    return all(atrium.any() and share_on_edge(atrium, view.region.mask) < 0.08 for atrium in atria)


def over_beats(beats: list[dict[str, Any]], bsa: float | None) -> dict[str, float]:
    values = {key: [row[key] for row in beats if row[key] is not None] for key in BEAT_KEYS}
    means = {key: float(np.mean(found)) for key, found in values.items() if found}
    spreads = {
        name: float(np.std(values[key], ddof=1))
        for key, name in _SPREAD.items()
        if len(values[key]) > 1
    }
    indexed = {name: means[key] / bsa for key, name in _INDEXED.items() if bsa and key in means}
    return means | spreads | indexed


def _explain_gaps(view: TracedView, measurements: dict[str, Any], with_atrium: bool) -> None:
    note = view.tracing.remarks.note
    if view.view == "short-axis":
        note(
            "Discs do not apply in short axis: there is an area change, and no volume, EF or strain."
        )
    elif not with_atrium:
        note("The atrium is not wholly traced inside the sector at ES, so its volume is not given.")
    if not measurements["beats"]:
        note("A cavity of one size has no ED and ES, so there are no values for a beat.")
    elif measurements["heart_rate_bpm"] is None:
        lack = "has no timing" if view.scan.times is None else "holds less than two beats"
        note(f"The clip {lack}, so there is no heart rate.")
