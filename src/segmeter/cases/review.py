"""One reader at work on one case: every change is measured, saved, and can be undone."""

import dataclasses
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from segmeter.algorithms import masks
from segmeter.cases import corrections
from segmeter.cases.case import Case, calibrated
from segmeter.cases.corrections import Correction, decode_frame, encode_frame
from segmeter.errors import InputError
from segmeter.io.reading import read_labels
from segmeter.jobs.common import FrameCache
from segmeter.jobs.editing import Editor
from segmeter.jobs.lesion import boxes_of
from segmeter.jobs.prompts import frame_of, line_of
from segmeter.jobs.registry import JOBS, measure
from segmeter.jobs.spine.orientation import Sagittal, sagittal
from segmeter.result import LABELS_FILE, Result
from segmeter.scan import Scan

_UNDO_STEPS = 200


@dataclass(frozen=True)
class Version:
    """All that a reader has made of a case. Frames are PNGs, shared between versions.

    `maker` is the method, parameters and model behind the contours, and `doubts` are that
    method's own, which measuring alone would not find again.
    """

    frames: dict[int, bytes]
    choices: dict[str, Any]
    state: str
    maker: dict[str, Any]
    doubts: list[str]


def upright(job: str | None, scan: Scan) -> tuple[Sagittal, Scan]:
    """The scan as a person sees it, and the way there."""
    view = sagittal(scan) if job == "spine" else Sagittal()
    return view, Scan(
        view.of(scan.frames), view.spacing, affine=np.eye(4)
    ) if view.from_header else scan


class Review:
    def __init__(self, case: Case, scan: Scan) -> None:
        assert case.reader is not None
        self.case = case
        self.job = str(case.record["job"])
        self._reader = case.reader
        self._scan = scan
        self.view, self.shown = upright(self.job, scan)
        self.labels, self.label = case.labels(), 1
        self._partner = case.partner()
        self._cache: FrameCache = {}
        self._calibrated = (None, scan)
        self._undo: list[Version] = []
        self._redo: list[Version] = []
        self._last_change: tuple[int, masks.Mask] | None = None
        self._sums = self._checksums()
        correction = case.correction
        # An edit that was undone leaves a revision whose state is automatic.
        saved = [c.revision for c in case.corrections if c.source_sha256 == scan.sha256]
        self.revision = max(saved, default=0)
        choices = correction.choices if correction else case.record["choices"]
        self.version = self._version_of(case.summary, choices, case.state)
        self._measure()

    @property
    def shown_labels(self) -> Any:
        return self.view.onto(self.labels)

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def edit(self, frame: int, label: int, change: Callable[[Editor], Any]) -> None:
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
            self._restore(self.version)
            raise
        self.label = editor.label
        method = self.version.maker["method"].removesuffix(", corrected") + ", corrected"
        # Doubts about a lesion's old contour go with it; those about a view or other lesions stay.
        redrawn = self.job == "lesion" and (
            not self.version.frames or (remarks and self.labels.max() == 1)
        )
        doubts = list(
            dict.fromkeys(
                [*(() if redrawn else self.version.doubts), *(remarks.doubts if remarks else ())]
            )
        )
        self._commit(
            self._with_labels(
                self.version,
                state="corrected",
                maker=self.version.maker | {"method": method},
                doubts=doubts,
            )
        )

    def carry(self, frame: int, label: int, reach: int) -> None:
        """Carry what was last done on this frame to its neighbours."""
        made = (
            self._last_change[1]
            if self._last_change and self._last_change[0] == frame
            else np.zeros(self.shown.frame_shape, bool)
        )
        self.edit(frame, label, lambda editor: editor.carry(made, min(max(reach, 1), 30)))
        self._last_change = None

    def choose(self, **choices: Any) -> None:
        if unknown := set(choices) - {*JOBS[self.job].choices, "spacing"}:
            raise InputError(f"The job {self.job} has no choice {sorted(unknown)[0]}.")
        self._commit(
            dataclasses.replace(
                self.version, choices=self.version.choices | choices, state="corrected"
            )
        )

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
        self._commit(dataclasses.replace(self.version, state=state))

    def trace(self, method: str) -> Result:
        """Run a method afresh; a lesion is prompted with the boxes of its present contours."""
        choices = self.version.choices
        arguments = {
            name: choices.get(name)
            for name in JOBS[self.job].arguments
            if name in JOBS[self.job].choices
        }
        if self.job == "lesion":
            arguments = boxes_of(self.labels)
        if self.job == "spine" or choices.get("view") in ("4ch", "2ch"):
            arguments = {}  # these were the last method's findings more often than a person's
        return JOBS[self.job].segment(self._scan, method=method, **arguments)

    def rerun(self, method: str) -> None:
        result = self.trace(method)
        self._replace(
            result.labels,
            result.summary(),
            result.choices | {"spacing": self.version.choices.get("spacing")},
        )

    def reset(self) -> None:
        """Back to the automatic result, as one more step that can be undone."""
        self._replace(
            read_labels(self.case.folder / LABELS_FILE),
            self.case.record,
            self.case.record["choices"],
        )

    def undo(self) -> None:
        if self._undo:
            self._redo.append(self._switch(self._undo[-1]))
            self._undo.pop()

    def redo(self) -> None:
        if self._redo:
            self._undo.append(self._switch(self._redo[-1]))
            self._redo.pop()

    def _replace(self, labels: Any, summary: dict[str, Any], choices: dict[str, Any]) -> None:
        self.labels[...], self._sums, self._last_change = labels, self._checksums(labels), None
        self._cache.clear()
        self._commit(self._version_of(summary, choices, "corrected"))

    def _version_of(self, summary: dict[str, Any], choices: dict[str, Any], state: str) -> Version:
        frames = {
            index: encode_frame(frame) for index, frame in enumerate(self.labels) if frame.any()
        }
        maker = {name: summary[name] for name in ("method", "parameters", "model")}
        version = Version(frames, choices, state, maker, [])
        found_again = self._measured(version).review_reasons
        return dataclasses.replace(
            version, doubts=[d for d in summary["review_reasons"] if d not in found_again]
        )

    def _checksums(self, labels: Any = None) -> list[int]:
        return [
            zlib.crc32(np.ascontiguousarray(frame).data)
            for frame in (self.labels if labels is None else labels)
        ]

    def _with_labels(self, version: Version, **changes: Any) -> Version:
        frames, sums = dict(version.frames), self._checksums()
        for index in np.flatnonzero(np.not_equal(sums, self._sums)).tolist():
            self._cache.pop(index, None)
            frames[index] = encode_frame(self.labels[index])
        self._sums = sums
        return dataclasses.replace(version, frames=frames, **changes)

    def _restore(self, version: Version) -> None:
        """Make the labels those of a version, whatever has been done to them."""
        sums = self._checksums()
        for index in range(len(self.labels)):
            if sums[index] != self._sums[index] or version.frames.get(
                index
            ) is not self.version.frames.get(index):
                self.labels[index] = (
                    decode_frame(version.frames[index]) if index in version.frames else 0
                )
                self._sums[index] = zlib.crc32(self.labels[index].data)
                self._cache.pop(index, None)

    def _commit(self, version: Version) -> None:
        self._undo = [*self._undo[-_UNDO_STEPS:], self._save(version)]
        self._redo.clear()

    def _switch(self, version: Version) -> Version:
        self._restore(version)
        self._last_change = None
        return self._save(version)

    def _save(self, version: Version) -> Version:
        """Measure and write a version whose labels are in place; gives the one before it."""
        previous, self.version = self.version, version
        try:
            self._measure()
            correction = Correction(
                self._reader,
                self.revision + 1,
                version.state,
                self._scan.sha256,
                self.labels.shape,
                version.choices,
                self.result.summary(),
                self.result.tables,
            )
            corrections.write_correction(self.case.folder, correction, version.frames)
        except BaseException:
            self._restore(previous)
            self.version = previous
            self._measure()
            raise
        self.revision += 1
        return previous

    def _measure(self) -> None:
        self.result = self._measured(self.version)

    def _measured(self, version: Version) -> Result:
        spacing = version.choices.get("spacing")
        if spacing != self._calibrated[0]:
            self._calibrated = (spacing, calibrated(self._scan, version.choices))
            self._cache.clear()
        result = measure(
            self.job,
            self._calibrated[1],
            self.labels,
            version.choices,
            cache=self._cache,
            **self._partner,
        )
        doubts = [doubt for doubt in version.doubts if doubt not in result.review_reasons]
        return dataclasses.replace(
            result,
            **version.maker,
            review_reasons=doubts + result.review_reasons,
            warnings=doubts + result.warnings,
        )
