"""A case folder as it stands: a correction wins over the automatic result while its source holds."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.cases import corrections
from segmeter.cases.corrections import Correction
from segmeter.cases.origin import Origin
from segmeter.errors import InputError
from segmeter.io.reading import RESULT_FILE, read_labels
from segmeter.jobs.registry import measure
from segmeter.result import (
    LABELS_FILE,
    PREVIEW_FILE,
    SECOND_VIEW,
    Result,
    load,
    read_record,
    read_tables,
)
from segmeter.scan import Scan

_OF_THE_SUMMARY = (
    "measurements",
    "warnings",
    "review_reasons",
    "method",
    "parameters",
    "model",
    "headline",
)


@dataclass
class Case:
    """With no `reader`, the latest correction of any reader wins."""

    folder: Path
    reader: str | None = None

    @functools.cached_property
    def record(self) -> dict[str, Any]:
        return read_record(self.folder)

    @functools.cached_property
    def corrections(self) -> list[Correction]:
        return [
            c for c in corrections.corrections_of(self.folder) if self.reader in (None, c.reader)
        ]

    @property
    def correction(self) -> Correction | None:
        current = [
            c
            for c in self.corrections
            if c.source_sha256 == self.record["source"]["sha256"] and c.state in corrections.STATES
        ]
        return current[-1] if current else None

    @property
    def state(self) -> str:
        return self.correction.state if self.correction else "automatic"

    @property
    def stale(self) -> bool:
        return self.correction is None and any(
            c.state in corrections.STATES for c in self.corrections
        )

    @property
    def summary(self) -> dict[str, Any]:
        return self.correction.summary if self.correction else self.record

    @property
    def tables(self) -> dict[str, Any]:
        return self.correction.tables if self.correction else read_tables(self.folder)

    @property
    def stamp(self) -> str:
        """Changes whenever what stands does."""
        automatic = (
            f"{self.record['source']['sha256']} {(self.record.get('run') or {}).get('fingerprint')}"
        )
        return automatic + (
            f" {self.correction.reader} {self.correction.revision}" if self.correction else ""
        )

    @property
    def preview(self) -> Path:
        if self.correction is None:
            return self.folder / PREVIEW_FILE
        return corrections.path_of(self.folder, self.correction.reader).with_suffix(".png")

    def labels(self) -> NDArray[np.uint8]:
        if self.correction:
            return corrections.read_corrected_labels(self.folder, self.correction)
        return read_labels(self.folder / LABELS_FILE)

    def origin(self) -> Origin:
        stored = (self.record.get("run") or {}).get("origin") or {
            "path": self.record["source"]["path"]
        }
        if not stored.get("path"):
            raise InputError(
                f"{self.folder.name} was saved without its source's path. Give the manifest that it was run from."
            )
        return Origin.from_json(stored)

    def scan(self, origin: Origin | None = None) -> Scan:
        scan = (origin or self.origin()).read()
        if scan.sha256 != self.record["source"]["sha256"]:
            raise InputError(
                f"The source of {self.folder.name} has changed since it was traced. Run the job on it again."
            )
        return scan

    def partner(self) -> dict[str, Any]:
        """The second view or plane that the automatic result was measured with, for `measure`."""
        if not self.record[SECOND_VIEW]:
            return {}
        second = load(self.folder).second_view
        if self.record["job"] != "lv" or second is None:
            return {"second_plane": second}
        stored = (self.record["run"] or {}).get("second_origin") or self.record[SECOND_VIEW][
            "source"
        ]
        if not stored.get("path"):
            raise InputError(f"{self.folder.name} was saved without the path of its second view.")
        return {"second_view": (Origin.from_json(stored).read(), second.labels)}

    def result(self, scan: Scan) -> Result:
        """What stands, with its scan, ready to draw or export."""
        if self.correction is None:
            result = load(self.folder)
            drawn = measure(
                self.record["job"], scan, self.labels(), self.record["choices"], cache={}
            )
            result.drawing = drawn.drawing
            return result
        choices = self.correction.choices
        result = measure(
            self.record["job"], calibrated(scan, choices), self.labels(), choices, cache={}
        )
        stored = {name: self.correction.summary[name] for name in _OF_THE_SUMMARY}
        return dataclasses.replace(result, **stored)


def calibrated(scan: Scan, choices: dict[str, Any]) -> Scan:
    """The scan under a person's own calibration, where they made one."""
    return scan.with_spacing(choices["spacing"]) if choices.get("spacing") else scan


def case_folders(root: Path) -> list[Path]:
    return (
        [root]
        if (root / RESULT_FILE).exists()
        else sorted(p.parent for p in root.glob(f"*/{RESULT_FILE}"))
    )
