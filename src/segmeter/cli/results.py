"""A run's results on the terminal."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typer

from segmeter.batch.run import Batch
from segmeter.cases.case import Case
from segmeter.cli.output import complain, say, say_json, say_values

_MOST_LISTED = 20
_NESTED = ("measurements", "review_reasons", "warnings", "choices", "parameters", "model")


def show(batch: Batch, *, as_json: bool) -> None:
    done = [row for row in batch.rows if row["status"] == "done"]
    for row in batch.rows if as_json else ():
        say_json(_with_record(row, batch.folder))
    if not as_json:
        _show_text(batch, done)
    for row in batch.failed:
        complain(
            row["reason"]
            if row["id"] in row["reason"] or len(batch.rows) == 1
            else f"{row['id']}: {row['reason']}"
        )
    refused = [row for row in done if row["reason"]]
    for row in refused:
        say(f"{row['id']}: {row['reason']}", "yellow", error=True)
    if batch.failed:
        raise typer.Exit(2 if len(batch.rows) == 1 else 1)


def _with_record(row: dict[str, Any], output: Path) -> dict[str, Any]:
    """A row of the table, with its case's own lists and mappings in place of flat text."""
    if row["status"] != "done" or "folder" not in row:
        return row
    record = Case(output / row["folder"]).summary
    nested = {key: record[key] for key in _NESTED}
    if row["review_state"] == "rejected":
        nested["measurements"] = dict.fromkeys(record["measurements"])
    flat = {key: value for key, value in row.items() if key not in record["measurements"]}
    return flat | nested | {"folder": str(output / row["folder"])}


def _show_text(batch: Batch, done: list[dict[str, Any]]) -> None:
    if len(done) == 1 and len(batch.failed) == 0 and done[0]["review_state"] != "rejected":
        case = Case(batch.folder / done[0]["folder"])
        state = "" if case.state == "automatic" else f" ({case.state})"
        say_result(
            done[0]["id"] + state,
            case.summary
            | {"needs_review": case.summary["needs_review"] and done[0]["needs_review"]},
            case.tables.get("vertebrae"),
        )
        say(f"Saved in {case.folder}")
    elif len(batch.rows) > 1 or done:
        for row in sorted(done, key=lambda row: not row["needs_review"])[:_MOST_LISTED]:
            flag = f"  [NEEDS REVIEW] {row['review_reasons']}" if row["needs_review"] else ""
            say(f"{row['id']}: {row['headline']}{flag}", "yellow" if flag else None)
    if len(batch.rows) > 1:
        counts = Counter(row["status"] for row in batch.rows)
        doubtful = sum(bool(row["needs_review"]) for row in done)
        say(
            f"{counts['done']} done ({batch.reused} already were, {doubtful} need review), {counts['skipped']} skipped, {counts['failed']} failed.",
            bold=True,
        )
        say(f"See {batch.folder / 'report.html'} and summary.csv.")


def say_result(
    name: str, summary: Mapping[str, Any], vertebrae: list[dict[str, Any]] | None = None
) -> None:
    doubts = summary["review_reasons"] if summary["needs_review"] else []
    say(
        f"{name}: {summary['headline']}" + "  [NEEDS REVIEW]" * bool(doubts),
        "yellow" if doubts else None,
        bold=True,
    )
    for reason in doubts:
        say(f"  ! {reason}", "yellow")
    values = summary["measurements"]
    calibrated = values.get("area_mm2") is not None
    # With beats, the largest frame's own size only repeats the ED's.
    repeated = ("area_px", "area_mm2", "length_mm", "volume_ml") if values.get("beats") else ()
    say_values(
        {
            key: value
            for key, value in values.items()
            if key not in repeated and not (calibrated and key.endswith("_px"))
        }
    )
    for row in reversed(vertebrae or []):
        unit = "px" if row["anterior_height_mm"] is None else "mm"
        heights = [row[f"{place}_height_{unit}"] for place in ("anterior", "middle", "posterior")]
        measured = (
            "not measured"
            if None in heights
            else f"heights {', '.join(f'{h:.1f}' for h in heights)} {unit}; loss {row['loss_band']} %"
        )
        say(f"  {row['level'] or 'body ' + str(row['body']):<8}{measured}")
    for note in summary["warnings"]:
        if note not in summary["review_reasons"]:
            say(f"  note: {note}")
