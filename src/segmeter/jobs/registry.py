"""The jobs by name, for the layers that treat them alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from segmeter.errors import InputError
from segmeter.jobs import breast, lesion, lv, spine
from segmeter.result import Result
from segmeter.scan import Scan


@dataclass(frozen=True)
class Job:
    """`arguments` are what `segment` takes of a user; `choices` are those that `measure` takes."""

    segment: Callable[..., Result]
    measure: Callable[..., Result]
    methods: Mapping[str, type]
    arguments: tuple[str, ...]
    choices: tuple[str, ...] = ()
    models: tuple[str, ...] = ()


JOBS = {
    "lv": Job(
        lv.segment_lv,
        lv.measure_lv,
        lv.METHODS,
        ("view", "box", "bsa"),
        ("view", "beats", "bsa"),
        ("lv", "detector"),
    ),
    "lesion": Job(
        lesion.segment_lesion,
        lesion.measure_lesion,
        lesion.METHODS,
        ("click", "box", "include", "exclude", "frame"),
        (),
        ("lesion",),
    ),
    "breast": Job(
        breast.segment_breast,
        lesion.measure_lesion,
        breast.METHODS,
        ("box",),
        (),
        ("breast", "lesion"),
    ),
    "spine": Job(
        spine.segment_spine,
        spine.measure_spine,
        spine.METHODS,
        ("lowest", "anterior"),
        ("lowest", "anterior"),
        ("spine",),
    ),
}


def job_named(name: str) -> Job:
    if name not in JOBS:
        raise InputError(f"There is no job {name!r}. Choose from: {', '.join(JOBS)}.")
    return JOBS[name]


def measure(job: str, scan: Scan, labels: Any, choices: Mapping[str, Any], **more: Any) -> Result:
    """Measure labels for any job, under those of `choices` that apply to it."""
    known = job_named(job)
    result = known.measure(
        scan, labels, **{name: choices.get(name) for name in known.choices}, **more
    )
    result.job = job
    return result
