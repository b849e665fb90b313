"""Stored contours against each other: two folders of masks, or two readers."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter import metrics
from segmeter.batch.manifest import stem_of
from segmeter.cases.case import Case, case_folders
from segmeter.errors import InputError
from segmeter.evaluate.overlap import Compared, Evaluation, Pending, score_cases
from segmeter.io import picture, volume
from segmeter.io.dataset import untraced_in
from segmeter.io.reading import PathLike, natural_order, open_scan, read_labels
from segmeter.parallel import Progress
from segmeter.scan import Scan

_MASK_SUFFIXES = (*picture.SUFFIXES, *volume.NIFTI_SUFFIXES, *volume.ITK_SUFFIXES)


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
