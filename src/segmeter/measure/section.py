"""One section of a lesion: size, shape and brightness."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import contour, masks
from segmeter.algorithms.contour import Points
from segmeter.algorithms.window import Box
from segmeter.scan import Spacing

_LENGTHS = ("perimeter", "long_axis", "short_axis", "width", "depth")
_CUTS = np.linspace(0.02, 0.98, 49)
GREY_KEYS = ("mean_grey", "ring_grey", "echogenicity_ratio")
SECTION_KEYS = (
    *("area_px", "area_mm2"),
    *(f"{name}_{unit}" for name in _LENGTHS for unit in ("px", "mm")),
    *("depth_over_width", "orientation_degrees", "circularity", "solidity"),
    *GREY_KEYS,
)


@dataclass(frozen=True)
class Section:
    """`values` has SECTION_KEYS; the calipers' ends are in the scan's pixels."""

    values: dict[str, Any]
    long_axis: Points
    short_axis: Points
    one_piece: bool


def measure_section(
    picture: NDArray[Any], mask: masks.Mask, aspect: float, spacing: Spacing | None
) -> Section:
    """Lengths in `_px` count pixel widths, so that they compare along both axes."""
    pixel = np.array([spacing[0] / spacing[1] if spacing else aspect, 1.0])
    box = Box.around(mask)
    ring = contour.outline(mask, smoothing=max(2.0, box.size / 80)) * pixel
    corners = contour.hull(ring)
    long_axis = _longest(corners)
    longest = float(contour.spans(long_axis))
    direction = (long_axis[1] - long_axis[0]) / longest
    cuts = contour.chords(ring, long_axis[0], direction, _CUTS * longest)
    short_axis = cuts[contour.spans(cuts).argmax()]
    depth, width = (float(axis.max() - axis.min()) for axis in corners.T)
    perimeter, enclosed = contour.length(ring, closed=True), contour.area(ring)
    lengths = (perimeter, longest, float(contour.spans(short_axis)), width, depth)
    area = int(np.count_nonzero(mask))
    values: dict[str, Any] = {
        "area_px": area,
        "area_mm2": spacing and area * spacing[0] * spacing[1],
    }
    for name, length in zip(_LENGTHS, lengths, strict=True):
        values |= {f"{name}_px": length, f"{name}_mm": spacing and length * spacing[1]}
    values |= {
        "depth_over_width": depth / width,
        "orientation_degrees": (math.degrees(math.atan2(-direction[0], direction[1])) + 90) % 180
        - 90,
        "circularity": min(4 * math.pi * enclosed / perimeter**2, 1.0),
        "solidity": min(enclosed / contour.area(corners), 1.0),
    }
    inside, around = grey_levels(picture, mask)
    values |= {
        "mean_grey": inside,
        "ring_grey": around,
        "echogenicity_ratio": inside / around if around else None,
    }
    return Section(
        values,
        long_axis / pixel,
        short_axis / pixel,
        abs(enclosed / pixel[0] - area) < 0.05 * area + 4,
    )


def grey_levels(picture: NDArray[Any], mask: masks.Mask) -> tuple[float, float | None]:
    """The mean inside a mask, and in a ring around it that is a tenth of its size wide."""
    box = Box.around(mask)
    reach = max(round(box.size / 10), 2)
    where = Box.centred(box.centre, box.height + 2 * reach, box.width + 2 * reach).slices(
        mask.shape
    )
    step = max(reach // 4, 1)
    inside, near = mask[where], picture[where]
    sparse = np.ascontiguousarray(inside[::step, ::step])
    ring = masks.dilate(sparse, round(reach / step)) & ~sparse
    around = float(near[::step, ::step][ring].mean()) if ring.any() else None
    return cv2.mean(near, masks.as_bytes(inside))[0], around


def _longest(corners: Points) -> Points:
    down, across = (axis[:, None] - axis for axis in corners.T.astype(np.float32))
    first, second = divmod(int((down * down + across * across).argmax()), len(corners))
    return corners[[first, second]]
