"""A run's inputs as rows and tasks, each with a folder of its own."""

import dataclasses
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from segmeter.batch import summary
from segmeter.batch.discovery import Found, discover
from segmeter.batch.manifest import read_manifest, stem_of
from segmeter.batch.summary import Entry
from segmeter.batch.task import Task
from segmeter.cases.origin import Origin
from segmeter.io.reading import RESULT_FILE
from segmeter.jobs.registry import job_named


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
