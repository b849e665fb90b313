"""The spine network on sagittal slices: find the column and its scale, then trace it close up."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.window import Box, Window
from segmeter.jobs.spine.stacking import stack_bodies
from segmeter.networks.inputs import SPINE_BODY_SIZE, standardise_mr
from segmeter.networks.runner import Network, probability
from segmeter.parallel import Progress, each

_BODY_BIAS = 0.8  # the network's bodies run a little large, most of all in T1
_OVERVIEW_ROWS = (192, 352, 608)


@dataclass(frozen=True)
class SpineNetworkOptions:
    """Each slice is traced at these multiples of the trained scale, and the maps are averaged.

    None takes three scales for a single slice and one for a series.
    """

    scales: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Column:
    """What was found. `mirrored` says that anterior was on the right; `labels` are not turned."""

    labels: NDArray[np.uint8]
    mirrored: bool = False
    side_belief: float = 1.0
    spine: float = 0.0
    dice: float = 0.0
    sacrum_found: bool = False
    soft: dict[int, list[tuple[Window, NDArray[Any]]]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Look:
    window: Window
    maps: NDArray[Any]
    verdicts: dict[str, float]

    def column(self) -> tuple[float, float, Box | None]:
        """How much spine is seen, the size of a body in the picture's pixels, and the bodies' box."""
        labels = stack_bodies(_pieces(self.maps[0], self.maps[1])[None])[0]
        areas = np.bincount(labels.ravel())[1:]
        if not len(areas):
            return 0.0, 0.0, None
        grid = self.window.regridded(labels.shape)
        cell = abs(np.linalg.det(grid.matrix))
        sureness = float(probability(self.maps[0][labels > 0]).mean()) ** 4 * self.verdicts["spine"]
        return (
            sureness * float(np.sqrt(areas * cell).sum()),
            float(np.sqrt(np.percentile(areas, 70) * cell)),
            grid.bounds(Box.around(labels)),
        )


def trace(
    slices: NDArray[Any],
    aspect: float,
    network: Network,
    options: SpineNetworkOptions,
    *,
    side_known: bool,
    progress: Progress | None,
) -> Column:
    nothing = Column(np.zeros(slices.shape, np.uint8))
    whole = Box(0, 0, *slices.shape[1:])
    mirrored, side_belief = False, 1.0
    tried = np.unique(np.round((len(slices) - 1) * np.array([0.3, 0.5, 0.7])).astype(int)).tolist()
    overviews = [_window(whole, rows / (whole.height * aspect), aspect) for rows in _OVERVIEW_ROWS]
    if not side_known:
        both = each(
            lambda flip: _look(network, slices[len(slices) // 2], overviews[0].flipped(cols=flip)),
            (False, True),
        )
        lean = both[0].verdicts["mirrored"] - both[1].verdicts["mirrored"]
        mirrored, side_belief = lean > 0, abs(lean)

    def survey(window: Window, among: list[int]) -> list[tuple[float, float, Box | None]]:
        return each(
            lambda s: _look(network, slices[s], window.flipped(cols=mirrored)).column(), among
        )

    seen = survey(overviews[0], tried)
    best = tried[int(np.argmax([amount for amount, _, _ in seen]))]
    for finer in overviews[1:]:  # a wide field of view leaves the bodies too small to see
        if max(seen, key=lambda s: s[0])[1] * finer.shape[0] / whole.height < 36:
            seen += survey(finer, [best])
    most, size, _ = max(seen, key=lambda s: s[0])
    boxes = [box for amount, _, box in seen if box and amount >= 0.4 * most]
    if not boxes:
        return nothing
    size *= np.sqrt(aspect)
    reach = 3 * size / aspect
    view = Box(
        max(min(box.top for box in boxes) - 2 * reach, -0.1 * reach),
        min(box.left for box in boxes) - 1.1 * size,
        min(max(box.bottom for box in boxes) + reach, whole.bottom + 0.1 * reach),
        max(box.right for box in boxes) + 1.4 * size,
    )
    scales = options.scales or ((1.0, 0.87, 1.15) if len(slices) == 1 else (1.0,))
    windows = [
        _window(view, scale * SPINE_BODY_SIZE / size, aspect).flipped(cols=mirrored)
        for scale in scales
    ]
    where = view.slices(slices.shape)

    soft = {}

    def close_look(index: int) -> tuple[NDArray[Any], NDArray[Any], dict[str, float]]:
        looks = each(lambda window: _look(network, slices[index], window), windows)
        soft[index] = [(looks[0].window, looks[0].maps[0])]
        pasted = [
            [look.window.paste(logits, where, outside=-10) for logits in look.maps]
            for look in looks
        ]
        body, core, sacrum = np.mean(pasted, axis=0)
        return _pieces(body, core), sacrum > 0, looks[0].verdicts

    pieces, sacrum, verdicts = zip(*each(close_look, range(len(slices)), progress), strict=True)
    labels = nothing.labels
    labels[:, where[0], where[1]] = stack_bodies(np.array(pieces), aspect)
    middle = masks.fullest_frame(labels)
    if side_known:
        side_belief = 1 - verdicts[middle]["mirrored"]
    found = _sacrum_below(labels[:, where[0], where[1]], np.array(sacrum), size)
    return Column(
        labels,
        mirrored,
        side_belief,
        verdicts[middle]["spine"],
        verdicts[middle]["dice"],
        found,
        soft,
    )


def _window(box: Box, scale: float, aspect: float) -> Window:
    """Square cells, `scale` of them to a pixel's width, on a grid that the network can take."""
    rows, cols = (
        int(np.clip(-(-length * scale // 32), 2, 40)) * 32
        for length in (box.height * aspect, box.width)
    )
    covered = Box.centred(
        box.centre, max(rows / scale / aspect, box.height), max(cols / scale, box.width)
    )
    return Window.over(covered, (rows, cols))


def _look(network: Network, picture: NDArray[Any], window: Window) -> _Look:
    seen = network(standardise_mr(window.cut(picture - picture.min()))[None, None])
    seen.maps[0, 0] -= _BODY_BIAS
    return _Look(window, seen.maps[0], {name: seen.belief(name) for name in seen.verdicts})


def _pieces(body: NDArray[Any], core: NDArray[Any]) -> NDArray[Any]:
    """Each pixel of bone goes to the nearest core in its own connected part, which parts bodies that touch."""
    bone = masks.fill_holes(body > 0)
    count, cores = masks.label_parts((core > 0) & bone)
    sizes = np.bincount(cores.ravel())
    if not count:
        return np.zeros(body.shape, np.uint8)
    seeds = (cores > 0) & (sizes >= 0.06 * sizes[1:].max())[cores]
    _, nearest = cv2.distanceTransformWithLabels(
        masks.as_bytes(~seeds), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_CCOMP
    )
    _, parts = masks.label_parts(bone)
    home = np.zeros(nearest.max() + 1, parts.dtype)
    home[nearest[seeds]] = parts[seeds]
    return np.where(bone & (home[nearest] == parts) & (nearest < 256), nearest, 0).astype(np.uint8)


def _sacrum_below(labels: NDArray[Any], sacrum: NDArray[Any], size: float) -> bool:
    """Whether the sacrum's mark lies directly under the lowest body, in that body's fullest slice."""
    lowest = labels == 1
    index = masks.fullest_frame(lowest)
    mark = masks.one_piece(sacrum[index] & (labels[index] == 0))
    if not lowest.any() or mark.sum() < 0.06 * size**2:
        return False
    step = masks.centroid(mark) - masks.centroid(lowest[index])
    return bool(step[0] > 0 and np.hypot(*step) < 1.7 * size)
