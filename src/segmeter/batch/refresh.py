"""Bring a results folder's tables and exports up to date with its corrections."""

from collections.abc import Sequence
from pathlib import Path

from segmeter.batch import summary
from segmeter.batch.manifest import origins_in
from segmeter.cases.case import Case
from segmeter.cases.exports import export_case, export_record
from segmeter.errors import InputError


def refresh(results: Path, formats: Sequence[str] = (), manifest: Path | None = None) -> list[str]:
    """Also write `formats` for every case. Gives what could not be done."""
    entries = summary.read_entries(results)
    if not entries:
        raise InputError(f"There are no results in {results}.")
    origins = origins_in(manifest)
    problems = []
    for entry in entries:
        case = Case(results / entry.folder)
        try:
            if entry.status == "done" and (
                formats or export_record(case)["stamp"] not in (None, case.stamp)
            ):
                export_case(case, formats, origins.get(entry.id) or case.origin())
                problems += [f"{entry.id}: {reason}" for reason in export_record(case)["refused"]]
        except InputError as error:
            problems.append(f"{entry.id}: {error}")
    summary.update(results)
    return problems
