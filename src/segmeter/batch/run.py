"""Run a job over many inputs."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from segmeter.batch import summary
from segmeter.batch.cluster import run_on_cluster
from segmeter.batch.manifest import PromptTable
from segmeter.batch.planning import plan
from segmeter.batch.task import Outcome, Task, run_task
from segmeter.batch.workers import run_locally
from segmeter.cases.origin import Origin
from segmeter.errors import InputError
from segmeter.export import checked_formats
from segmeter.io.reading import PathLike
from segmeter.jobs.arguments import choose_method
from segmeter.jobs.registry import job_named
from segmeter.networks.runner import load_network
from segmeter.parallel import Progress
from segmeter.scan import checked_spacing


@dataclass(frozen=True)
class Batch:
    """`rows` are this run's rows of summary.csv; `reused` counts the cases that were already done."""

    folder: Path
    rows: list[dict[str, Any]]
    reused: int

    @property
    def failed(self) -> list[dict[str, Any]]:
        return [row for row in self.rows if row["status"] == "failed"]


def run_batch(
    job: str,
    inputs: PathLike | Sequence[PathLike] = (),
    output: PathLike = "segmeter-results",
    *,
    manifest: PathLike | None = None,
    prompts: PathLike | None = None,
    spacing: Sequence[float] | None = None,
    frame_rate: float | None = None,
    pictures: str = "auto",
    formats: Sequence[str] = (),
    video: bool = False,
    maps: bool = False,
    second: tuple[PathLike, dict[str, Any]] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **arguments: Any,
) -> Batch:
    """Run a job on files, folders and zip exports, or on the cases of a manifest.

    Each case gets a folder under `output`, beside summary.csv and report.html. A case that fails
    costs only its own row. Cases whose input, options and model are unchanged are not redone.
    Further keywords, such as `method` or `view`, go to the job.
    """
    output = Path(output).absolute()
    paths = (
        [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    )
    if bool(paths) == (manifest is not None):
        raise InputError("Give either inputs or a manifest.")
    arguments = _checked_arguments(job, arguments)
    defaults = Origin(Path(), (), None if spacing is None else checked_spacing(spacing), frame_rate)
    partner = second and (dataclasses.replace(defaults, path=Path(second[0]).absolute()), second[1])
    template = Task(
        "",
        job,
        defaults,
        output,
        arguments,
        partner,
        checked_formats(formats),
        video,
        maps,
        manifest is not None,
    )
    planned = list(
        plan(
            template,
            output,
            paths,
            Path(manifest) if manifest else None,
            PromptTable(Path(prompts)) if prompts else None,
            pictures,
        )
    )
    entries, tasks = [entry for entry, _ in planned], [task for _, task in planned if task]
    if second and len(tasks) > 1:
        raise InputError("A second view or plane goes with one input only.")
    if len(entries) > 1:  # folders keep their names even if this run is killed
        summary.announce(output, entries)
    by_id, reused = {entry.id: entry for entry in entries}, 0
    try:
        for done, (task, outcome) in enumerate(_executed(tasks, workers, scheduler, progress), 1):
            by_id[task.id].status, by_id[task.id].reason = outcome.status, outcome.reason
            reused += outcome.reused
            if progress and len(tasks) > 1:
                progress(done, len(tasks))
    finally:  # after Ctrl-C too, the table says what is done and what is not
        nothing_to_keep = (
            len(entries) == 1 and entries[0].status == "failed" and not output.exists()
        )
        rows = (
            [summary.row_of(output, entries[0])]
            if nothing_to_keep
            else summary.update(output, entries)
        )
    mine = [
        row
        for row in rows
        if row["job"] == job
        and (row["id"] in by_id or by_id.keys() & set(row.get("clips", "").split(" + ")))
    ]
    return Batch(output, mine, reused)


def _checked_arguments(job: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Faults that would fail every case are raised once, before any is read."""
    known = job_named(job)
    given = {
        name: value
        for name, value in arguments.items()
        if value is not None and not (isinstance(value, list) and not value)
    }
    if unknown := set(given) - {*known.arguments, "method", "options", "model"}:
        raise InputError(f"The job {job} takes no {sorted(unknown)[0]}.")
    method, _ = choose_method(
        known.methods, given.get("method"), given.get("options"), given.get("model")
    )
    if "model" in given:
        given["model"] = Path(given["model"]).absolute()
        load_network("detector" if method == "mean-shift" else job, given["model"])
    return given


def _executed(
    tasks: list[Task], workers: int | None, scheduler: str | None, progress: Progress | None
) -> Iterator[tuple[Task, Outcome]]:
    if len(tasks) == 1 and not scheduler:
        return iter([(tasks[0], run_task(tasks[0], progress))])

    return run_on_cluster(tasks, scheduler) if scheduler else run_locally(tasks, workers)
