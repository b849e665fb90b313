"""The scans in files, folders and zip exports."""

import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from segmeter.algorithms import grey, masks
from segmeter.algorithms.sequence import spaced
from segmeter.cases.origin import Origin, unpacked
from segmeter.errors import InputError
from segmeter.io import picture, volume
from segmeter.io.reading import RESULT_FILE, kind_of, natural_order, read

RUN_FILE = "run.json"
_SCAN_SUFFIXES = (
    ".dcm",
    ".dicom",
    ".ima",
    ".mp4",
    ".avi",
    ".mov",
    *picture.SUFFIXES,
    *volume.NIFTI_SUFFIXES,
    *volume.ITK_SUFFIXES,
)
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")


@dataclass(frozen=True)
class Found:
    """A scan, or a file that `status` says is not one. `named` is true if the user named it."""

    origin: Origin
    named: bool = False
    status: str | None = None
    reason: str = ""


def discover(
    inputs: Sequence[Path], output: Path | None = None, pictures: str = "auto"
) -> list[Found]:
    """`pictures` says whether a folder's pictures are "frames" of one clip or separate "stills"."""
    if pictures not in ("auto", "frames", "stills"):
        raise InputError(f"pictures is {pictures!r}; choose auto, frames or stills.")
    found: list[Found] = []
    for path in inputs:
        if path.is_dir() or path.suffix.lower() == ".zip":
            inside = list(
                _walk(path, output, pictures) if path.is_dir() else _archive(path, pictures)
            )
            scans = sum(entry.status is None for entry in inside)
            if not any(entry.status != "skipped" for entry in inside):
                inside.append(
                    Found(Origin(path), status="failed", reason=f"There are no scans in {path}.")
                )
            found += [dataclasses.replace(entry, named=scans == 1) for entry in inside]
        else:
            found.append(Found(Origin(path), named=True))
    return list({(os.path.abspath(entry.origin.name)): entry for entry in found}.values())  # noqa: PTH100


def _walk(
    folder: Path, output: Path | None, pictures: str, *, nested: bool = False
) -> Iterator[Found]:
    if (folder / RESULT_FILE).exists():
        return
    try:
        listed = [p for p in folder.iterdir() if p.name[0] != "." and p.name.lower() not in _LITTER]
    except OSError as error:
        yield Found(
            Origin(folder), status="failed", reason=f"Cannot read {folder}: {error.strerror}."
        )
        return
    listed.sort(key=natural_order)
    files = [path for path in listed if not path.is_dir()]
    if (folder / RUN_FILE).exists() or (output and folder.resolve() == output.resolve()):
        files = [
            path
            for path in files
            if not re.fullmatch(r"run\.json|report\.html|summary.*\.csv", path.name)
        ]
    yield from _among(folder, files, pictures, nested=nested)
    for path in listed:
        if path.is_dir() and not path.is_symlink() and not _holds_results(path, output):
            yield from _walk(path, output, pictures, nested=nested)


def _holds_results(folder: Path, output: Path | None) -> bool:
    return (folder / RUN_FILE).exists() or (
        output is not None and folder.resolve() == output.resolve()
    )


def _among(folder: Path, files: list[Path], pictures: str, *, nested: bool) -> Iterator[Found]:
    kinds = {path: _kind(path) for path in files}
    dicom = [path for path in files if kinds[path] == "dicom"]
    stills = [
        path for path in files if kinds[path] != "dicom" and path.suffix.lower() in picture.SUFFIXES
    ]
    used: set[Path] = set()
    if dicom:
        from segmeter.io.dicom_series import group_series

        for series in group_series(dicom):
            used.update(series)
            yield Found(
                Origin(folder, tuple(p.name for p in series))
                if len(series) > 1
                else Origin(series[0])
            )
    if len(stills) > 1 and (pictures == "frames" or (pictures == "auto" and _are_frames(stills))):
        used.update(stills)
        yield Found(Origin(folder) if not dicom else Origin(folder, tuple(p.name for p in stills)))
    headers = {path.stem for path in files if kinds[path] == "itk"}
    for path in files:
        if path in used or (
            path.name.partition(".")[0] in headers and "raw" in path.name and not kinds[path]
        ):
            continue
        if kinds[path] == "dicom":
            yield Found(
                Origin(path), status="skipped", reason="A DICOM file that holds no picture."
            )
        elif path.suffix.lower() == ".zip" and not nested:
            yield from _archive(path, pictures)
        elif kinds[path] or path.name.lower().endswith(_SCAN_SUFFIXES) or _named_like(path, dicom):
            yield Found(Origin(path))
        else:
            yield Found(Origin(path), status="skipped", reason="Not a scan.")


def _kind(path: Path) -> str | None:
    try:
        return kind_of(path) if path.is_file() else None
    except OSError:
        return "unreadable"


def _pattern(path: Path) -> str:
    return re.sub(r"[0-9]+", "#", path.name.casefold())


def _named_like(path: Path, dicom: list[Path]) -> bool:
    """IM7 among IM1 to IM9 is a damaged scan, not a stray."""
    return any(_pattern(path) == _pattern(other) for other in dicom[:20])


def _are_frames(paths: list[Path]) -> bool:
    """Numbered alike, of one size, and each much like the next."""
    if len({_pattern(path) for path in paths}) > 1:
        return False
    likeness = []
    for first in spaced(len(paths) - 1, 5):
        try:
            pair = [read(path).frames[0] for path in paths[first : first + 2]]
        except InputError:
            continue
        if pair[0].shape != pair[1].shape:
            return False
        small = [
            cv2.resize(grey.stretch(frame, 0), (64, 64), interpolation=cv2.INTER_AREA)
            for frame in pair
        ]
        # Any two scans share their black surround and their scanner's text.
        telling = masks.erode(np.minimum(*small) > 2, 2) & (small[0] != small[1])
        detail = [(frame - grey.blur(frame, 5))[telling] for frame in small]
        spread = float(np.linalg.norm(detail[0]) * np.linalg.norm(detail[1]))
        likeness.append(
            float(detail[0] @ detail[1]) / spread if spread else float(np.array_equal(*pair))
        )
    return bool(likeness) and bool(np.median(likeness) > 0.6)


def _archive(path: Path, pictures: str) -> Iterator[Found]:
    try:
        with unpacked(path) as folder:
            for entry in _walk(folder, None, pictures, nested=True):
                origin = entry.origin
                files = [origin.path / member for member in origin.members] or [origin.path]
                if files[0].is_dir():
                    files = sorted(
                        (
                            p
                            for p in files[0].iterdir()
                            if p.suffix.lower() in picture.SUFFIXES and p.name[0] != "."
                        ),
                        key=natural_order,
                    )
                elif _kind(files[0]) == "itk":
                    files += [
                        p
                        for p in files[0].parent.iterdir()
                        if p != files[0]
                        and p.name.startswith(files[0].stem + ".")
                        and "raw" in p.name
                    ]
                members = tuple(file.relative_to(folder).as_posix() for file in files)
                yield dataclasses.replace(entry, origin=Origin(path, members))
    except InputError as error:
        yield Found(Origin(path), status="failed", reason=str(error))
