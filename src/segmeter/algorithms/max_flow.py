"""Minimum cuts on a pixel grid, by the augmenting search trees of Boykov and Kolmogorov (2004)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmeter.algorithms.jit import inlined, kernel
from segmeter.algorithms.masks import Mask
from segmeter.errors import InputError

# Directions are left, right, up, down, so that direction ^ 1 is the way back.
_TERMINAL, _ORPHAN = 4, 5
_SOURCE, _FREE, _SINK = 1, 0, -1


class GridCut:
    """A 4-connected grid whose pair costs are fixed, to be cut for one set of gains after another.

    `across` (rows, cols - 1) and `down` (rows - 1, cols) are the costs of parting neighbours.
    Neighbours are found by arithmetic, so there is no graph to build; the flow is kept between
    cuts, so a small change in the gains costs little.
    """

    def __init__(self, across: ArrayLike, down: ArrayLike) -> None:
        self._across, self._down = np.asarray(across, np.float32), np.asarray(down, np.float32)
        if self._across.ndim != 2 or self._down.shape != (
            len(self._across) - 1,
            self._across.shape[1] + 1,
        ):
            raise InputError(
                f"across has shape {self._across.shape} and down {self._down.shape}; give (rows, cols - 1) and (rows - 1, cols)."
            )
        if not all(
            0 <= costs.min(initial=0) <= costs.max(initial=0) < np.inf
            for costs in (self._across, self._down)
        ):
            raise InputError("Pair costs must be finite and not negative.")
        self.shape = (self._across.shape[0], self._down.shape[1])
        # An empty row above and below, and no capacity at the rows' ends, stand in for bounds checks.
        self._residual = _capacities(
            np.ascontiguousarray(self._across), np.ascontiguousarray(self._down)
        )
        self._excess = np.zeros(len(self._residual), np.float32)
        self._gain = np.zeros(self.shape, np.float32)

    def cut(self, gain: ArrayLike) -> Mask:
        """The mask with the most gain inside it, less the costs along its rim."""
        gains = np.array(gain, np.float32)
        if gains.shape != self.shape or not np.isfinite(gains).all():
            raise InputError(f"gain must hold finite values of shape {self.shape}.")
        cols = self.shape[1]
        self._excess[cols:-cols] += (gains - self._gain).ravel()
        self._gain = gains
        return (
            _max_flow(self._residual, self._excess, cols)[cols:-cols].reshape(self.shape) == _SOURCE
        )

    def cost(self, mask: Mask) -> float:
        """A mask's cut value under the last gains; for the best mask, the maximum flow."""
        forgone = np.where(mask, -self._gain, self._gain).clip(min=0)
        rim = (self._across[mask[:, 1:] != mask[:, :-1]], self._down[mask[1:] != mask[:-1]])
        return sum(float(part.sum(dtype=np.float64)) for part in (forgone, *rim))


@kernel
def _capacities(across: Any, down: Any) -> NDArray[np.float32]:
    rows, cols = across.shape[0], down.shape[1]
    residual = np.zeros(((rows + 2) * cols, 4), np.float32)
    for row in range(rows):
        first = (row + 1) * cols
        for col in range(cols - 1):
            residual[first + col, 1] = residual[first + col + 1, 0] = across[row, col]
        for col in range(cols if row < rows - 1 else 0):
            residual[first + col, 3] = residual[first + col + cols, 2] = down[row, col]
    return residual


@inlined
def _open(residual: Any, child: int, way: int, parent: int, side: int) -> float:
    """What the edge from a child to its parent can carry in the direction that its tree flows."""
    return residual[parent, way ^ 1] if side == _SOURCE else residual[child, way]


@inlined
def _push_to_neighbours(residual: Any, excess: Any, cols: int) -> None:
    """Paths of one edge carry much of the flow, and need no trees."""
    for at in range(cols, len(excess) - cols):
        for way, step in ((1, 1), (3, cols)):
            here, there = excess[at], excess[at + step]
            flow = max(min(here, -there, residual[at, way]), np.float32(0)) - max(
                min(-here, there, residual[at + step, way ^ 1]), np.float32(0)
            )
            excess[at], excess[at + step] = here - flow, there + flow
            residual[at, way] -= flow
            residual[at + step, way ^ 1] += flow


@inlined
def _augment(
    residual: Any, excess: Any, parent: Any, steps: Any, orphans: Any, tail: int, way: int
) -> int:
    """Fill the path through the edge that joins the trees; list the pixels that it cuts off."""
    head = tail + steps[way]
    flow = residual[tail, way]
    for side, end in ((_SOURCE, tail), (_SINK, head)):
        at = end
        while parent[at] != _TERMINAL:
            above = at + steps[parent[at]]
            flow = min(flow, _open(residual, at, parent[at], above, side))
            at = above
        flow = min(flow, abs(excess[at]))
    residual[tail, way] -= flow
    residual[head, way ^ 1] += flow
    count = 0
    for side, end in ((_SOURCE, tail), (_SINK, head)):
        at, signed = end, flow if side == _SOURCE else -flow
        while parent[at] != _TERMINAL:
            up = parent[at]
            above = at + steps[up]
            residual[above, up ^ 1] -= signed
            residual[at, up] += signed
            if _open(residual, at, up, above, side) <= 0:
                parent[at], orphans[count], count = _ORPHAN, at, count + 1
            at = above
        excess[at] -= signed
        if excess[at] == 0:
            parent[at], orphans[count], count = _ORPHAN, at, count + 1
    return count


@inlined
def _root_distance(
    parent: Any, steps: Any, stamp: Any, distance: Any, start: int, clock: int
) -> int:
    """Edges from a pixel to its terminal, or -1 if it hangs from an orphan; notes what it learns."""
    at, length = start, 0
    while stamp[at] != clock and parent[at] < _TERMINAL:
        at, length = at + steps[parent[at]], length + 1
    if parent[at] == _ORPHAN:
        return -1
    if stamp[at] != clock:
        stamp[at], distance[at] = clock, 1
    length += distance[at]
    at, remaining = start, length
    while stamp[at] != clock:
        stamp[at], distance[at] = clock, remaining
        at, remaining = at + steps[parent[at]], remaining - 1
    return length


@kernel
def _max_flow(residual: Any, excess: Any, cols: int) -> NDArray[np.int8]:
    size, steps = len(excess), (-1, 1, -cols, cols)
    _push_to_neighbours(residual, excess, cols)
    tree, parent = np.sign(excess).astype(np.int8), np.full(size, _TERMINAL, np.int8)
    stamp, distance = np.zeros(size, np.int32), np.ones(size, np.int32)
    queue = np.empty(size, np.int32)
    queued = np.zeros(size, np.bool_)
    orphans = np.empty(size, np.int32)
    front = back = clock = 0
    for at in range(cols, size - cols):  # deep inside a tree there is nothing to grow into
        side = tree[at]
        if side and (tree[at - 1] + tree[at + 1] + tree[at - cols] + tree[at + cols]) != 4 * side:
            queue[back], queued[at], back = at, True, back + 1
    while front != back:
        at, side, bridge = queue[front], tree[queue[front]], -1
        for way in range(4 if side else 0):
            other = at + steps[way]
            if _open(residual, other, way ^ 1, at, side) <= 0:
                continue
            if tree[other] == -side:
                bridge = way
                break
            if tree[other] == _FREE or (
                stamp[other] <= stamp[at] and distance[other] > distance[at] + 1
            ):
                if tree[other] == _FREE and not queued[other]:
                    queue[back] = other
                    queued[other] = True
                    back = back + 1 if back + 1 < size else 0
                tree[other], parent[other] = side, way ^ 1
                stamp[other], distance[other] = stamp[at], distance[at] + 1
        if bridge < 0:
            queued[at], front = False, front + 1 if front + 1 < size else 0
            continue
        clock += 1
        tail, way = (np.int64(at), bridge) if side == _SOURCE else (at + steps[bridge], bridge ^ 1)
        count = _augment(residual, excess, parent, steps, orphans, tail, way)
        while count:
            count -= 1
            orphan = orphans[count]
            side, best, shortest = tree[orphan], -1, size
            for way in range(4):
                other = orphan + steps[way]
                if tree[other] == side and _open(residual, orphan, way, other, side) > 0:
                    length = _root_distance(parent, steps, stamp, distance, other, clock)
                    if 0 <= length < shortest:
                        best, shortest = way, length
            if best >= 0:
                parent[orphan], stamp[orphan], distance[orphan] = best, clock, shortest + 1
                continue
            tree[orphan] = _FREE
            for way in range(4):
                other = orphan + steps[way]
                if tree[other] != side:
                    continue
                if not queued[other] and _open(residual, orphan, way, other, side) > 0:
                    queue[back] = other
                    queued[other] = True
                    back = back + 1 if back + 1 < size else 0
                if parent[other] == way ^ 1:
                    parent[other], orphans[count], count = _ORPHAN, other, count + 1
    return tree
