"""Labels as a COCO data set."""

from typing import Any

import cv2
import numpy as np

from segmeter._version import __version__
from segmeter.result import Result


def frame_name(index: int) -> str:
    return f"labels_{index:04d}.png"


def coco_of(result: Result) -> dict[str, Any]:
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
            {"id": i + 1, "file_name": frame_name(i), "height": rows, "width": cols}
            for i in range(len(result.labels))
        ],
        "categories": [{"id": label, "name": name} for label, name in names.items()],
        "annotations": [
            {"id": number} | annotation for number, annotation in enumerate(annotations, 1)
        ],
    }
