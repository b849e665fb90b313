"""What neighbouring frames of a sweep can do for each other."""

from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey, masks

_REACH = 3
_SIGMA = 1.6
_LONGEST_GAP = 3


def is_sweep(pictures: list[NDArray[Any]]) -> bool:
    """Whether most frames resemble the next or the one after, as unrelated stills would not."""
    detail = [_detail(picture) for picture in pictures]
    alike = [
        max(_shift(own, other)[1] for other in detail[index + 1 : index + 3])
        for index, own in enumerate(detail[:-1])
    ]
    return bool(np.median(alike) > 0.5)


def mend(
    pictures: list[NDArray[Any]], maps: NDArray[Any], belief: NDArray[Any], trust: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Average each map with its neighbours', moved with the tissue and weighted by their clarity."""
    detail = [_detail(picture) for picture in pictures]
    steps = [
        shift if likeness > 0.3 else np.zeros(2)
        for shift, likeness in (_shift(a, b) for a, b in pairwise(detail))
    ]
    path = np.cumsum([np.zeros(2), *steps], axis=0)
    clarity = 0.1 + belief * trust**2
    mended, believed = np.empty_like(maps), np.empty_like(belief)
    for frame in range(len(maps)):
        near = np.arange(max(frame - _REACH, 0), min(frame + _REACH + 1, len(maps)))
        closeness = np.exp(-(((near - frame) / _SIGMA) ** 2) / 2)
        weights = closeness * clarity[near]
        moved = [
            cv2.warpAffine(
                maps[other],
                np.column_stack([np.eye(2), path[frame] - path[other]]),
                maps.shape[:0:-1],
                borderMode=cv2.BORDER_REPLICATE,
            )
            for other in near
        ]
        mended[frame] = np.average(moved, axis=0, weights=weights)
        # Whether there is a tumour at all is a plain vote, or one bright blip would win it.
        believed[frame] = np.average(belief[near], weights=closeness)
        mended[frame] *= min(1.0, believed[frame] / 0.45) ** 2
    return mended, believed


def link(found: list[list[masks.Mask]]) -> list[dict[int, masks.Mask]]:
    """Regions by frame to tumours by overlap, largest first; a short gap does not break one."""
    tracks: list[dict[int, masks.Mask]] = []
    for frame, parts in enumerate(found):
        recent = [track for track in tracks if frame - max(track) <= _LONGEST_GAP + 1]
        for part in parts:
            free = [track for track in recent if frame not in track]
            shared = [np.count_nonzero(masks.dilate(part, 2) & track[max(track)]) for track in free]
            if any(shared):
                free[int(np.argmax(shared))][frame] = part
            else:
                tracks.append({frame: part})
    return sorted(tracks, key=lambda track: -max(part.sum() for part in track.values()))


def is_blip(track: dict[int, masks.Mask], maps: list[NDArray[Any]]) -> bool:
    """Whether only one frame saw this tumour for itself, before any mending."""
    return sum(maps[frame][part].mean() > 0.25 for frame, part in track.items()) < 2


def _detail(picture: NDArray[Any]) -> NDArray[Any]:
    """Without the fall of brightness with depth, which any two scans share."""
    return grey.blur(picture - picture.mean(axis=1, keepdims=True), 1.0)


def _shift(first: NDArray[Any], second: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """How far the tissue moved, as (x, y), and the correlation there."""
    margin = min(first.shape) // 8
    scores = cv2.matchTemplate(second, first[margin:-margin, margin:-margin], cv2.TM_CCOEFF_NORMED)
    _, best, _, at = cv2.minMaxLoc(scores)
    return np.subtract(at, margin).astype(float), float(best)
