"""Contours that were drawn elsewhere, as a case of a results folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from segmeter.batch import summary
from segmeter.batch.manifest import stem_of
from segmeter.batch.planning import FolderNames
from segmeter.batch.run import Batch
from segmeter.batch.task import Task, save
from segmeter.cases.case import Case
from segmeter.cases.exports import export_case, export_record
from segmeter.cases.origin import Origin
from segmeter.export import checked_formats
from segmeter.io.reading import read_labels
from segmeter.jobs.registry import measure


def measure_file(
    job: str,
    origin: Origin,
    labels: Path,
    choices: dict[str, Any],
    output: Path,
    formats: Sequence[str],
) -> Batch:
    wanted, scan = checked_formats(formats), origin.read()
    result = measure(job, scan, read_labels(labels, like=scan), choices)
    identity = f"{origin.path} with {labels.absolute()}"
    name = FolderNames(output, job).claim(stem_of(labels), identity)
    save(Task(name, job, origin, output / name), result)
    case = Case(output / name)
    export_case(case, wanted, origin, None if case.correction else result)
    entry = summary.Entry(
        name, job, name, identity, "done", " ".join(export_record(case)["refused"])
    )
    rows = summary.update(output, [entry])
    return Batch(output, [row for row in rows if row.get("folder") == name], 0)
