"""A person's corrections: one file a reader, beside the automatic result and never touched by it.

The file is a zip archive of `correction.json` and a PNG of labels for each traced frame.
"""

import json
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.errors import InputError
from segmeter.io.atomic import replacing
from segmeter.io.picture import decode_png
from segmeter.io.reading import naming
from segmeter.io.records import parsed

FORMAT_VERSION = 1
FOLDER = "corrections"
STATES = ("corrected", "accepted", "rejected")
DEFAULT_READER = "reader"
_RECORD = "correction.json"


@dataclass(frozen=True)
class Correction:
    """`summary` is the corrected result's, so that tables need not read the scan again."""

    reader: str
    revision: int
    state: str
    source_sha256: str
    shape: tuple[int, ...]
    choices: dict[str, Any]
    summary: dict[str, Any]
    tables: dict[str, Any]
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))
    format_version: int = FORMAT_VERSION


class ConflictError(Exception):
    """Someone else has saved since this revision was read."""


def checked_reader(reader: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,39}", reader) or reader != reader.strip():
        raise InputError(
            f"The reader's name {reader!r} must be up to 40 letters, digits, spaces or hyphens."
        )
    return reader


def path_of(case: Path, reader: str) -> Path:
    return case / FOLDER / f"{checked_reader(reader)}.zip"


def read_correction(case: Path, reader: str) -> Correction | None:
    path = path_of(case, reader)
    if not path.exists():
        return None
    with naming(path), zipfile.ZipFile(path) as archive:
        return Correction(**parsed(archive.read(_RECORD), FORMAT_VERSION))


def corrections_of(case: Path) -> list[Correction]:
    """Every reader's, oldest first."""
    names = [path.stem for path in (case / FOLDER).glob("*.zip") if "." not in path.stem]
    return sorted(
        filter(None, (read_correction(case, name) for name in names)), key=lambda c: c.time
    )


def read_corrected_labels(case: Path, correction: Correction) -> NDArray[np.uint8]:
    path = path_of(case, correction.reader)
    with naming(path), zipfile.ZipFile(path) as archive:
        labels = np.zeros(correction.shape, np.uint8)
        for name in archive.namelist():
            if name != _RECORD:
                labels[int(Path(name).stem)] = decode_png(archive.read(name))
    return labels


def write_correction(case: Path, correction: Correction, frames: Mapping[int, bytes]) -> None:
    """Save the next revision. One made for another source is set aside, never replaced."""
    path, previous = path_of(case, correction.reader), read_correction(case, correction.reader)
    if previous and previous.source_sha256 != correction.source_sha256:
        stamp = re.sub(r"\D", "", previous.time)
        path.replace(path.with_suffix(f".stale-{stamp}.zip"))
    elif (previous.revision if previous else 0) != correction.revision - 1:
        raise ConflictError
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".png").unlink(missing_ok=True)  # the last revision's preview
    with replacing(path, durable=True) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(_RECORD, json.dumps(vars(correction), allow_nan=False))
        for index, data in sorted(frames.items()):
            archive.writestr(f"labels/{index:05d}.png", data)
