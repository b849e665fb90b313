"""One reader at work on one case: every change is measured, saved, and can be undone."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from segmeter.algorithms import masks
from segmeter.cases import corrections
from segmeter.cases.case import Case, calibrated
from segmeter.cases.corrections import Correction
from segmeter.cases.snapshots import Snapshot, Snapshots
from segmeter.errors import InputError
from segmeter.io.reading import read_labels
from segmeter.jobs.editing import Editor
from segmeter.jobs.lesion.prompt import boxes_of
from segmeter.jobs.prompts import frame_of, line_of
from segmeter.jobs.registry import JOBS, measure
from segmeter.jobs.spine.orientation import Sagittal, sagittal
from segmeter.jobs.tracing import Remarks
from segmeter.result import LABELS_FILE, Result
from segmeter.scan import Scan

_UNDO_STEPS = 200


@dataclass(frozen=True)
class Version:
    """All that a reader has made of a case.

    `maker` is the method, parameters and model behind the contours, and `doubts` are that
    method's own, which measuring alone would not find again.
    """

    frames: Snapshot
    choices: dict[str, Any]
    state: str
    maker: dict[str, Any]
    doubts: list[str]


class Review:
    """`shown` is the scan as a person sees it, and `view` the way there."""

    def __init__(self, case: Case, scan: Scan) -> None:
        assert case.reader is not None
        self.case, self.job = case, str(case.record["job"])
        self._reader, self._scan = case.reader, scan
        self.view = sagittal(scan) if self.job == "spine" else Sagittal()
        self.shown = scan
        if self.view.from_header:
            self.shown = Scan(self.view.of(scan.frames), self.view.spacing, affine=np.eye(4))
        self.labels, self.label = case.labels(), 1
        self._snapshots = Snapshots(self.labels)
        self._partner = case.partner()
        self._calibrated = (None, scan)
        self._undo: list[Version] = []
        self._redo: list[Version] = []
        self._last_change: tuple[int, masks.Mask] | None = None
        # An edit that was undone leaves a revision whose state is automatic.
        saved = [c.revision for c in case.corrections if c.source_sha256 == scan.sha256]
        self.revision = max(saved, default=0)
        choices = case.correction.choices if case.correction else case.record["choices"]
        self.version = self._version_of(case.summary, choices, case.state)
        self.result = self._measured(self.version)

    @property
    def shown_labels(self) -> Any:
        return self.view.onto(self.labels)

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def edit(self, frame: int, label: int, change: Callable[[Editor], Remarks | None]) -> None:
        """Apply a change to the contours; whatever goes wrong, they stay as they were saved."""
        if label not in range(1, 4 if self.job == "lv" else 256):
            raise InputError(f"There is no label {label!r}.")
        editor = Editor(self.job, self.shown, self.shown_labels, frame_of(frame, self.shown), label)
        before = editor.labels[frame].copy()
        try:
            remarks = change(editor)
            if self._last_change is None or self._last_change[0] != frame or label != editor.label:
                self._last_change = (frame, before == editor.label)
            editor.renumber()
        except BaseException:
            self._snapshots.restore(self.version.frames)
            raise
        self.label = editor.label
        method = self.version.maker["method"].removesuffix(", corrected") + ", corrected"
        self._commit(
            frames=self._snapshots.take(),
            state="corrected",
            maker=self.version.maker | {"method": method},
            doubts=self._doubts_after(remarks),
        )

    def carry(self, frame: int, label: int, reach: int) -> None:
        """Carry what was last done on this frame to its neighbours."""
        before = np.zeros(self.shown.frame_shape, bool)
        if self._last_change and self._last_change[0] == frame:
            before = self._last_change[1]
        self.edit(frame, label, lambda editor: editor.carry(before, min(max(reach, 1), 30)))
        self._last_change = None

    def choose(self, **choices: Any) -> None:
        if unknown := set(choices) - {*JOBS[self.job].choices, "spacing"}:
            raise InputError(f"The job {self.job} has no choice {sorted(unknown)[0]}.")
        self._commit(choices=self.version.choices | choices, state="corrected")

    def calibrate(self, points: Any, millimetres: float) -> None:
        """Set the spacing from a line of known length."""
        line = line_of(points)
        pixels = float(np.linalg.norm((line[-1] - line[0]) * (self._scan.aspect, 1)))
        if pixels < 5 or not 0 < millimetres < math.inf or self.view.from_header:
            raise InputError(
                "Drag along at least 5 pixels of a picture's ruler, and give a length above 0."
            )
        self.choose(spacing=[millimetres / pixels * self._scan.aspect, millimetres / pixels])

    def sign(self, state: str) -> None:
        if state not in ("accepted", "rejected"):
            raise InputError("A case is either accepted or rejected.")
        self._commit(state=state)

    def trace(self, method: str) -> Result:
        """Run a method afresh; a lesion is prompted with the boxes of its present contours."""
        arguments = boxes_of(self.labels) if self.job == "lesion" else self._facts()
        return JOBS[self.job].segment(self._scan, method=method, **arguments)

    def rerun(self, method: str) -> None:
        result, spacing = self.trace(method), self.version.choices.get("spacing")
        self._replace(result.labels, result.summary(), result.choices | {"spacing": spacing})

    def reset(self) -> None:
        """Back to the automatic result, as one more step that can be undone."""
        record = self.case.record
        self._replace(read_labels(self.case.folder / LABELS_FILE), record, record["choices"])

    def undo(self) -> None:
        if self._undo:
            self._redo.append(self._switch(self._undo[-1]))
            self._undo.pop()

    def redo(self) -> None:
        if self._redo:
            self._undo.append(self._switch(self._redo[-1]))
            self._redo.pop()

    def _facts(self) -> dict[str, Any]:
        """The choices that hold whatever the contours. A doubtful method's guess is not one."""
        chosen, automatic = self.version.choices, self.case.record
        facts = {"bsa": chosen["bsa"]} if "bsa" in chosen else {}
        for name in chosen.keys() & {"view", "anterior"}:
            if chosen[name] != automatic["choices"].get(name) or not automatic["needs_review"]:
                facts[name] = chosen[name]
        return facts

    def _doubts_after(self, remarks: Remarks | None) -> list[str]:
        """Doubts about a lesion's old contour go with it; those about a view or other lesions stay."""
        only_one = not self.version.frames or (remarks and self.labels.max() == 1)
        kept = [] if self.job == "lesion" and only_one else self.version.doubts
        return list(dict.fromkeys(kept + (remarks.doubts if remarks else [])))

    def _replace(self, labels: Any, summary: dict[str, Any], choices: dict[str, Any]) -> None:
        self.labels[...], self._last_change = labels, None
        self._commit(**vars(self._version_of(summary, choices, "corrected")))

    def _version_of(self, summary: dict[str, Any], choices: dict[str, Any], state: str) -> Version:
        maker = {name: summary[name] for name in ("method", "parameters", "model")}
        version = Version(self._snapshots.take(), choices, state, maker, [])
        found_again = self._measured(version).review_reasons
        return dataclasses.replace(
            version, doubts=[d for d in summary["review_reasons"] if d not in found_again]
        )

    def _commit(self, **changes: Any) -> None:
        previous = self._save(dataclasses.replace(self.version, **changes))
        self._undo = [*self._undo[-_UNDO_STEPS:], previous]
        self._redo.clear()

    def _switch(self, version: Version) -> Version:
        self._snapshots.restore(version.frames)
        self._last_change = None
        return self._save(version)

    def _save(self, version: Version) -> Version:
        """Measure and write a version whose labels are in place; gives the one before it."""
        try:
            result = self._measured(version)
            correction = Correction(
                self._reader,
                self.revision + 1,
                version.state,
                self._scan.sha256,
                self.labels.shape,
                version.choices,
                result.summary(),
                result.tables,
            )
            corrections.write_correction(self.case.folder, correction, version.frames)
        except BaseException:
            self._snapshots.restore(self.version.frames)
            raise
        previous, self.version, self.result = self.version, version, result
        self.revision += 1
        return previous

    def _measured(self, version: Version) -> Result:
        spacing, cache = version.choices.get("spacing"), self._snapshots.cache
        if spacing != self._calibrated[0]:
            self._calibrated = (spacing, calibrated(self._scan, version.choices))
            cache.clear()
        scan = self._calibrated[1]
        result = measure(self.job, scan, self.labels, version.choices, cache=cache, **self._partner)
        doubts = [doubt for doubt in version.doubts if doubt not in result.review_reasons]
        return dataclasses.replace(
            result,
            **version.maker,
            review_reasons=doubts + result.review_reasons,
            warnings=doubts + result.warnings,
        )
