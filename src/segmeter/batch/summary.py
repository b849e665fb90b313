"""A results folder's table. It is worked out from the case folders, so corrections reach it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from segmeter.batch import studies
from segmeter.batch.discovery import RUN_FILE
from segmeter.batch.report import write_report
from segmeter.cases.case import Case, case_folders
from segmeter.errors import InputError
from segmeter.io.atomic import replacing
from segmeter.io.reading import RESULT_FILE, naming
from segmeter.io.records import read_json, write_json
from segmeter.io.table import write_table
from segmeter.result import read_record

FORMAT_VERSION = 1
SUMMARY_FILE = "summary.csv"
_LISTING = threading.Lock()  # a viewer adds cases while it rewrites the tables


@dataclass
class Entry:
    """One input of a run. `input` is empty for a manifest's case, and `columns` are its own."""

    id: str
    job: str
    folder: str
    input: str
    status: str = "not run"
    reason: str = ""
    named: bool = True
    columns: dict[str, str] = field(default_factory=dict)


def read_entries(output: Path) -> list[Entry]:
    """The inputs of every run into this folder, and any cases saved into it by other means."""
    entries = _read_run(output)["entries"]
    listed = {entry.folder for entry in entries}
    for folder in case_folders(output):
        name = "." if folder == output else folder.name
        if name not in listed and (owner := owner_of(folder)):
            entries.append(
                Entry(
                    folder.absolute().name,
                    owner[0],
                    name,
                    "" if owner[1] == folder.name else owner[1],
                    "done",
                )
            )
    return entries


def owner_of(folder: Path) -> tuple[str, str] | None:
    """The job and the source of the result in a folder; its name stands in for a withheld source."""
    try:
        record = read_record(folder)
        return record["job"], record["source"]["path"] or folder.name
    except (InputError, KeyError):
        return None


def announce(output: Path, entries: Sequence[Entry]) -> list[Entry]:
    """Add entries to the folder's list, in place of their earlier selves."""
    with _LISTING:
        return _announce(output, entries)


def _announce(output: Path, entries: Sequence[Entry]) -> list[Entry]:
    listed = {entry.folder: entry for entry in read_entries(output)}
    # A rerun that is interrupted must not hide what an earlier run finished.
    listed |= {e.folder: e for e in entries if e.status != "not run" or e.folder not in listed}
    merged = list(listed.values())
    output.mkdir(parents=True, exist_ok=True)
    _write_run(output, merged, _read_run(output)["studies"])
    return merged


def update(output: Path, entries: Sequence[Entry] = ()) -> list[dict[str, Any]]:
    """Rewrite summary.csv, one more for each reader, and report.html; give the rows."""
    merged, cache = announce(output, entries), _read_run(output)["studies"]
    rows, cases = _rows(output, merged, None, cache)
    readers = {correction.reader for case in cases.values() for correction in case.corrections}
    tables = {SUMMARY_FILE: rows} | {
        f"summary-{reader}.csv": _rows(output, merged, reader, cache)[0] for reader in readers
    }
    for name, table in tables.items():
        with replacing(output / name) as draft:
            write_table(draft, table)
    with replacing(output / "report.html") as draft:
        write_report(draft, rows, {folder: case.preview for folder, case in cases.items()})
    with _LISTING:
        _write_run(output, read_entries(output), cache)
    return rows


def _rows(
    output: Path, entries: list[Entry], reader: str | None, cache: dict[str, Any]
) -> tuple[list[dict[str, Any]], dict[str, Case]]:
    cases = {entry.folder: Case(output / entry.folder, reader) for entry in entries}
    rows = [row_of(output, entry, cases[entry.folder]) for entry in entries]
    done = {row["folder"]: cases[row["folder"]] for row in rows if row["status"] == "done"}
    members = [
        studies.Member(row, done[entry.folder], entry.named and "study" not in entry.columns)
        for entry, row in zip(entries, rows, strict=True)
        if entry.job == "lv" and entry.folder in done
    ]
    return rows + studies.pair_views(members, cache), done


def row_of(output: Path, entry: Entry, case: Case | None = None) -> dict[str, Any]:
    row: dict[str, Any] = {
        "id": entry.id,
        "job": entry.job,
        "status": entry.status,
        "reason": entry.reason,
    }
    if entry.status == "done":
        case = case or Case(output / entry.folder)
        try:
            row |= _measured(case)
        except InputError as error:
            gone = not (case.folder / RESULT_FILE).exists()
            row |= {"status": "not run"} if gone else {"status": "failed", "reason": str(error)}
    row |= {"folder": entry.folder} | ({"input": entry.input} if entry.input else {})
    # A manifest's own ef_percent must not pass for ours.
    return row | {
        f"manifest_{name}" if name in studies.RESERVED else name: cell
        for name, cell in entry.columns.items()
    }


def _measured(case: Case) -> dict[str, Any]:
    shown, source, correction = case.summary, case.record["source"], case.correction
    reasons = (
        shown["review_reasons"]
        + ["A correction was made on an earlier version of the source, and is not used."]
        * case.stale
    )
    values = (
        dict.fromkeys(shown["measurements"]) if case.state == "rejected" else shown["measurements"]
    )
    return {
        "needs_review": bool(reasons) and case.state != "accepted",
        "review_state": "stale correction" if case.stale else case.state,
        "headline": "Rejected" if case.state == "rejected" else shown["headline"],
        **values,
        "review_reasons": " ".join(reasons),
        "warnings": " ".join(w for w in shown["warnings"] if w not in reasons),
        "reader": correction and correction.reader,
        "method": shown["method"],
        "model": shown["model"] and f"{shown['model']['name']} {shown['model']['sha256'][:12]}",
        "segmeter_version": case.record["segmeter_version"],
        "patient_key": source["patient_key"],
        "study_key": source["study_key"],
    }


def _read_run(output: Path) -> dict[str, Any]:
    if not (output / RUN_FILE).exists():
        return {"entries": [], "studies": {}}
    run = read_json(output / RUN_FILE, FORMAT_VERSION)
    with naming(output / RUN_FILE):
        return {"entries": [Entry(**entry) for entry in run["entries"]], "studies": run["studies"]}


def _write_run(output: Path, entries: list[Entry], cache: dict[str, Any]) -> None:
    run = {"format_version": FORMAT_VERSION, "entries": list(map(vars, entries)), "studies": cache}
    write_json(output / RUN_FILE, run)
