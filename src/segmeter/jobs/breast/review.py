"""Reasons not to trust what the breast network traced, or that it traced nothing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey
from segmeter.jobs.answer import Answer
from segmeter.jobs.breast.sighting import Region, Sighting
from segmeter.jobs.tracing import Remarks
from segmeter.networks.runner import decisiveness

_SUSPECT = 0.15  # the score at which a region that is not traced needs review
_SURE = 0.75
_LEAST_DECISIVENESS = 0.88
_LEAST_FINENESS = 0.6  # the least of any training picture
_DEEPEST_SHADOW = 0.15


def review_nothing(
    picture: NDArray[Any], seen: list[Sighting], regions: list[list[Region]], remarks: Remarks
) -> None:
    """`picture` is one frame on the network's grid."""
    scores = [
        max([region.score for region in in_frame] + [sighting.lesion / 2])
        for in_frame, sighting in zip(regions, seen, strict=True)
    ]
    if max(scores) >= _SUSPECT:
        where = f" in frame {int(np.argmax(scores))}" if len(seen) > 1 else ""
        remarks.doubt(f"No tumour is traced, but a region{where} comes close to looking like one.")
    elif _blurred(picture):
        remarks.doubt("No tumour is traced, but the picture is too blurred to rule one out.")
    elif _shadowed(picture):
        remarks.doubt("No tumour is traced, but a deep shadow may hide one, or be cast by one.")


def _blurred(picture: NDArray[Any]) -> bool:
    """Whether the finest detail is faint beside the next coarser."""
    smooth = grey.blur(picture, 1)
    fine, coarse = picture - smooth, smooth - grey.blur(picture, 3)
    return bool(fine.std() < _LEAST_FINENESS * coarse.std())


def _shadowed(picture: NDArray[Any]) -> bool:
    """Whether some columns, away from the sides, are nearly black from mid depth down."""
    rows, cols = picture.shape
    deep = picture[3 * rows // 10 : 8 * rows // 10] - picture.min()
    levels = grey.blur(deep.mean(axis=0, keepdims=True), 2)[0]
    darkest = levels[cols // 10 : -cols // 10].min()
    return bool(darkest < _DEEPEST_SHADOW * np.percentile(levels, 75))


def review_tumours(scores: list[float], answers: list[Answer], remarks: Remarks) -> None:
    """`scores` are each traced frame's best, and `answers` the outlines that were kept."""
    if not answers:
        remarks.doubt("No tumour is traced, but the two networks disagree about a region.")
    elif np.median(scores) < _SURE:
        remarks.doubt("What is traced may be normal tissue or a shadow, or only part of a tumour.")
    elif np.median([decisiveness(answer.logits) for answer in answers]) < _LEAST_DECISIVENESS:
        remarks.doubt("The extent of what is traced is hard to make out.")
