"""A user's cases, from an index.csv or from reviewed results, as training pictures."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey
from segmeter.algorithms.window import Box, Window
from segmeter.batch.manifest import origins_in
from segmeter.batch.summary import read_entries
from segmeter.cases.case import Case
from segmeter.errors import InputError
from segmeter.io.dataset import NOT_TRACED, IndexedCase, prompts_of, read_index, untraced_in
from segmeter.io.reading import read, read_labels
from segmeter.jobs.arguments import checked_labels, numbered_parts
from segmeter.jobs.prompts import box_of, frame_of
from segmeter.jobs.screen import region_of
from segmeter.jobs.spine.orientation import canal_side, sagittal
from segmeter.scan import Scan
from segmeter.training.examples import Traced

_LONGEST_SIDE = 384
_FRAMES_A_CASE = 12


@dataclass(frozen=True)
class OwnCase:
    """`boxed` is true where the labels are only a filled box."""

    id: str
    group: str
    split: str
    boxed: bool
    load: Callable[[], tuple[Scan, NDArray[np.uint8]]]


def own_cases(job: str, data: Path, manifest: Path | None = None) -> list[OwnCase]:
    index = data if data.is_file() else data / "index.csv"
    if index.is_file():
        cases = [
            OwnCase(
                c.id,
                c.group,
                c.row.text("split").casefold(),
                c.mask is None,
                functools.partial(_indexed, c),
            )
            for c in read_index(index)
        ]
        return [case for case in cases if not case.boxed] or cases
    origins = origins_in(manifest)
    found = []
    for entry in read_entries(data):
        case = Case(data / entry.folder)
        # Unreviewed contours are the network's own opinion, and would teach it nothing.
        if entry.status == "done" and entry.job == job and case.state in ("corrected", "accepted"):
            group = entry.columns.get("patient") or case.record["source"]["patient_key"] or entry.id
            load = functools.partial(
                lambda case, origin: (case.scan(origin), case.labels()), case, origins.get(entry.id)
            )
            found.append(OwnCase(entry.id, group, "", False, load))
    if not found:
        raise InputError(
            f"{data} holds no index.csv, and no {job} result that a reader corrected or accepted."
        )
    return found


def split_by_patient(cases: list[OwnCase]) -> tuple[list[OwnCase], list[OwnCase]]:
    """The index's own train and val; without those, a fifth of the patients are held out."""
    splits = {case.split for case in cases}
    usable = [case for case in cases if case.split in ("", "train", "val")]
    held = {case.group for case in usable if case.split == "val"}
    if leaked := held & {case.group for case in usable if case.split == "train"}:
        raise InputError(
            f"The patient {sorted(leaked)[0]!r} is in both train and val, which would flatter the scores."
        )
    if "val" not in splits:
        groups = sorted(
            {case.group for case in usable},
            key=lambda group: hashlib.sha256(group.encode()).digest(),
        )
        held = set(groups[: max(len(groups) // 5, 1)])
    train, val = (
        [case for case in usable if (case.group in held) == side] for side in (False, True)
    )
    if not train or not val:
        raise InputError(
            "Training needs cases from at least two patients: some to learn from, and some to score on."
        )
    return train, val


def _indexed(case: IndexedCase) -> tuple[Scan, NDArray[np.uint8]]:
    scan = read(case.image, case.spacing)
    if case.mask is not None:
        labels = checked_labels(read_labels(case.mask, scan), scan, f"labels of {case.id}")
        plain = labels.max() == NOT_TRACED and untraced_in(labels) is None
        return scan, labels // NOT_TRACED if plain else labels
    given = prompts_of(case.row)
    if "box" not in given:
        raise InputError(f"{case.row.where} has neither a mask nor a box.")
    still = Scan(scan.frames[frame_of(given.get("frame"), scan)], aspect=scan.aspect)
    labels = np.zeros(still.frames.shape, np.uint8)
    labels[0][box_of(given["box"], still).slices(labels.shape)] = 1
    return still, labels


def training_pictures(job: str, case: OwnCase) -> list[Traced]:
    """Some of a case's frames, as the job's network sees them: upright, and the scan region only."""
    scan, labels = case.load()
    frames, aspect, box = scan.frames, scan.aspect, region_of(scan).box
    if job == "spine":
        view = sagittal(scan)
        frames, labels, aspect = view.of(frames), view.of(labels), view.aspect
        box = Box(0, 0, *frames.shape[1:])
    traced = np.flatnonzero(((labels > 0) & (labels < NOT_TRACED)).any(axis=(1, 2)))
    # In a clip that is traced in places, the other frames were left alone, not found empty.
    usable = traced if len(traced) else np.arange(len(frames) if job == "breast" else 0)
    pictures = []
    for frame in usable[:: -(-len(usable) // _FRAMES_A_CASE) or 1]:
        mask = labels[frame]
        window = Window.scaled(box, min(_LONGEST_SIDE / max(box.height, box.width), 1.0)).flipped(
            **_flips(job, scan, frames[frame], mask)
        )
        picture = window.cut(frames[frame])
        picture = (
            picture if picture.dtype == np.uint8 else grey.to_levels(grey.stretch(picture, 0.1))
        )
        pictures.append(Traced(picture, window.cut(mask, nearest=True), aspect, case.id))
    return pictures


def _flips(job: str, scan: Scan, picture: NDArray[Any], mask: NDArray[Any]) -> dict[str, bool]:
    if job == "lv" and (mask == 3).any() and (mask == 1).any():
        return {"rows": Box.around(mask == 3).centre[0] < Box.around(mask == 1).centre[0]}
    if job == "spine" and not sagittal(scan).from_header:
        return {
            "cols": canal_side(picture, numbered_parts((mask * (mask < NOT_TRACED))[None])[0])
            < -0.5
        }
    return {}
