"""What neighbouring frames of a sweep can do for each other."""

import dataclasses
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey, masks
from segmeter.jobs.breast.sighting import Sighting
from segmeter.parallel import each

_REACH = 3
_SIGMA = 1.6
_LONGEST_GAP = 3
_ALIKE = 0.5


def mended(seen: list[Sighting]) -> list[Sighting] | None:
    """Average each map with its neighbours', moved with the tissue and weighted by their clarity.

    None unless most frames resemble the next or the one after, as unrelated stills would not.
    """
    detail = [_detail(sighting.picture) for sighting in seen]
    steps = each(lambda pair: _shift(*pair), list(pairwise(detail)))
    alike = [
        likeness > _ALIKE
        or any(_shift(detail[f], later)[1] > _ALIKE for later in detail[f + 2 : f + 3])
        for f, (_, likeness) in enumerate(steps)
    ]
    if np.mean(alike) <= 0.5:
        return None
    path = np.cumsum([(0, 0), *(shift * (likeness > 0.3) for shift, likeness in steps)], axis=0)

    def mend(frame: int) -> Sighting:
        near = range(max(frame - _REACH, 0), min(frame + _REACH + 1, len(seen)))
        closeness = np.exp(-(((np.array(near) - frame) / _SIGMA) ** 2) / 2)
        weights = closeness * [0.02 + (seen[f].lesion * seen[f].dice) ** 4 for f in near]
        moved = [_moved(seen[other].tumour, path[frame] - path[other]) for other in near]
        # Whether there is a tumour at all is a plain vote, or one bright blip would win it.
        belief = float(closeness @ [seen[other].lesion for other in near] / closeness.sum())
        weights *= min(1.0, belief / 0.45) ** 2 / weights.sum()
        tumour = np.einsum("n,nij->ij", weights.astype(np.float32), moved)
        return dataclasses.replace(seen[frame], tumour=tumour, lesion=belief)

    return each(mend, range(len(seen)))


def link(found: list[list[masks.Mask]]) -> list[dict[int, masks.Mask]]:
    """Regions by frame to tumours by overlap, largest first; a short gap does not break one."""
    tracks: list[dict[int, masks.Mask]] = []
    for frame, parts in enumerate(found):
        recent = [track for track in tracks if frame - next(reversed(track)) <= _LONGEST_GAP + 1]
        for part in parts:
            free = [track for track in recent if frame not in track]
            shared = [
                np.count_nonzero(masks.dilate(part, 2) & next(reversed(track.values())))
                for track in free
            ]
            if any(shared):
                free[int(np.argmax(shared))][frame] = part
            else:
                tracks.append({frame: part})
    return sorted(tracks, key=lambda track: -max(map(np.count_nonzero, track.values())))


def is_blip(track: dict[int, masks.Mask], seen: list[Sighting]) -> bool:
    """Whether only one frame saw this tumour for itself, before any mending."""
    return sum(seen[frame].tumour[part].mean() > 0.25 for frame, part in track.items()) < 2


def _detail(picture: NDArray[Any]) -> NDArray[Any]:
    """Without the fall of brightness with depth, which any two scans share."""
    return grey.blur(picture - picture.mean(axis=1, keepdims=True), 1.0)


def _moved(values: NDArray[Any], shift: NDArray[Any]) -> NDArray[Any]:
    """By whole cells, as (x, y), with the edge carried on."""
    (across, down), (rows, cols) = shift, values.shape
    if down:
        values = values.take(np.arange(rows) - down, axis=0, mode="clip")
    return values.take(np.arange(cols) - across, axis=1, mode="clip") if across else values


def _shift(first: NDArray[Any], second: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """How far the tissue moved, as (x, y), and the correlation there."""
    margin = min(first.shape) // 8
    scores = cv2.matchTemplate(second, first[margin:-margin, margin:-margin], cv2.TM_CCOEFF_NORMED)
    _, best, _, at = cv2.minMaxLoc(scores)
    return np.subtract(at, margin), float(best)
