"""A job run on the cases of an index, against their masks."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.window import Box
from segmeter.batch.manifest import PromptTable
from segmeter.errors import InputError
from segmeter.evaluate.overlap import Compared, Evaluation, Pending, score_cases
from segmeter.io.dataset import IndexedCase, labels_tissues, prompts_of, read_index, untraced_in
from segmeter.io.reading import PathLike, read, read_labels
from segmeter.jobs.arguments import choose_method
from segmeter.jobs.prompts import click_of, corners_of, several
from segmeter.jobs.registry import job_named
from segmeter.parallel import Progress
from segmeter.scan import Scan


def evaluate_job(
    job: str,
    index: PathLike,
    *,
    split: str | None = None,
    prompts: PathLike | None = None,
    prompt: str | None = None,
    label: int | None = None,
    progress: Progress | None = None,
    **arguments: Any,
) -> Evaluation:
    """Run a job on the cases of an index.csv, and score it against their masks.

    `prompt` is "box" or "click", taken from `prompts` or the index, or else made from the mask;
    `lesion` takes a box unless told otherwise. Further keywords go to the job.
    """
    choose_method(
        job_named(job).methods,
        arguments.get("method"),
        arguments.get("options"),
        arguments.get("model"),
    )
    if prompt not in (None, "box", "click") or (prompt and prompt not in job_named(job).arguments):
        raise InputError(f"The job {job} takes no prompt {prompt!r}.")
    prompt = prompt or ("box" if job == "lesion" else None)
    table = PromptTable(Path(prompts), prompt) if prompts else None

    def compare(case: IndexedCase) -> Compared:
        if case.mask is None:
            raise InputError(f"{case.row.where} names no mask.")
        given = prompts_of(case.row) | (table(case.image, case.id) if table else {})
        scan = read(case.image, case.spacing)
        return run_and_compare(
            job, scan, read_labels(case.mask, scan), label, prompt, given, arguments
        )

    return score_cases(
        [
            Pending(c.id, c.group, functools.partial(compare, c))
            for c in read_index(Path(index), split)
        ],
        progress,
    )


def run_and_compare(
    job: str,
    scan: Scan,
    labels: NDArray[Any],
    label: int | None,
    prompt: str | None,
    given: dict[str, Any],
    arguments: dict[str, Any],
) -> Compared:
    if labels.shape != scan.frames.shape:
        raise InputError(
            f"The mask has shape {labels.shape}, but the scan has {scan.frames.shape}."
        )
    ignore = untraced_in(labels)
    traced = labels if ignore is None else labels * ~ignore
    wanted = label or (1 if job == "lv" else None)
    reference = traced == wanted if wanted and traced.max() != 255 else traced > 0
    if label is None and job == "spine" and len(labels) == 1 and labels_tissues(traced[0]):
        reference = traced == 1
    if prompt and not reference.any():
        if prompt not in given:
            raise InputError("There is no lesion here to take a prompt from.")
    elif prompt:
        reference, given = _prompted(reference, prompt, given)
    own = {
        name: given[name]
        for name in (prompt, "frame")
        if prompt and name in given and name in job_named(job).arguments
    }
    result = job_named(job).segment(scan, **own, **arguments)
    found = result.labels == wanted if job == "lv" else result.labels > 0
    soft = result.soft_map() if result.soft and wanted in (None, 1) else None
    return Compared(scan, found, reference, ignore, soft, result.needs_review)


def _prompted(
    reference: NDArray[np.bool_], prompt: str, given: dict[str, Any]
) -> tuple[NDArray[np.bool_], dict[str, Any]]:
    """The one part of the reference that the prompt is about, and the prompt."""
    frame = given.get("frame", masks.fullest_frame(reference))
    part = masks.one_piece(reference[frame])
    value = (several(given.get(prompt)) or [None])[0]
    if value is None:
        value = (
            corners_of(Box.around(part)) if prompt == "box" else click_of(masks.deepest_pixel(part))
        )
    else:
        (x0, y0), (x1, y1) = (
            np.min(np.reshape(value, (-1, 2)), axis=0),
            np.max(np.reshape(value, (-1, 2)), axis=0),
        )
        marked = np.zeros_like(part)
        marked[Box(y0, x0, y1 + 1, x1 + 1).slices(part.shape)] = True
        under = masks.part_overlapping(reference[frame], marked)
        part = under if under.any() else part
    return part[None] if len(reference) == 1 else reference, {prompt: value, "frame": frame}
