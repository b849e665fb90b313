"""Pieces found slice by slice become bodies that hold across slices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks

_LEAST_SHARED = 0.45


@dataclass(frozen=True)
class _Stack:
    """A body's piece number in each slice that has one, and its largest piece's place and size."""

    pieces: dict[int, int]
    centre: NDArray[Any]
    size: float
    volume: float


def stack_bodies(pieces: NDArray[Any], aspect: float = 1.0) -> NDArray[np.uint8]:
    """(slices, rows, cols) numbered within each slice to one label a body, from the bottom up.

    Bodies grow outward from their largest piece. Only the main column is kept, so slices beside
    the spine grow none of their own.
    """
    areas = [np.bincount(plane[plane > 0], minlength=1) for plane in pieces]
    waiting = sorted(
        ((area[p], s, int(p)) for s, area in enumerate(areas) for p in np.flatnonzero(area)),
        reverse=True,
    )
    taken: set[tuple[int, int]] = set()
    stacks = []
    for area, first, piece in waiting:
        if (first, piece) in taken:
            continue
        seed, members = pieces[first] == piece, {first: int(piece)}
        for way in (range(first + 1, len(pieces)), range(first - 1, -1, -1)):
            last = seed
            for index in way:
                shared = np.bincount(pieces[index][last], minlength=len(areas[index]))
                shared[0] = 0
                best = int(shared.argmax())
                enough = shared[best] >= _LEAST_SHARED * min(
                    areas[index][best], np.count_nonzero(last)
                )
                if not best or not enough or (index, best) in taken:
                    break
                members[index], last = best, pieces[index] == best
        taken.update(members.items())
        volume = float(sum(areas[index][number] for index, number in members.items()))
        stacks.append(
            _Stack(
                members,
                masks.centroid(seed) * (aspect, 1),
                float(np.sqrt(area * aspect)),
                volume,
            )
        )
    labels = np.zeros(pieces.shape, np.uint8)
    for label, stack in enumerate(
        sorted(_main_column(stacks), key=lambda s: -s.centre[0])[:255], 1
    ):
        for index, number in stack.pieces.items():
            labels[index][pieces[index] == number] = label
    return labels


def _main_column(stacks: list[_Stack]) -> list[_Stack]:
    if not stacks:
        return []
    stacks = sorted(stacks, key=lambda stack: -stack.volume)
    size, usual = (
        float(np.median([getattr(s, name) for s in stacks[:5]])) for name in ("size", "volume")
    )
    distinct: list[_Stack] = []
    for stack in stacks:  # a lesser stack at a body's own height is something beside it
        offsets = [np.abs(stack.centre - other.centre) for other in distinct]
        if stack.volume > 0.1 * usual and not any(
            rows < 0.4 * size and cols < 2.5 * size for rows, cols in offsets
        ):
            distinct.append(stack)
    columns: list[list[_Stack]] = []
    for stack in sorted(distinct, key=lambda s: s.centre[0]):
        for column in columns:
            rows, cols = np.abs(stack.centre - column[-1].centre)
            if rows < 4 * size and cols < 0.5 * size + 0.8 * rows:
                column.append(stack)
                break
        else:
            columns.append([stack])
    return max(columns, key=lambda column: sum(stack.volume for stack in column))
