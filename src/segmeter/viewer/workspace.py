"""The cases that a viewer has open, and the tables that follow their corrections."""

import contextlib
import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segmeter.batch import summary
from segmeter.batch.discovery import RUN_FILE, discover
from segmeter.batch.manifest import origins_in, stem_of
from segmeter.batch.planning import FolderNames
from segmeter.batch.refresh import refresh
from segmeter.batch.summary import Entry
from segmeter.batch.task import Task, save, segment
from segmeter.cases import corrections
from segmeter.cases.case import Case, case_folders
from segmeter.cases.origin import Origin
from segmeter.cases.review import Review
from segmeter.errors import InputError
from segmeter.io.atomic import replacing
from segmeter.jobs.registry import job_named, measure
from segmeter.render.preview import png
from segmeter.scan import Scan

_KEPT_OPEN = 3
_QUIET_SECONDS = 2.0


@dataclass
class Item:
    """A scan with no job yet has an `origin` and no `entry`."""

    name: str
    entry: Entry | None
    origin: Origin | None


class Workspace:
    """Every method is called with `lock` held."""

    def __init__(
        self,
        inputs: Sequence[Path],
        output: Path,
        *,
        reader: str = corrections.DEFAULT_READER,
        blind: bool = False,
        manifest: Path | None = None,
    ) -> None:
        self.reader = corrections.checked_reader(reader)
        self.blind = blind
        self._manifest = manifest
        self.lock = threading.RLock()
        if missing := [path for path in inputs if not path.exists()]:
            raise InputError(f"There is nothing at {missing[0]}.")
        results = (
            len(inputs) == 1
            and inputs[0].is_dir()
            and ((inputs[0] / RUN_FILE).exists() or bool(case_folders(inputs[0])))
        )
        self.output, only = (inputs[0] if results else output).resolve(), None
        if (
            results
            and case_folders(self.output) == [self.output]
            and (self.output.parent / RUN_FILE).exists()
        ):
            self.output, only = self.output.parent, self.output.name  # one case of a larger run
        self.items: dict[str, Item] = {}
        self._open: OrderedDict[str, Review | Scan] = OrderedDict()
        self._unpictured: dict[str, Review] = {}
        self._timer: threading.Timer | None = None
        self._refreshing = threading.Lock()
        origins = origins_in(manifest)
        if results or not inputs:
            for entry in summary.read_entries(self.output):
                if entry.status == "done" and only in (None, entry.folder):
                    self._add(Item(entry.id, entry, origins.get(entry.id)))
        else:
            self.add_scans(inputs)
        table = self.output / summary.SUMMARY_FILE
        written = table.stat().st_mtime if table.exists() else 0
        if any(
            path.stat().st_mtime > written
            for path in self.output.glob(f"*/{corrections.FOLDER}/*.zip")
        ):
            self.changed(None)  # the last viewer was killed before it wrote the tables

    def add_scans(self, paths: Sequence[Path]) -> list[str]:
        done: dict[str, list[Entry]] = {}
        for entry in summary.read_entries(self.output):
            if entry.status == "done":
                done.setdefault(entry.input, []).append(entry)
        keys = []
        for found in discover([path.absolute() for path in paths], self.output):
            if found.status is None:
                earlier = [
                    Item(entry.id, entry, None) for entry in done.get(str(found.origin.name), [])
                ]
                keys += [
                    self._add(item)
                    for item in earlier or [Item(stem_of(found.origin.name), None, found.origin)]
                ]
        if not keys:
            raise InputError("There are no scans in what was given.")
        return keys

    def case_of(self, item: Item) -> Case:
        assert item.entry is not None
        return Case(self.output / item.entry.folder, self.reader)

    def origin_of(self, item: Item) -> Origin:
        return item.origin or self.case_of(item).origin()

    def open(self, key: str) -> Review | Scan:
        if key not in self._open:
            item = self.items[key]
            if item.entry is None:
                self._open[key] = self.origin_of(item).read()
            else:
                case = self.case_of(item)
                self._open[key] = Review(case, case.scan(item.origin))
            while len(self._open) > _KEPT_OPEN:
                self._open.popitem(last=False)
        self._open.move_to_end(key)
        return self._open[key]

    def forget(self, key: str) -> None:
        self._open.pop(key, None)

    def start(self, key: str, job: str, method: str | None) -> str:
        """Give a scan its automatic result for a job; gives the key of the case that holds it.

        A lesion has none until someone points at it, so its automatic result is empty.
        """
        job_named(job)
        item, opened = self.items[key], self.open(key)
        origin, private = self.origin_of(item), item.entry is not None and not item.entry.input
        source = "" if private else str(origin.name.absolute())
        folder = FolderNames(self.output, job).claim(
            item.name if private else stem_of(origin.name), source or item.name
        )
        task = Task(
            folder,
            job,
            origin,
            self.output / folder,
            {"method": method} if method else {},
            private=private,
        )
        scan = opened if isinstance(opened, Scan) else origin.read()
        if not case_folders(task.folder):
            if job == "lesion":
                result = measure(job, scan, np.zeros(scan.frames.shape, np.uint8), {})
                result.review_reasons = ["No lesion has been pointed at."]
                result.method = method or "network"
            else:
                result = segment(task, scan=scan)
            save(task, result)
        entry = Entry(item.name if private else folder, job, folder, source, "done")
        summary.announce(self.output, [entry])
        if item.entry is not None:
            key = self._add(Item(entry.id, entry, origin))
        self.items[key] = Item(entry.id, entry, origin)
        case = self.case_of(self.items[key])
        self._open[key] = Review(
            case, scan if scan.sha256 == case.record["source"]["sha256"] else case.scan(origin)
        )
        self.changed(None)
        return key

    def changed(self, review: Review | None) -> None:
        """Rewrite previews, exports and tables once the reader pauses."""
        if review:
            self._unpictured[str(review.case.folder)] = review
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(_QUIET_SECONDS, self.flush)
        self._timer.daemon = True
        self._timer.start()

    def flush(self) -> None:
        """Called without `lock`, since the tables of a large folder take a while."""
        with (
            self._refreshing,
            contextlib.suppress(InputError, OSError),
        ):  # corrections are safe; this is redone
            with self.lock:
                pending, self._timer = self._timer, None
                while self._unpictured:
                    _, review = self._unpictured.popitem()
                    with replacing(
                        corrections.path_of(review.case.folder, self.reader).with_suffix(".png")
                    ) as draft:
                        draft.write_bytes(png(review.result.preview()))
            if pending:
                pending.cancel()
                refresh(self.output, manifest=self._manifest)

    def listing(self) -> list[dict[str, Any]]:
        """Doubtful cases first."""
        return sorted(
            (self.listed(key) for key in self.items), key=lambda row: not row["needs_review"]
        )

    def listed(self, key: str) -> dict[str, Any]:
        item = self.items[key]
        row = {
            "key": key,
            "name": item.name,
            "job": item.entry and item.entry.job,
            "state": "new",
            "needs_review": False,
            "headline": "",
        }
        if item.entry is None:
            return row
        case = self.case_of(item)
        try:
            doubtful = (case.summary["needs_review"] or case.stale) and case.state in (
                "automatic",
                "corrected",
            )
            return row | {
                "state": case.state,
                "needs_review": doubtful,
                "headline": "" if self.blind else case.summary["headline"],
            }
        except InputError:
            return row | {"state": "damaged", "needs_review": True}

    def _add(self, item: Item) -> str:
        identity = item.entry.folder if item.entry else item.origin and item.origin.name
        key = hashlib.sha256(os.fsencode(str(identity))).hexdigest()[:12]
        self.items.setdefault(key, item)
        return key
