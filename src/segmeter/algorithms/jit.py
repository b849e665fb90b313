"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "nnan"},
}


def kernel(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # neither the package nor the home folder can hold the cache
        return numba.njit(function, **_OPTIONS)


def inlined(function: Callable[..., Any]) -> Any:
    """A step of a kernel. A real call would count references to each array that it is passed."""
    return numba.njit(function, inline="always", **_OPTIONS)


@inlined
def decay(x: Any) -> Any:
    """exp(-x), within 0.3 % for x from -6 to 6 and near 0 beyond, in a form that compiles to vector code."""
    z = min(x, np.float32(24)) * np.float32(1 / 32)
    value = np.float32(1) - z * (np.float32(1) - z * (np.float32(0.5) - z * np.float32(1 / 6)))
    value *= value
    value *= value
    value *= value
    value *= value
    return value * value
