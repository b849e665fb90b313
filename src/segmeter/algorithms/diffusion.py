"""Perona-Malik diffusion: smoothing that stops at edges."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from segmeter.algorithms.grey import Picture, as_picture
from segmeter.algorithms.jit import decay, inlined, kernel
from segmeter.errors import InputError


def perona_malik(
    image: ArrayLike,
    steps: int = 20,
    edge: float = 15.0,
    rate: float = 0.15,
    conduction: Literal["exponential", "rational"] = "exponential",
) -> Picture:
    """Diffuse over 4 neighbours. `edge` is k, in grey levels, and `rate` is lambda.

    The defaults are those of Ye et al., whose pictures have 512 grey levels.
    """
    if not (
        edge > 0 and 0 < rate <= 0.25 and steps >= 0 and conduction in ("exponential", "rational")
    ):
        raise InputError(
            "Diffusion needs edge above 0, rate from 0 to 0.25, and exponential or rational conduction."
        )
    return _diffuse(
        as_picture(image).copy(),
        steps,
        np.float32(edge**-2),
        np.float32(rate),
        conduction == "rational",
    )


@inlined
def _fluxes(first: Any, second: Any, out: Any, sharpness: float, rational: bool) -> None:
    for col in range(len(second)):
        step = second[col] - first[col]
        ratio = step * step * sharpness
        out[col] = step / (np.float32(1) + ratio) if rational else step * decay(ratio)


@kernel
def _diffuse(picture: Any, steps: int, sharpness: float, rate: float, rational: bool) -> Any:
    """In place, row by row: each flux is worked out once and serves both of its pixels."""
    rows, cols = picture.shape
    above = np.zeros(cols, np.float32)
    below = np.zeros(cols, np.float32)
    across = np.zeros(cols + 1, np.float32)
    for _ in range(steps):
        for row in range(rows):
            line = picture[row]
            above, below = below, above
            _fluxes(line, picture[min(row + 1, rows - 1)], below, sharpness, rational)
            _fluxes(line, line[1:], across[1:], sharpness, rational)
            for col in range(cols):
                line[col] += rate * (below[col] - above[col] + across[col + 1] - across[col])
    return picture
