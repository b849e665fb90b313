"""Reasons not to trust what the breast network traced, or that it traced nothing."""

import numpy as np

from segmeter.jobs.answer import Answer
from segmeter.jobs.breast.sighting import Region, Sighting
from segmeter.jobs.tracing import Remarks

_SUSPECT = 0.15  # the score at which a region that is not traced needs review
_SURE = 0.92
_LEAST_AGREEMENT = 0.93


def review_nothing(seen: list[Sighting], regions: list[list[Region]], remarks: Remarks) -> None:
    scores = [
        max([region.score for region in in_frame] + [sighting.lesion / 2])
        for in_frame, sighting in zip(regions, seen, strict=True)
    ]
    if max(scores) >= _SUSPECT:
        where = f" in frame {int(np.argmax(scores))}" if len(seen) > 1 else ""
        remarks.doubt(f"No tumour is traced, but a region{where} comes close to looking like one.")


def review_tumours(scores: list[float], answers: list[Answer], remarks: Remarks) -> None:
    """`scores` are each traced frame's best, and `answers` the outlines that were kept."""
    if not answers:
        remarks.doubt("No tumour is traced, but the two networks disagree about a region.")
    elif np.median(scores) < _SURE:
        remarks.doubt("What is traced may be normal tissue or a shadow, or only part of a tumour.")
    elif np.median([answer.dice for answer in answers]) < _LEAST_AGREEMENT:
        remarks.doubt(
            "The tumour's extent is hard to make out: the two networks draw it differently."
        )
