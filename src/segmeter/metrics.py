"""Scores of a mask against a reference.

Masks may be {0, 1}, {0, 255}, bool, RGB or RGBA, in two or three dimensions. A mask with several
labels needs `label`. `spacing` has one value an axis; without it distances are in pixels.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmeter.errors import InputError

Spacing = Sequence[float] | None


class Overlap(NamedTuple):
    """Pixel counts, and every score that follows from them. A score with no basis is NaN."""

    true_positive: int
    false_positive: int
    false_negative: int
    true_negative: int

    @property
    def dice(self) -> float:
        return _ratio(
            2 * self.true_positive,
            2 * self.true_positive + self.false_positive + self.false_negative,
        )

    @property
    def jaccard(self) -> float:
        """Intersection over union."""
        return _ratio(
            self.true_positive, self.true_positive + self.false_positive + self.false_negative
        )

    @property
    def accuracy(self) -> float:
        return _ratio(self.true_positive + self.true_negative, sum(self))

    @property
    def sensitivity(self) -> float:
        """The true-positive ratio."""
        return _ratio(self.true_positive, self.true_positive + self.false_negative)

    @property
    def specificity(self) -> float:
        return _ratio(self.true_negative, self.true_negative + self.false_positive)

    @property
    def false_positive_ratio(self) -> float:
        """False area over the reference's area, as Shao et al. define it; it can exceed 1."""
        return _ratio(self.false_positive, self.true_positive + self.false_negative)


class Distances(NamedTuple):
    """Between rim pixels (those with a face on the outside), both directions pooled.

    `hd95` is the 95th percentile of the pooled distances, interpolated linearly, and `mean` their
    mean. All are infinite when one mask is empty, and NaN when both are.
    """

    hausdorff: float
    hd95: float
    mean: float


def as_mask(mask: ArrayLike, label: int | None = None) -> NDArray[np.bool_]:
    values = np.asarray(mask)
    if values.dtype == np.bool_ and values.shape[-1:] not in ((3,), (4,)):
        return values
    if values.ndim == 3 and values.shape[-1] in (3, 4):
        opaque = values[..., 3] > 0 if values.shape[-1] == 4 else True
        values = values[..., :3].max(axis=-1) * opaque
    if label is not None:
        return np.asarray(values == label)
    inside = np.asarray(values != 0)
    if inside.any() and np.count_nonzero(values == values.max()) != np.count_nonzero(inside):
        found = ", ".join(f"{value:g}" for value in np.unique(values)[:6])
        raise InputError(f"The mask holds several values ({found}); give the label to score.")
    return inside


def overlap(
    found: ArrayLike,
    reference: ArrayLike,
    *,
    label: int | None = None,
    ignore: ArrayLike | None = None,
) -> Overlap:
    """Count pixels, leaving out those where `ignore` is true."""
    first, second = _pair(found, reference, label, ignore)
    counted = first.size - (0 if ignore is None else int(np.count_nonzero(ignore)))
    both, ours, theirs = map(_count, (first & second, first, second))
    return Overlap(both, ours - both, theirs - both, counted - ours - theirs + both)


def dice(found: ArrayLike, reference: ArrayLike, *, label: int | None = None) -> float:
    """0 when one mask is empty, NaN when both are."""
    return overlap(found, reference, label=label).dice


def jaccard(found: ArrayLike, reference: ArrayLike, *, label: int | None = None) -> float:
    return overlap(found, reference, label=label).jaccard


def distances(
    found: ArrayLike,
    reference: ArrayLike,
    spacing: Spacing = None,
    *,
    label: int | None = None,
    ignore: ArrayLike | None = None,
) -> Distances:
    from scipy.spatial import KDTree

    first, second = _pair(found, reference, label, ignore)
    if spacing is not None and (
        len(spacing) != first.ndim or not all(0 < s < math.inf for s in spacing)
    ):
        raise InputError(f"spacing is {spacing!r}; give {first.ndim} values above 0, one an axis.")
    if not (first.any() and second.any()):
        return Distances(*[math.inf if first.any() or second.any() else math.nan] * 3)
    ours, theirs = (
        _rim(mask) * np.asarray(1.0 if spacing is None else spacing) for mask in (first, second)
    )
    pooled = np.concatenate([KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]])
    return Distances(float(pooled.max()), float(np.percentile(pooled, 95)), float(pooled.mean()))


def hausdorff(
    found: ArrayLike, reference: ArrayLike, spacing: Spacing = None, *, label: int | None = None
) -> float:
    return distances(found, reference, spacing, label=label).hausdorff


def hd95(
    found: ArrayLike, reference: ArrayLike, spacing: Spacing = None, *, label: int | None = None
) -> float:
    """The 95th percentile of the rim distances of both directions pooled, as MedPy defines it."""
    return distances(found, reference, spacing, label=label).hd95


def roc_area(soft: ArrayLike, reference: ArrayLike, *, label: int | None = None) -> float:
    """The chance that a target pixel scores above a background one, ties counting half."""
    scores, truth = np.asarray(soft), as_mask(reference, label)
    _same_shape(scores, truth)
    target, background = np.sort(scores[truth]), np.sort(scores[~truth])
    beaten = sum(int(np.searchsorted(background, target, side).sum()) for side in ("left", "right"))
    return _ratio(beaten, 2 * len(target) * len(background))


def psnr(picture: ArrayLike, clean: ArrayLike, peak: float = 255.0) -> float:
    """Peak signal-to-noise ratio in decibels."""
    first, second = np.asarray(picture, np.float64), np.asarray(clean, np.float64)
    _same_shape(first, second)
    error = float(np.mean((first - second) ** 2))
    return 10 * math.log10(peak**2 / error) if error else math.inf


def _count(mask: NDArray[np.bool_]) -> int:
    if mask.ndim == 2 and 0 < mask.size < 2**31:  # what OpenCV can count, it counts twice as fast
        return int(cv2.countNonZero(mask.view(np.uint8)))
    return int(np.count_nonzero(mask))


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def _same_shape(first: NDArray[Any], second: NDArray[Any]) -> None:
    if first.shape != second.shape:
        raise InputError(f"The arrays differ in shape: {first.shape} and {second.shape}.")


def _pair(
    found: ArrayLike, reference: ArrayLike, label: int | None, ignore: ArrayLike | None
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    first, second = as_mask(found, label), as_mask(reference, label)
    _same_shape(first, second)
    if ignore is None:
        return first, second
    counted = ~np.asarray(ignore, bool)
    return first & counted, second & counted


def _rim(mask: NDArray[np.bool_]) -> NDArray[Any]:
    planes = np.ascontiguousarray(mask).reshape(-1, *mask.shape[-2:]).view(np.uint8)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    inner = np.stack(
        [cv2.erode(p, cross, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)) for p in planes]
    )
    if mask.ndim == 3:
        inner[1:-1] &= planes[:-2] & planes[2:]
        inner[[0, -1]] = 0
    return np.column_stack(np.unravel_index(np.flatnonzero(planes > inner), mask.shape))
