"""A result in formats that other tools open."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from segmeter.errors import InputError
from segmeter.export.coco import coco_of, frame_name
from segmeter.io.picture import encode_png
from segmeter.io.reading import Location
from segmeter.io.volume import write_nifti
from segmeter.result import Result, Writer, grid_affine

FORMATS = ("dicom", "nifti", "png", "coco")


def checked_formats(formats: Sequence[str]) -> tuple[str, ...]:
    if unknown := [name for name in formats if name not in FORMATS]:
        raise InputError(f"There is no format {unknown[0]!r}. Choose from: {', '.join(FORMATS)}.")
    return tuple(sorted(set(formats)))


def writers_of(result: Result, name: str, source: Location) -> dict[str, Writer]:
    """The files of one format, by name."""
    if name == "dicom":
        from segmeter.export.dicom import dicom_writers

        return dicom_writers(result, source)
    if name == "nifti":
        return {
            "labels.nii.gz": lambda path: write_nifti(path, result.labels, grid_affine(result.scan))
        }
    if name == "coco":
        return {"coco.json": lambda path: path.write_text(json.dumps(coco_of(result)), "utf-8")}
    return {
        frame_name(index): functools.partial(_write_png, labels)
        for index, labels in enumerate(result.labels)
    }


def _write_png(labels: Any, path: Path) -> None:
    path.write_bytes(encode_png(labels))
