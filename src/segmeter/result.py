"""A job's result, and its folder on disk."""

import functools
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter._version import __version__
from segmeter.algorithms.scan_region import ScanRegion
from segmeter.errors import InputError
from segmeter.io.atomic import replacing
from segmeter.io.pseudonyms import pseudonyms
from segmeter.io.reading import RESULT_FILE, naming, read_labels
from segmeter.io.records import read_json
from segmeter.io.table import write_table
from segmeter.io.video import write_video
from segmeter.io.volume import write_nifti
from segmeter.render.figure import Figure
from segmeter.render.overlay import Overlay
from segmeter.render.preview import banner, draw_preview, png
from segmeter.scan import Scan, frames_per_second

FORMAT_VERSION = 1
LABELS_FILE = "labels.nii.gz"
PREVIEW_FILE = "preview.png"
TABLES_FILE = "tables.json"
SECOND_VIEW = "second_view"

Table = list[dict[str, Any]]
Writer = Callable[[Path], object]


@dataclass(frozen=True)
class Drawing:
    """What it takes to draw a result. The figure lies on the `upright` scan and labels, if any."""

    scan: Scan
    region: Callable[[], ScanRegion]
    figure: Figure
    upright: tuple[Scan, NDArray[np.uint8]] | None = None


@dataclass(eq=False, repr=False)
class Result:
    """Labels on the scan's own grid, what was measured on them, and how far to trust it.

    `warnings` holds every remark, the `review_reasons` first. `choices` is what a person set.
    A result opened with `load` has all of this, but no scan to draw or save again.
    """

    job: str
    labels: NDArray[np.uint8]
    measurements: dict[str, Any]
    tables: dict[str, Table]
    warnings: list[str]
    review_reasons: list[str]
    method: str
    parameters: dict[str, Any]
    model: Mapping[str, str] | None
    choices: dict[str, Any]
    headline: str
    second_view: "Result | None" = None
    drawing: Drawing | None = None
    soft: Callable[[], NDArray[np.float32]] | None = None
    pictures: dict[str, Callable[[], NDArray[Any]]] = field(default_factory=dict)

    @property
    def needs_review(self) -> bool:
        return bool(self.review_reasons)

    @property
    def scan(self) -> Scan:
        return self._drawing().scan

    def label_names(self) -> dict[int, str]:
        """What each label that occurs stands for."""
        if self.job == "lv":
            names = {1: "cavity", 2: "myocardium", 3: "left atrium"}
            return {
                label: name
                for label, name in names.items()
                if any((frame == label).any() for frame in self.labels)
            }
        if self.job == "spine":
            return dict(
                sorted(
                    (row["body"], row["level"] or f"body {row['body']}")
                    for row in self.tables["vertebrae"]
                )
            )
        return {row["lesion"]: f"lesion {row['lesion']}" for row in self.tables["lesions"]}

    def soft_map(self) -> NDArray[np.float32]:
        """Each pixel's probability of being the target: for `lv`, the cavity.

        A method with no probabilities gives 0 and 1.
        """
        if self.soft:
            return self.soft()
        return (self.labels == 1 if self.job == "lv" else self.labels > 0).astype(np.float32)

    def preview(self) -> NDArray[np.uint8]:
        """The picture in preview.png, as RGB."""
        figure = self._drawing().figure
        size = 460 if len(figure.panels) > 1 and self.job != "spine" else 632
        return draw_preview(figure, self._overlay(size), self.review_reasons)

    def summary(self) -> dict[str, Any]:
        """Everything but the labels and the tables, ready for JSON."""
        return {
            "job": self.job,
            "headline": self.headline,
            "needs_review": self.needs_review,
            "measurements": self.measurements,
            "review_reasons": self.review_reasons,
            "warnings": self.warnings,
            "choices": self.choices,
            "method": self.method,
            "parameters": self.parameters,
            "model": self.model,
        }

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        video: bool = False,
        maps: bool = False,
        source_path: bool = True,
        run: Mapping[str, Any] | None = None,
    ) -> Path:
        """Write the automatic result into `folder`, and leave all else there as it is.

        `video` adds the overlay as a clip, and `maps` a method's intermediate maps as a picture.
        `source_path=False` keeps the scan's path out of the record; `run` is a batch's own note.
        Every file is drafted before any is replaced, and result.json lands last: a folder holds
        a whole result exactly when it holds that file.
        """
        folder = Path(folder)
        writers = self._writers(video=video)
        for name, draw in self.pictures.items() if maps else ():
            writers[name] = functools.partial(
                lambda path, draw: path.write_bytes(png(draw())), draw=draw
            )
        outdated = _listed_files(folder) - set(writers)
        record = self.record(source_path=source_path) | {"run": run, "files": sorted(writers)}
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / RESULT_FILE) as record_draft, ExitStack() as drafts:
            record_draft.write_text(json.dumps(record, indent=1, allow_nan=False), "utf-8")
            for name, write in writers.items():
                (folder / name).parent.mkdir(exist_ok=True)
                write(drafts.enter_context(replacing(folder / name)))
            for name in (RESULT_FILE, *outdated):
                (folder / name).unlink(missing_ok=True)
        return folder

    def record(self, *, source_path: bool = True) -> dict[str, Any]:
        """The contents of result.json."""
        scan = self.scan
        source = scan.source
        return {
            "format_version": FORMAT_VERSION,
            "segmeter_version": __version__,
            **self.summary(),
            "review_state": "automatic",
            "source": {
                "path": str(source.path.absolute()) if source and source_path else None,
                "sha256": scan.sha256,
                "shape": scan.frames.shape,
                "spacing_mm": scan.spacing_at(self.labels.max(axis=0) > 0),
                "aspect": scan.aspect,
                **pseudonyms(source),
            },
            SECOND_VIEW: self.second_view.record(source_path=source_path)
            if self.second_view
            else None,
        }

    def _writers(self, *, video: bool) -> dict[str, Writer]:
        writers: dict[str, Writer] = {
            LABELS_FILE: lambda path: write_nifti(path, self.labels, grid_affine(self.scan)),
            PREVIEW_FILE: lambda path: path.write_bytes(png(self.preview())),
        }
        writers[TABLES_FILE] = lambda path: path.write_text(json.dumps(self.tables), "utf-8")
        flag = {"needs_review": self.needs_review}
        for name, table in self.tables.items():
            if table:
                writers[f"{name}.csv"] = functools.partial(
                    write_table, rows=[row | flag for row in table]
                )
        if video:
            rate = frames_per_second(self.scan.times) or 25.0
            writers["overlay.mp4"] = lambda path: write_video(path, self._video_frames(), rate)
        if self.second_view:
            second = self.second_view._writers(video=video)
            writers |= {f"{SECOND_VIEW}/{name}": write for name, write in second.items()}
        return writers

    def _video_frames(self) -> Iterator[NDArray[Any]]:
        overlay = self._overlay(640)
        top = banner(self.headline, self.review_reasons, overlay.draw(0).shape[1])
        return (np.vstack([top, overlay.draw(frame)]) for frame in range(len(overlay)))

    def _overlay(self, size: int) -> Overlay:
        scan, labels = self._drawing().upright or (self.scan, self.labels)
        return Overlay(scan.frames, labels, scan.aspect, self._drawing().region(), size)

    def _drawing(self) -> Drawing:
        if self.drawing is None:
            raise InputError("This result was loaded without its scan. Its picture is preview.png.")
        return self.drawing

    def _repr_png_(self) -> bytes | None:
        return png(self.preview()) if self.drawing else None

    def __repr__(self) -> str:
        flag = f" NEEDS REVIEW: {self.review_reasons[0]}" if self.needs_review else ""
        return f"<Result {self.job}: {self.headline}.{flag}>"


def grid_affine(scan: Scan) -> NDArray[Any] | None:
    if scan.affine is not None or scan.spacing is None:
        return scan.affine
    return np.diag([-scan.spacing[1], -scan.spacing[0], 1, 1])


def read_record(folder: Path) -> dict[str, Any]:
    return read_json(folder / RESULT_FILE, FORMAT_VERSION)


def read_tables(folder: Path) -> dict[str, Table]:
    with naming(folder / TABLES_FILE):
        return json.loads((folder / TABLES_FILE).read_bytes())


def load(folder: str | os.PathLike[str]) -> Result:
    """Open the automatic result that `Result.save` wrote."""
    return _loaded(Path(folder), read_record(Path(folder)))


def _loaded(folder: Path, record: dict[str, Any]) -> Result:
    names = "job measurements warnings review_reasons method parameters model choices headline"
    second = record[SECOND_VIEW] and _loaded(folder / SECOND_VIEW, record[SECOND_VIEW])
    stored = {name: record[name] for name in names.split()}
    return Result(
        labels=read_labels(folder / LABELS_FILE),
        tables=read_tables(folder),
        second_view=second,
        **stored,
    )


def _listed_files(folder: Path) -> set[str]:
    """The files of the result that a folder holds now; one that is not ours stops the save."""
    if not (folder / RESULT_FILE).exists():
        return set()
    listed = read_record(folder)["files"]
    return {name for name in listed if (folder / name).resolve().is_relative_to(folder.resolve())}


def rounded(values: Mapping[str, Any]) -> dict[str, Any]:
    """Plain Python values, floats to six figures, and None for NaN."""

    def plain(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, float):
            return value
        return float(f"{value:.6g}") if np.isfinite(value) else None

    return {key: plain(value) for key, value in values.items()}
