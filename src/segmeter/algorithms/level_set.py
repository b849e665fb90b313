"""The membership level set of Yang, Yu and Shen (2015), by Shi and Karl's fast two-cycle."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmeter.algorithms import grey, masks
from segmeter.algorithms.jit import inlined, kernel
from segmeter.errors import InputError

# phi: inside, inner rim, outer rim, outside. The frame around the picture belongs to neither.
_IN, _INNER, _OUTER, _OUT, _FRAME = -3, -1, 1, 3, 0


class Evolution(NamedTuple):
    mask: masks.Mask
    iterations: int


@dataclass(frozen=True)
class TwoCycle:
    """The evolution's parameters; the defaults are the paper's.

    `window` is k. `area_weight` is gamma, and above 0 shrinks the contour. `length_weight` is mu,
    as the sigma of the smoothing cycle. `neighbourhood` is the side of the square over which the
    speed is summed. `variance_floor` is a share of the image's variance, for flat windows.
    `as_printed` takes the paper's formula with its misprints.
    """

    window: int = 5
    neighbourhood: int = 1
    area_weight: float = 0.0
    length_weight: float = 1.5
    data_sweeps: int = 30
    smoothing_sweeps: int = 3
    max_steps: int = 2000
    tolerance: float = 1e-4
    variance_floor: float = 1e-3
    as_printed: bool = False

    def __post_init__(self) -> None:
        if (
            self.window < 3
            or not self.window % 2
            or self.neighbourhood not in range(1, self.window + 1, 2)
        ):
            raise InputError(
                "window must be odd and at least 3, and neighbourhood odd and no larger."
            )
        if self.data_sweeps < 1 or self.length_weight < 0 or self.variance_floor <= 0:
            raise InputError(
                "data_sweeps and variance_floor must be above 0, and length_weight not below."
            )


def otsu_start(
    image: ArrayLike,
    *,
    click: tuple[int, int] | masks.Mask,
    exclude: Sequence[tuple[int, int]] = (),
    within: masks.Mask | None = None,
    dark: bool | None = None,
    radius: int = 2,
) -> masks.Mask:
    """Otsu's threshold, opening and closing; then the traced part at `click`, as (row, col).

    Each `exclude` pixel cuts the part at its narrowest between the two. `dark` chooses the class;
    None takes the one at the click.
    """
    levels = grey.to_levels(grey.stretch(grey.as_picture(image), 0))
    within = np.ones(levels.shape, bool) if within is None else within
    chosen = click if isinstance(click, np.ndarray) else masks.spot(levels.shape, click, 1)
    below = levels <= grey.otsu_thresholds(grey.histogram(levels[within]))[0]
    dark = bool(below[chosen].mean() >= 0.5) if dark is None else dark
    cleaned = masks.closing(masks.opening((below == dark) & within, radius), radius)
    part = masks.fill_holes(masks.part_overlapping(cleaned, chosen))
    return masks.cut_away(part, chosen, exclude)


def membership_level_set(
    image: ArrayLike,
    start: ArrayLike,
    parameters: TwoCycle | None = None,
    *,
    prior: ArrayLike = 0.0,
) -> Evolution:
    """Evolve the mask `start`, with work only on its rim. `prior` is added to the speed.

    Notes
    -----
    The paper prints the speed's logarithm with the wrong sign and without the halves; this is the
    log-likelihood ratio that its text derives. The energy's change in a cycle is taken as the
    summed speed of the pixels that the data sweeps switched, over the rim's length. `iterations`
    counts sweeps.
    """
    p, picture = parameters or TwoCycle(), grey.as_picture(image)
    weights = _smoothing_weights(p.length_weight)
    margin = max(p.window, len(weights)) // 2 + 1
    shape = (picture.shape[0] + 2 * margin, picture.shape[1] + 2 * margin)
    inner = (slice(margin, -margin),) * 2
    values = np.zeros(shape, np.float32)
    bias = np.zeros(shape, np.float32)
    phi = np.zeros(shape, np.int8)
    values[inner] = (picture - picture.mean()) / max(float(picture.std()), 1e-12)
    bias[inner] = grey.on_grid(prior, picture, "prior") - p.area_weight
    phi[inner] = np.where(grey.on_grid(start, picture, "start", bool), _IN, _OUT)
    steps = _evolve(
        values.ravel(),
        bias.ravel(),
        phi.ravel(),
        shape[1],
        weights,
        p.window // 2,
        p.neighbourhood // 2,
        float(p.variance_floor),
        p.as_printed,
        p.data_sweeps,
        p.smoothing_sweeps if p.length_weight else 0,
        p.max_steps,
        float(p.tolerance),
    )
    return Evolution(phi[inner] < 0, steps)


@functools.lru_cache(maxsize=8)
def _smoothing_weights(sigma: float) -> NDArray[np.float32]:
    offsets = np.arange(-int(2 * sigma + 0.5), int(2 * sigma + 0.5) + 1)
    bell = np.exp(-((offsets / max(sigma, 1e-6)) ** 2) / 2)
    return np.outer(bell, bell).astype(np.float32)


@inlined
def _membership(
    values: Any,
    phi: Any,
    at: int,
    cols: int,
    reach: int,
    summed: int,
    floor: float,
    as_printed: bool,
) -> float:
    """The log-odds that a pixel is inside, from Gaussians fitted to each side of its window."""
    count = total = square = count_in = total_in = square_in = np.float32(0)
    for row in range(-reach, reach + 1):
        first = np.uint64(at + row * cols - reach)
        for col in range(np.uint64(2 * reach + 1)):
            value, side = values[first + col], phi[first + col]
            inside = np.float32(side < 0)
            count += np.float32(side != _FRAME)
            total += value
            square += value * value
            count_in += inside
            total_in += inside * value
            square_in += inside * value * value
    count_out = count - count_in
    if count_in < 1 or count_out < 1:
        return 0.0
    mean_in, mean_out = total_in / count_in, (total - total_in) / count_out
    variance_in = abs(square_in / count_in - mean_in**2) + floor
    variance_out = abs((square - square_in) / count_out - mean_out**2) + floor
    ratio, speed = 0.5 * np.log(variance_out / variance_in), 0.0
    for row in range(-summed, summed + 1):
        for neighbour in range(at + row * cols - summed, at + row * cols + summed + 1):
            if phi[neighbour] != _FRAME:
                value = values[neighbour]
                fit = (value - mean_out) ** 2 / variance_out - (value - mean_in) ** 2 / variance_in
                speed += fit - ratio if as_printed else fit / 2 + ratio
    return speed / (2 * summed + 1) ** 2


@inlined
def _curvature(phi: Any, at: int, cols: int, weights: Any) -> Any:
    """Above 0 where more than half of the Gaussian's weight lies inside."""
    side, speed = len(weights), np.float32(0)
    for row in range(side):
        first = np.uint64(at + (row - side // 2) * cols - side // 2)
        for col in range(np.uint64(side)):
            state = phi[first + col]
            speed += weights[row, col] * (np.float32(state < 0) - np.float32(state > 0))
    return speed


@inlined
def _touches(phi: Any, at: int, cols: int, sign: int) -> bool:
    return (
        max(sign * phi[at - 1], sign * phi[at + 1], sign * phi[at - cols], sign * phi[at + cols])
        > 0
    )


@inlined
def _switch(
    phi: Any, cols: int, rims: Any, lengths: Any, speeds: Any, sign: int
) -> tuple[int, float, int]:
    """Move the pixels of the rim with this sign that want to cross; then tidy the other rim.

    Gives how many moved, their summed speed, and what they add to the state's hash.
    """
    own, other = (sign + 1) // 2, (1 - sign) // 2
    listed, kept, moved, gained, code = lengths[own], 0, 0, 0.0, 0
    for index in range(listed):
        at = rims[own, index]
        if sign * speeds[index] <= 0:
            rims[own, kept] = at
            kept += 1
            continue
        phi[at] = -sign
        rims[other, lengths[other]] = at
        lengths[other] += 1
        moved = moved + 1
        gained = gained + abs(speeds[index])
        code = code ^ (at * 0x2545F4914F6CDD1D) >> 11
    lengths[own] = kept
    for index in range(lengths[other] - moved, lengths[other]):
        for step in (-1, 1, -cols, cols):
            neighbour = rims[other, index] + step
            if phi[neighbour] == 3 * sign:
                phi[neighbour] = sign
                rims[own, lengths[own]] = neighbour
                lengths[own] += 1
    kept = 0
    for index in range(lengths[other]):
        at = rims[other, index]
        if _touches(phi, at, cols, sign):
            rims[other, kept] = at
            kept += 1
        else:
            phi[at] = -3 * sign
    lengths[other] = kept
    return moved, gained, code


@kernel
def _evolve(
    values: Any,
    bias: Any,
    phi: Any,
    cols: int,
    weights: Any,
    reach: int,
    summed: int,
    floor: float,
    as_printed: bool,
    data_sweeps: int,
    smoothing_sweeps: int,
    max_steps: int,
    tolerance: float,
) -> int:
    rims, lengths = np.empty((2, len(phi)), np.int64), np.zeros(2, np.int64)
    for at in range(len(phi)):
        sign = phi[at] // 3
        if sign and _touches(phi, at, cols, -sign):
            phi[at], side = sign, (sign + 1) // 2
            rims[side, lengths[side]] = at
            lengths[side] += 1
    speeds = np.empty(len(phi), np.float32)
    # A pixel's membership is worked out once a cycle, when the rim first reaches it.
    known, known_in = np.empty(len(phi), np.float32), np.zeros(len(phi), np.int32)
    states = np.zeros(max_steps + 2, np.int64)
    steps = cycle = state = 0
    while steps < max_steps:
        cycle += 1
        change = 0.0
        for smoothing in range(2):
            for _ in range(min(smoothing_sweeps if smoothing else data_sweeps, max_steps - steps)):
                switched = 0
                for sign in (_OUTER, _INNER):
                    side = (sign + 1) // 2
                    for index in range(lengths[side]):
                        at = rims[side, index]
                        if smoothing:
                            speeds[index] = _curvature(phi, at, cols, weights)
                            continue
                        if known_in[at] != cycle:
                            known[at] = bias[at] + _membership(
                                values, phi, at, cols, reach, summed, floor, as_printed
                            )
                            known_in[at] = cycle
                        speeds[index] = known[at]
                    moved, gained, code = _switch(phi, cols, rims, lengths, speeds, sign)
                    switched = switched + moved
                    state = state ^ code
                    change = change + gained * (1 - smoothing)
                steps += 1
                if not switched:
                    break
        if change <= tolerance * lengths[0] or (states[:cycle] == state).any():
            break
        states[cycle] = state
    return steps
