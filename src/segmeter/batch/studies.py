"""Echo studies: which clips count, and a biplane EF from the best of each apical view."""

from typing import Any, NamedTuple

from segmeter.batch.columns import COLUMNS
from segmeter.cases.case import Case
from segmeter.jobs.lv.figure import headline_of
from segmeter.jobs.lv.report import KEYS, over_beats
from segmeter.jobs.lv.review import review_pair
from segmeter.jobs.lv.views import NOT_APICAL
from segmeter.jobs.tracing import Remarks
from segmeter.measure.ventricle import Plane, beat_row, measure_plane
from segmeter.result import rounded
from segmeter.scan import Scan

RESERVED = frozenset(COLUMNS)


class Member(NamedTuple):
    """`named` is true for a clip that the user asked for itself, which is never skipped."""

    row: dict[str, Any]
    case: Case
    named: bool


def pair_views(members: list[Member], cache: dict[str, Any]) -> list[dict[str, Any]]:
    """Mark each member's row, and give one more row for each study that has both views."""
    studies: dict[str, list[Member]] = {}
    for member in members:
        if key := member.row.get("study") or member.row["study_key"]:
            studies.setdefault(key, []).append(member)
    rows = []
    for study in studies.values():
        for member in study:
            if (
                not member.named
                and member.case.state == "automatic"
                and (reason := _not_a_loop(member))
            ):
                member.row.update(
                    dict.fromkeys(
                        (*KEYS, "needs_review", "headline", "review_reasons", "warnings")
                    ),
                    status="skipped",
                    reason=reason,
                )
        best = [_best(study, view) for view in ("4ch", "2ch")]
        for member in study:
            member.row["stands_for_study"] = any(member is chosen for chosen in best)
        if best[0] and best[1] and best[0].row["planes"] == 1:
            rows.append(_biplane(best[0], best[1], cache))
    return rows


def _not_a_loop(member: Member) -> str | None:
    if member.case.record["source"]["shape"][0] == 1:
        return "A still, not a loop."
    if member.case.record["choices"]["view"] == "short-axis" and not member.row["needs_review"]:
        return None  # asked for as such
    apical = (
        member.row["view"] in ("4ch", "2ch")
        or member.row["method"] == "mean-shift"
        or not member.row["needs_review"]
    )
    return (
        None if apical and NOT_APICAL not in member.row["review_reasons"] else "Not an apical view."
    )


def _best(study: list[Member], view: str) -> Member | None:
    """Signed off before not, sound before doubtful, then the most beats."""
    usable = [m for m in study if m.row["view"] == view and m.row["ef_percent"] is not None]
    return max(
        usable,
        key=lambda m: (m.case.state == "accepted", not m.row["needs_review"], m.row["beats"]),
        default=None,
    )


def _biplane(four: Member, two: Member, cache: dict[str, Any]) -> dict[str, Any]:
    clips = f"{four.row['id']} + {two.row['id']}"
    key, stamp = f"{clips} {four.case.reader}", f"{four.case.stamp} {two.case.stamp}"
    if cache.get(key, {}).get("stamp") != stamp:
        first, second, remarks = _plane(four.case), _plane(two.case), Remarks()
        review_pair(first, second, ("4ch", "2ch"), remarks)
        whole_atria = None not in (four.row["atrial_volume_ml"], two.row["atrial_volume_ml"])
        beats = [
            beat_row(first, *pair, with_atrium=whole_atria, second=second)
            for pair in first.beats.pairs
        ]
        values = {
            name: four.row[name] for name in ("view", "beats", "heart_rate_bpm", "area_px")
        } | {"planes": 2}
        values |= over_beats(beats, four.case.summary["choices"]["bsa"])
        cache[key] = {
            "stamp": stamp,
            "values": rounded(dict.fromkeys(KEYS) | values),
            "doubts": remarks.doubts,
            "notes": remarks.notes,
        }
    stored = cache[key]
    doubts = stored["doubts"] + [
        f"{m.row['id']}: {m.row['review_reasons']}" for m in (four, two) if m.row["needs_review"]
    ]
    shared = {
        name: four.row.get(name)
        for name in ("method", "model", "segmeter_version", "patient_key", "study_key")
    }
    own = {
        name: cell
        for name, cell in four.row.items()
        if name not in RESERVED and two.row.get(name) == cell
    }
    return {
        "id": f"{four.row['id']} biplane",
        "job": "lv",
        "status": "done",
        "reason": "",
        "needs_review": bool(doubts),
        "review_state": "study",
        "headline": headline_of(stored["values"]),
        **stored["values"],
        "review_reasons": " ".join(doubts),
        "warnings": " ".join(stored["notes"]),
        "clips": clips,
        **shared,
        **own,
    }


def _plane(case: Case) -> Plane:
    """Only the ED and ES labels are needed, so the scan is not read again."""
    labels = case.labels()[
        [beat[f"{phase}_frame"] for beat in case.tables["beats"] for phase in ("ed", "es")]
    ]
    source = case.record["source"]
    spacing = (case.correction and case.correction.choices.get("spacing")) or source["spacing_mm"]
    grid = Scan(labels, spacing, aspect=source["aspect"])
    return measure_plane(
        grid,
        labels,
        grid.spacing,
        chosen=[(index, index + 1) for index in range(0, len(labels), 2)],
    )
