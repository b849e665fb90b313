"""A result in formats that other tools open."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from segmeter._version import __version__
from segmeter.errors import InputError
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
        return {"coco.json": lambda path: path.write_text(json.dumps(_coco(result)), "utf-8")}
    return {
        _frame_name(index): functools.partial(_write_png, labels)
        for index, labels in enumerate(result.labels)
    }


def _frame_name(index: int) -> str:
    return f"labels_{index:04d}.png"


def _write_png(labels: Any, path: Path) -> None:
    path.write_bytes(cv2.imencode(".png", labels)[1].tobytes())


def _coco(result: Result) -> dict[str, Any]:
    """Masks are uncompressed run lengths, down the columns, so they come back exactly."""
    _, rows, cols = result.labels.shape
    names, annotations = result.label_names(), []
    for index, labels in enumerate(result.labels):
        for label in np.unique(labels[labels > 0]).tolist():
            mask = labels == label
            changes = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
            annotations.append(
                {
                    "image_id": index + 1,
                    "category_id": label,
                    "segmentation": {
                        "size": [rows, cols],
                        "counts": np.diff([0, *changes, mask.size]).tolist(),
                    },
                    "area": int(mask.sum()),
                    "bbox": cv2.boundingRect(mask.view(np.uint8)),
                    "iscrowd": 0,
                }
            )
    return {
        "info": {
            "description": f"segmeter {result.job}, {result.method}",
            "version": __version__,
            "needs_review": result.needs_review,
        },
        "images": [
            {"id": i + 1, "file_name": _frame_name(i), "height": rows, "width": cols}
            for i in range(len(result.labels))
        ],
        "categories": [{"id": label, "name": name} for label, name in names.items()],
        "annotations": [
            {"id": number} | annotation for number, annotation in enumerate(annotations, 1)
        ],
    }
