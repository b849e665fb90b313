"""Intervals and agreement. Cases of one patient are not independent, so patients are resampled."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_RESAMPLES = 1000


class Estimate(NamedTuple):
    """A value with its 95 % bootstrap interval, which needs two patients or more."""

    value: float | None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.value is None:
            return "none"
        return f"{self.value:.3f}" + (
            "" if self.low is None else f" [{self.low:.3f}, {self.high:.3f}]"
        )


def estimate(
    values: Any, groups: Sequence[str], statistic: Callable[[NDArray[Any]], Any] = np.mean
) -> Estimate:
    values = np.asarray(values, float)
    if not len(values):
        return Estimate(None)
    names, group = np.unique(groups, return_inverse=True)
    with np.errstate(all="ignore"):
        value = float(statistic(values))
        if not np.isfinite(value) or len(names) < 2:
            return Estimate(value if np.isfinite(value) else None)
        draws = np.random.default_rng(0).multinomial(
            len(names), np.full(len(names), 1 / len(names)), _RESAMPLES
        )
        if statistic is np.mean:
            resampled: Any = draws @ np.bincount(group, values) / (draws @ np.bincount(group))
        else:
            resampled = [statistic(np.repeat(values, times[group], axis=0)) for times in draws]
    return Estimate(value, *np.nanpercentile(resampled, [2.5, 97.5]).tolist())


def intraclass_correlation(pairs: NDArray[Any]) -> float:
    """ICC(2,1) of (cases, raters): two-way random effects, absolute agreement, single measures."""
    cases, raters = pairs.shape
    if cases < 2:
        return float("nan")
    by_case = raters * pairs.mean(axis=1).var(ddof=1)
    by_rater = cases * pairs.mean(axis=0).var(ddof=1)
    residual = pairs - pairs.mean(axis=1, keepdims=True) - pairs.mean(axis=0) + pairs.mean()
    error = (residual**2).sum() / ((cases - 1) * (raters - 1))
    return float(
        (by_case - error) / (by_case + (raters - 1) * error + raters * (by_rater - error) / cases)
    )
