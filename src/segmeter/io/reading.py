"""From a path to a `Scan`: tell the format, open it, and collect its frames."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.errors import InputError
from segmeter.io import picture, video, volume
from segmeter.io.colour import overlaid
from segmeter.io.stored import Stored
from segmeter.parallel import meanwhile
from segmeter.scan import Scan, Source, checked_spacing

RESULT_FILE = "result.json"

PathLike = str | os.PathLike[str]
# A file, a folder, or the files of one DICOM series or clip.
Location = PathLike | Sequence[Path]

_PICTURE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"BM", b"GIF8")
_BARE_DICOM_SIGNATURES = (
    b"\x02\x00\x00\x00",
    b"\x08\x00\x00\x00",
    b"\x08\x00\x05\x00",
    b"\x08\x00\x08\x00",
    b"\x08\x00\x16\x00",
)


def read(
    path: Location, spacing: Sequence[float] | None = None, *, frame_rate: float | None = None
) -> Scan:
    """Read a file, a DICOM series folder or a folder of frames. Nothing is reoriented.

    `spacing`, as (row_mm, col_mm), replaces whatever calibration the file has, and `frame_rate`,
    in frames a second, its timing.
    """
    given = None if spacing is None else checked_spacing(spacing)
    if frame_rate is not None and not 0 < frame_rate < 1e5:
        raise InputError(f"The frame rate is {frame_rate!r}; give frames a second, above 0.")
    stored = open_scan(path)
    with naming(_shown(path)):
        hashed = meanwhile(lambda: digest(stored.files))
        frames, colour = _collect(stored)
        source = Source(_shown(path), hashed(), stored.patient, stored.study)
        if frame_rate:
            stored.times = np.arange(len(frames)) / frame_rate
        scan = Scan(
            frames,
            stored.spacing,
            aspect=stored.aspect,
            times=None if stored.times is None else stored.times[: len(frames)],
            r_waves=stored.r_waves,
            panes=stored.panes,
            affine=stored.affine,
            colour=colour,
            notes=stored.notes,
            source=source,
        )
    return scan.with_spacing(given) if given else scan


def open_scan(path: Location) -> Stored:
    """Read a scan's header, and none of its frames."""
    with naming(_shown(path)):
        if not isinstance(path, str | os.PathLike):
            files = list(path)
            if kind_of(files[0]) == "dicom":
                return _open_dicom(files)
            frames = len(files) > 1 and files[0].suffix.lower() in picture.SUFFIXES
            return picture.open_frames(files) if frames else _open_file(files[0])
        path = Path(path)
        if not path.is_dir():
            return _open_file(path)
        series, pictures = _folder_contents(path)
        if len(series) > 1:
            raise InputError(
                f"it holds {len(series)} DICOM series or clips. Read each of "
                "segmeter.find_scans(folder), or name one file."
            )
        return _open_dicom(series[0]) if series else picture.open_frames(pictures)


def find_scans(path: PathLike) -> list[Location]:
    """What `read` should be given for each scan at a path: one a series, clip or still."""
    path = Path(path)
    if not path.is_dir():
        return [path]
    with naming(path):
        series, _ = _folder_contents(path)
    return (
        [files if len(files) > 1 else files[0] for files in series] if len(series) > 1 else [path]
    )


def read_labels(path: Path, like: Scan | None = None) -> NDArray[Any]:
    """A mask file's own values as (frames, rows, cols), in the axis order of the scan `like`."""
    stored = open_scan(path)
    if stored.shape[0] == len(stored.files) and stored.files[0].suffix.lower() in picture.SUFFIXES:
        with naming(path):
            return np.stack([picture.read_label_picture(file) for file in stored.files])
    labels = read(path)
    if like is None or like.affine is None or labels.affine is None:
        return labels.frames
    # Other tools save a mask in their own axis order, and say so only in its affine.
    steps = np.rint(np.linalg.pinv(labels.affine[:3, :3]) @ like.affine[:3, :3])[::-1, ::-1]
    axes = np.abs(steps).argmax(axis=0)
    if sorted(axes) != [0, 1, 2] or len(like.frames) == 1:
        return labels.frames
    reversed_axes = tuple(np.flatnonzero(steps[axes, range(3)] < 0).tolist())
    return np.flip(labels.frames.transpose(axes), reversed_axes)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into one `InputError` that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    except MemoryError as error:
        raise InputError(f"Cannot read {path}: it does not fit in memory.") from error
    except Exception as error:  # on damaged files, decoders raise every type there is
        cause = getattr(error, "strerror", None) or "it is cut short or damaged"
        raise InputError(f"Cannot read {path}: {cause[0].lower()}{cause[1:]}.") from error


def natural_order(path: Path) -> list[int | str]:
    pieces = re.split(r"([0-9]+)", path.name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _shown(path: Location) -> Path:
    return Path(path) if isinstance(path, str | os.PathLike) else path[0]


def kind_of(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(132)
    name = path.name.lower()
    if start[128:] == b"DICM":
        return "dicom"
    if start and name.endswith(volume.NIFTI_SUFFIXES):
        return "nifti"
    if start and name.endswith(volume.ITK_SUFFIXES):
        return "itk"
    if start.startswith(_PICTURE_SIGNATURES):
        return "picture"
    if start[4:8] in (b"ftyp", b"moov", b"mdat", b"wide") or start[8:12] == b"AVI ":
        return "video"
    return "dicom" if start.startswith(_BARE_DICOM_SIGNATURES) else None


def _open_file(path: Path) -> Stored:
    if path.exists() and not path.is_file():
        raise InputError("it is neither a file nor a folder.")
    match kind_of(path):
        case "dicom":
            return _open_dicom([path])
        case "nifti":
            return volume.open_nifti(path)
        case "itk":
            return volume.open_itk(path)
        case "picture":
            return picture.open_picture(path)
        case "video":
            return video.open_video(path)
    with path.open("rb") as file:
        known = {b"": "the file is empty", b"%PDF": "it is a PDF", b"PK\3\4": "it is a zip archive"}
        found = known.get(file.read(4), "its format is not known, or it is cut short")
    raise InputError(
        f"{found}. Give DICOM, PNG, JPEG, TIFF, BMP, GIF, MP4, AVI, NIfTI, MetaImage or NRRD."
    )


def _open_dicom(paths: list[Path]) -> Stored:
    from segmeter.io.dicom_series import open_dicom_files  # pydicom is slow to import

    return open_dicom_files(paths)


def _folder_contents(folder: Path) -> tuple[list[list[Path]], list[Path]]:
    """The DICOM series in a folder, and its pictures."""
    if (folder / RESULT_FILE).exists():
        raise InputError("it is a saved result, not a scan.")
    visible = (path for path in folder.iterdir() if path.is_file() and path.name[0] != ".")
    files = sorted(visible, key=natural_order)
    series: list[list[Path]] = []
    if dicom := [path for path in files if kind_of(path) == "dicom"]:
        from segmeter.io.dicom_series import group_series

        series = group_series(dicom)
    # By name, so that a damaged frame is an error and not a silent gap.
    pictures = [path for path in files if path.suffix.lower() in picture.SUFFIXES]
    if not series and not pictures:
        raise InputError(
            "the folder holds no DICOM images and no pictures. Name the files instead."
        )
    return series, pictures


def _collect(stored: Stored) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    if stored.voxels:
        return stored.voxels(), None
    frames: NDArray[Any] = np.empty(stored.shape, np.uint8)
    colour, count = None, 0
    for index, (grey, thumbnail) in enumerate(stored.frames()):
        if grey.shape != stored.shape[1:]:
            raise InputError(f"frame {index} is {grey.shape} pixels, not {stored.shape[1:]}.")
        if grey.dtype != np.uint8 and frames.dtype == np.uint8:
            frames, so_far = np.empty(stored.shape, np.float32), frames[:index]
            frames[:index] = so_far
        frames[index], count = grey, index + 1
        if thumbnail is not None and (found := overlaid(thumbnail)).any():
            if colour is None:
                colour = np.zeros((stored.shape[0], *found.shape), bool)
            colour[index] = found
    return frames[:count], None if colour is None else colour[:count]


def digest(files: list[Path]) -> str:
    summed = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: summed)
    return summed.hexdigest()
