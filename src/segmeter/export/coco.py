"""Labels as a COCO data set."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter._version import __version__
from segmeter.result import Result


def frame_name(index: int) -> str:
    return f"labels_{index:04d}.png"


def _box_of_runs(starts: NDArray[Any], lengths: NDArray[Any], rows: int) -> list[int]:
    """(x, y, width, height) around runs down the columns."""
    (lefts, tops), (rights, bottoms) = (
        np.divmod(starts, rows),
        np.divmod(starts + lengths - 1, rows),
    )
    wrapped = (lefts != rights).any()
    top, bottom = (0, rows - 1) if wrapped else (int(tops.min()), int(bottoms.max()))
    return [int(lefts[0]), top, int(rights[-1] - lefts[0]) + 1, bottom - top + 1]


def coco_of(result: Result) -> dict[str, Any]:
    """Masks are uncompressed run lengths, down the columns, so they come back exactly."""
    _, rows, cols = result.labels.shape
    names, annotations = result.label_names(), []
    for index, labels in enumerate(result.labels):
        columns = cv2.transpose(labels).ravel()
        starts = np.concatenate([[0], np.flatnonzero(columns[1:] != columns[:-1]) + 1])
        for label in sorted(set(columns[starts].tolist()) - {0}):
            changes = starts[np.diff(columns[starts] == label, prepend=False)]
            runs = np.diff(changes, prepend=0, append=columns.size)
            annotations.append(
                {
                    "image_id": index + 1,
                    "category_id": label,
                    "segmentation": {
                        "size": [rows, cols],
                        "counts": runs.tolist(),
                    },
                    "area": int(runs[1::2].sum()),
                    "bbox": _box_of_runs(changes[::2], runs[1::2], rows),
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
            {"id": i + 1, "file_name": frame_name(i), "height": rows, "width": cols}
            for i in range(len(result.labels))
        ],
        "categories": [{"id": label, "name": name} for label, name in names.items()],
        "annotations": [
            {"id": number} | annotation for number, annotation in enumerate(annotations, 1)
        ],
    }
