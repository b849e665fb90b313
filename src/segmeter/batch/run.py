"""Run a job over many inputs."""

import dataclasses
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from segmeter.batch import summary
from segmeter.batch.discovery import Found, discover
from segmeter.batch.manifest import PromptTable, read_manifest, stem_of
from segmeter.batch.summary import Entry
from segmeter.batch.task import Outcome, Task, run_task
from segmeter.cases.origin import Origin
from segmeter.errors import InputError
from segmeter.export import checked_formats
from segmeter.io.reading import RESULT_FILE
from segmeter.jobs.common import choose_method
from segmeter.jobs.registry import job_named
from segmeter.networks.runner import load_network
from segmeter.parallel import Progress
from segmeter.scan import checked_spacing

PathLike = str | os.PathLike[str]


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


def plan(
    template: Task,
    output: Path,
    paths: Sequence[Path],
    manifest: Path | None,
    prompts: Callable[[Path], dict[str, Any]] | None = None,
    pictures: str = "auto",
) -> Iterator[tuple[Entry, Task | None]]:
    """Each input's row, and its task where there is something to do."""
    job, accepted = template.job, job_named(template.job).arguments
    names = FolderNames(output, job)

    def task_of(entry: Entry, origin: Origin, own: dict[str, Any]) -> Task:
        own = {name: value for name, value in own.items() if name in accepted}
        if job != "lesion" and "box" in own:
            own["box"] = own["box"][0]
        given: dict[str, Any] = {
            "spacing": origin.spacing or template.origin.spacing,
            "frame_rate": origin.frame_rate or template.origin.frame_rate,
        }
        origin = dataclasses.replace(origin, path=origin.path.absolute(), **given)
        return dataclasses.replace(
            template,
            id=entry.id,
            origin=origin,
            folder=output / entry.folder,
            arguments=template.arguments | own,
        )

    for listed in read_manifest(manifest) if manifest else ():
        entry = Entry(listed.id, job, names.claim(listed.id, listed.id), "", columns=listed.columns)
        yield entry, task_of(entry, listed.origin, listed.arguments)
    found: list[Found] = discover(paths, output, pictures)
    for one in found:
        source = one.origin.name.absolute()
        folder = names.claim(stem_of(source), str(source))
        entry = Entry(
            folder, job, folder, str(source), one.status or "not run", one.reason, named=one.named
        )
        own = prompts(source) if prompts else {}
        if prompts and not own and not one.status:
            entry.status = "failed" if one.named else "skipped"
            entry.reason = f"The prompts have no row for {source.name}."
        yield entry, task_of(entry, one.origin, own) if entry.status == "not run" else None


class FolderNames:
    """A folder for each case, the same on every run, and never another case's."""

    def __init__(self, output: Path, job: str) -> None:
        self._output, self._job = output, job
        entries = summary.read_entries(output)
        self._known = {(entry.job, entry.input or entry.id): entry.folder for entry in entries}
        self._taken = {entry.folder.casefold() for entry in entries}

    def claim(self, name: str, identity: str) -> str:
        if (self._job, identity) not in self._known:
            folder = (
                re.sub(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]', "_", name)[:60].strip(". ") or "case"
            )
            if folder.casefold() in self._taken or not self._free(folder, identity):
                folder += (
                    "-" + hashlib.sha256(os.fsencode(f"{self._job} {identity}")).hexdigest()[:8]
                )
            self._known[self._job, identity] = folder
            self._taken.add(folder.casefold())
        return self._known[self._job, identity]

    def _free(self, folder: str, identity: str) -> bool:
        """Whether the folder is absent, or is ours for this very case."""
        path = self._output / folder
        return (
            not path.exists()
            or (path.is_dir() and not any(path.iterdir()))
            or ((path / RESULT_FILE).exists() and summary.owner_of(path) == (self._job, identity))
        )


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
    from segmeter.batch.workers import run_locally, run_on_cluster

    return run_on_cluster(tasks, scheduler) if scheduler else run_locally(tasks, workers)
