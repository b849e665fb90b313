"""What can be scored: a job on an index, two folders of masks, or two readers."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter import metrics
from segmeter.algorithms import masks
from segmeter.algorithms.window import Box
from segmeter.batch.manifest import PromptTable, stem_of
from segmeter.cases.case import Case, case_folders
from segmeter.errors import InputError
from segmeter.evaluate.overlap import Compared, Evaluation, Pending, score_cases
from segmeter.io import picture, volume
from segmeter.io.dataset import IndexedCase, prompts_of, read_index
from segmeter.io.reading import natural_order, open_scan, read, read_labels
from segmeter.jobs.common import choose_method
from segmeter.jobs.prompts import click_of, corners_of, several
from segmeter.jobs.registry import job_named
from segmeter.parallel import Progress
from segmeter.scan import Scan

PathLike = str | os.PathLike[str]
_MASK_SUFFIXES = (*picture.SUFFIXES, *volume.NIFTI_SUFFIXES, *volume.ITK_SUFFIXES)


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


def untraced_in(labels: NDArray[Any]) -> NDArray[np.bool_] | None:
    """255 means "not traced" beside other labels, and "the target" when it stands alone."""
    marked = labels == 255
    return marked if marked.any() and ((labels > 0) & ~marked).any() else None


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
    if (
        label is None
        and job == "spine"
        and len(labels) == 1
        and masks.label_parts(traced[0] == 1)[0] > 2
    ):
        reference = traced == 1  # classes of tissue, not one label a body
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
    frame = given.get("frame", int(reference.sum(axis=(1, 2)).argmax()))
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


def evaluate_masks(
    found: PathLike,
    reference: PathLike,
    *,
    label: int | None = None,
    spacing: Any = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score each mask in `reference` against the mask, or saved case, of the same name in `found`.

    A reference with no counterpart is a miss.
    """
    references, predictions = (_masks_in(Path(folder)) for folder in (reference, found))
    if not references.keys() & predictions.keys():
        raise InputError(f"No mask in {found} has the name of one in {reference}.")

    def compare(name: str) -> Compared:
        truth = _labels_at(references[name])
        ours = _labels_at(predictions[name]) if name in predictions else np.zeros_like(truth)
        ignore = untraced_in(truth)
        truth = truth if ignore is None else truth * ~ignore
        if ours.shape != truth.shape:
            raise InputError(f"The masks differ in shape: {ours.shape} and {truth.shape}.")
        saved = (
            name in predictions
            and predictions[name].is_dir()
            and Case(predictions[name]).record["job"] != "lv"
        )
        own = spacing or (
            open_scan(references[name]).spacing if references[name].is_file() else None
        )
        target = _binary(truth, label)
        return Compared(
            Scan(target.view(np.uint8) * 60, own),
            ours > 0 if saved else _binary(ours, label),
            target,
            ignore,
        )

    return score_cases(
        [Pending(name, name, functools.partial(compare, name)) for name in references], progress
    )


def _binary(labels: NDArray[Any], label: int | None) -> NDArray[np.bool_]:
    plain = label is not None and labels.max() == 255 and untraced_in(labels) is None
    return metrics.as_mask(labels.reshape(-1, 1), None if plain else label).reshape(labels.shape)


def _masks_in(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    if cases := case_folders(folder):
        return {case.name: case for case in cases}
    files = sorted(
        (
            p
            for p in folder.rglob("*")
            if p.name.lower().endswith(_MASK_SUFFIXES) and p.name[0] != "."
        ),
        key=natural_order,
    )
    named = {(path.parent / stem_of(path)).relative_to(folder).as_posix(): path for path in files}
    if len(named) < len(files):
        raise InputError(
            f"{folder} holds masks of one name in more than one format. Keep one of each."
        )
    return named


def _labels_at(path: Path) -> NDArray[Any]:
    return Case(path).labels() if path.is_dir() else read_labels(path)


def evaluate_readers(
    results: PathLike, first: str, second: str, *, progress: Progress | None = None
) -> Evaluation:
    """Score one reader's contours against another's, on the cases that both corrected or accepted."""
    pairs = [(Case(folder, first), Case(folder, second)) for folder in case_folders(Path(results))]
    both = [pair for pair in pairs if all(case.state in ("corrected", "accepted") for case in pair)]
    if not both:
        raise InputError(f"No case in {results} has been read by both {first} and {second}.")

    def compare(ours: Case, theirs: Case) -> Compared:
        found, reference = (
            case.labels() == 1 if case.record["job"] == "lv" else case.labels() > 0
            for case in (ours, theirs)
        )
        source = ours.record["source"]
        return Compared(
            Scan(reference.view(np.uint8) * 60, source["spacing_mm"], aspect=source["aspect"]),
            found,
            reference,
        )

    pending = [
        Pending(
            a.folder.name,
            a.record["source"]["patient_key"] or a.folder.name,
            functools.partial(compare, a, b),
        )
        for a, b in both
    ]
    return score_cases(pending, progress)
