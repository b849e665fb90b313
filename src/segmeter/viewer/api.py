"""What the viewer's routes do."""

import functools
import io
import re
import threading
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from starlette.responses import Response

from segmeter.cases.corrections import ConflictError
from segmeter.cases.exports import export_case, export_record
from segmeter.cases.review import Review
from segmeter.errors import InputError
from segmeter.export import FORMATS, checked_formats
from segmeter.jobs.lesion import segment_lesion
from segmeter.jobs.registry import JOBS
from segmeter.scan import Scan
from segmeter.viewer import messages
from segmeter.viewer.workspace import Workspace

_MOST_FRAMES = 32


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


class Api:
    """One method a route. Each takes the case's key and the request's JSON or query."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def cases(self, _key: str, _given: dict[str, Any]) -> Any:
        workspace = self._workspace
        methods = {name: list(job.methods) for name, job in JOBS.items()}
        return {
            "reader": workspace.reader,
            "blind": workspace.blind,
            "methods": methods,
            "formats": FORMATS,
            "cases": workspace.listing(),
        }

    def case(self, key: str, given: dict[str, Any]) -> Any:
        workspace, opened = self._workspace, self._workspace.open(key)
        state = {"key": key, "listed": workspace.listed(key)} | messages.picture_state(
            self._scan(key)
        )
        if isinstance(opened, Review):
            state |= messages.review_state(opened, blind=workspace.blind)
            frame = int(given.get("frame", state["key_frame"]))
            state["contours"] = {frame: messages.contours_of(opened.shown_labels[frame])}
        return state

    def frames(self, key: str, given: dict[str, Any]) -> Any:
        _warm_up_soon()
        return Response(
            messages.frames_of(self._scan(key), *_span(given)),
            media_type="application/octet-stream",
        )

    def contours(self, key: str, given: dict[str, Any]) -> Any:
        review = self._review(key)
        return {
            "revision": review.revision,
            "contours": _contours(review.shown_labels, *_span(given)),
        }

    def start(self, key: str, given: dict[str, Any]) -> Any:
        return self.case(self._workspace.start(key, given["job"], given.get("method")), {})

    def edit(self, key: str, given: dict[str, Any]) -> Any:
        review = self._review(key)
        before = review.version.frames
        try:
            if given["revision"] != review.revision:
                raise ConflictError
            messages.apply(review, given)
        except ConflictError:
            if given["revision"] == review.revision:
                self._workspace.forget(key)  # another viewer has saved
            raise RefusedError(
                409,
                "This case was changed in another tab, so that edit was not made. Its latest version is shown.",
            ) from None
        self._workspace.changed(review)
        after = review.version.frames
        changed = [
            index
            for index in before.keys() | after.keys()
            if before.get(index) is not after.get(index)
        ]
        return self.case(key, {"frame": given.get("frame", 0)}) | {
            "changed": None if review.view.from_header else changed
        }

    def compare(self, key: str, given: dict[str, Any]) -> Any:
        review = self._review(key)
        result = review.trace(given["method"])
        labels = review.view.of(result.labels)
        headline = (
            ""
            if self._workspace.blind
            else result.headline + " (needs review)" * result.needs_review
        )
        return {
            "method": result.method,
            "headline": headline,
            "contours": _contours(labels, 0, len(labels)),
        }

    def export(self, key: str, given: dict[str, Any]) -> Any:
        self._review(key)
        item = self._workspace.items[key]
        case = self._workspace.case_of(item)
        files = export_case(
            case, checked_formats([given["format"]]), self._workspace.origin_of(item)
        )
        suffix = {"dicom": ".dcm", "nifti": ".gz", "png": ".png", "coco": ".json"}[given["format"]]
        if not (wanted := [file for file in files if file.suffix == suffix]):
            raise InputError(" ".join(export_record(case)["refused"]))
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in wanted:
                archive.write(file, file.name)
        return Response(packed.getvalue(), media_type="application/zip")

    def uploaded(self, _key: str, given: dict[str, Any]) -> Any:
        return {"keys": self._workspace.add_scans([upload_folder(self._workspace, given["drop"])])}

    def _scan(self, key: str) -> Scan:
        opened = self._workspace.open(key)
        return opened.shown if isinstance(opened, Review) else opened

    def _review(self, key: str) -> Review:
        if not isinstance(opened := self._workspace.open(key), Review):
            raise InputError("Run a job on this scan first.")
        return opened


def _span(given: dict[str, Any]) -> tuple[int, int]:
    start = max(int(given["start"]), 0)
    return start, start + min(max(int(given["count"]), 0), _MOST_FRAMES)


def _contours(labels: Any, start: int, stop: int) -> dict[int, Any]:
    return {
        frame: messages.contours_of(labels[frame]) for frame in range(start, min(stop, len(labels)))
    }


def upload_folder(workspace: Workspace, drop: str) -> Path:
    if not re.fullmatch(r"[0-9a-f]{8,32}", drop):
        raise InputError("An upload needs its drop's id.")
    return workspace.output / "uploads" / drop


@functools.cache
def _warm_up_soon() -> None:
    """Once, and only after the first picture has gone out."""
    warming = threading.Timer(0.3, _warm_up)
    warming.daemon = True
    warming.start()


def _warm_up() -> None:
    """Load the network and the kernels now, so that the first click is as quick as the rest."""
    scan = Scan(np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8))
    for method in ("network", "level-set"):
        segment_lesion(scan, box=(16, 16, 48, 48), method=method)
