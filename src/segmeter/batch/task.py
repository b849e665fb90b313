"""One case of a batch, from its source to its folder. The same function runs anywhere."""

import dataclasses
import functools
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from segmeter._version import __version__
from segmeter.cases.case import Case
from segmeter.cases.exports import export_case, export_record
from segmeter.cases.origin import Origin
from segmeter.errors import InputError
from segmeter.io.atomic import DRAFT
from segmeter.io.reading import RESULT_FILE, digest
from segmeter.jobs.registry import JOBS
from segmeter.networks.runner import WEIGHTS
from segmeter.parallel import Progress
from segmeter.result import Result
from segmeter.scan import Scan


@dataclass(frozen=True)
class Task:
    """`second` is a second view or plane with its own arguments. `private` keeps paths out."""

    id: str
    job: str
    origin: Origin
    folder: Path
    arguments: dict[str, Any] = field(default_factory=dict)
    second: tuple[Origin, dict[str, Any]] | None = None
    formats: tuple[str, ...] = ()
    video: bool = False
    maps: bool = False
    private: bool = False


class Outcome(NamedTuple):
    status: str
    reason: str = ""
    reused: bool = False


def run_task(task: Task, progress: Progress | None = None) -> Outcome:
    """Never raises for anything about this one case."""
    try:
        return _run(task, progress)
    except InputError as error:
        reason = str(error)
    except OSError as error:
        reason = f"Cannot write {task.folder}: {error.strerror or error}."
    except Exception as error:
        reason = f"{task.origin.name} could not be processed ({type(error).__name__}). Please report this."
    for path in (
        (task.origin.name, task.origin.path, task.origin.path.name, task.folder)
        if task.private
        else ()
    ):
        reason = reason.replace(str(path), task.id)
    return Outcome("failed", reason)


def segment(task: Task, progress: Progress | None = None, scan: Scan | None = None) -> Result:
    job, arguments = JOBS[task.job], dict(task.arguments)
    scan = scan or task.origin.read()
    if task.second and task.job == "lv":
        arguments["second_view"] = task.second[0].read()
    elif task.second:
        shared = {
            name: arguments[name] for name in ("method", "options", "model") if name in arguments
        }
        arguments["second_plane"] = job.segment(task.second[0].read(), **task.second[1], **shared)
    return job.segment(scan, progress=progress, **arguments)


def save(task: Task, result: Result) -> None:
    for draft in task.folder.rglob(f"{DRAFT}*"):  # left by a run that was killed
        if "corrections" not in draft.parts:
            draft.unlink(missing_ok=True)
    origins = {"origin": task.origin, "second_origin": task.second and task.second[0]}
    run = {
        name: origin and origin.as_json(with_path=not task.private)
        for name, origin in origins.items()
    }
    result.save(
        task.folder,
        video=task.video,
        maps=task.maps,
        source_path=not task.private,
        run=run | {"fingerprint": _fingerprint(task)},
    )


def _run(task: Task, progress: Progress | None) -> Outcome:
    result = None
    if not _up_to_date(task):
        result = segment(task, progress)
        save(task, result)
    case = Case(task.folder)
    export_case(case, task.formats, task.origin, None if case.correction else result)
    return Outcome("done", " ".join(export_record(case)["refused"]), reused=result is None)


def _up_to_date(task: Task) -> bool:
    if not (task.folder / RESULT_FILE).exists():
        return False
    record = Case(task.folder).record
    return (
        (record["run"] or {}).get("fingerprint") == _fingerprint(task)
        and all((task.folder / name).exists() for name in record["files"])
        and record["source"]["sha256"] == task.origin.sha256()
    )


def _fingerprint(task: Task) -> str:
    """Of everything but the scan itself that the result depends on."""
    arguments = dict(task.arguments)
    models = [WEIGHTS / f"{name}.onnx" for name in JOBS[task.job].models] + [
        Path(m) for m in [arguments.pop("model", None)] if m
    ]
    second = task.second and (task.second[0].sha256(), task.second[0].spacing, task.second[1])
    origin = dataclasses.replace(task.origin, path=Path(), members=())
    parts = [__version__, task.job, arguments, origin, second, task.video, task.maps, task.private]
    parts.append(
        [_model_digest(path, path.stat().st_mtime_ns) for path in models if path.is_file()]
    )
    return hashlib.sha256(json.dumps(parts, default=repr, sort_keys=True).encode()).hexdigest()


@functools.cache
def _model_digest(path: Path, _modified: int) -> str:
    return digest([path])
