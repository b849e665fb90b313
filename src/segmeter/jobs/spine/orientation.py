"""Any spine scan as sagittal slices, head up and anterior left, and the way back."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import grey
from segmeter.algorithms.window import Box
from segmeter.errors import InputError
from segmeter.scan import Scan, Spacing

_COARSEST_TO_RESLICE = 2.0  # mm
_PLANES = ("a sagittal", "a coronal", "an axial")


@dataclass(frozen=True)
class Sagittal:
    """`axes` are the scan's that become slice, row and column; `flips` those then reversed.

    `from_header` says whether the header, and not the picture, has told front from back.
    """

    axes: tuple[int, ...] = (0, 1, 2)
    flips: tuple[int, ...] = ()
    spacing: Spacing | None = None
    aspect: float = 1.0
    from_header: bool = False
    slices: int = 0

    def of(self, volume: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(self.onto(volume))

    def onto(self, volume: NDArray[Any]) -> NDArray[Any]:
        """As `of`, but a view through which the volume can be changed."""
        return np.flip(volume.transpose(self.axes), self.flips)

    def back(self, volume: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(np.flip(volume, self.flips).transpose(np.argsort(self.axes)))

    def stored_slice(self, index: int) -> int:
        """A slice's index along the scan's own left-to-right axis."""
        return self.slices - 1 - index if 0 in self.flips else index

    def mirrored(self) -> "Sagittal":
        return dataclasses.replace(self, flips=tuple(sorted(set(self.flips) ^ {2})))


def sagittal(scan: Scan) -> Sagittal:
    affine, shape = scan.affine, scan.frames.shape
    # One picture saved in a volume format has axes only because the format must have some.
    if affine is None or (shape[0] == 1 and np.allclose(affine[:3], np.diag(np.diag(affine))[:3])):
        return Sagittal(spacing=scan.spacing, aspect=scan.aspect)
    vectors = affine[:3, 2::-1].T  # of frame, row and column, in RAS
    steps = np.linalg.norm(vectors, axis=1)
    lean = np.abs(vectors) / np.maximum(steps[:, None], 1e-9)
    across = shape.index(1) if 1 in shape else int(steps.argmax())
    plane = int(lean[across].argmax())
    if plane and (1 in shape or steps[across] > _COARSEST_TO_RESLICE):
        detail = "a single slice" if 1 in shape else f"with slices {steps[across]:.1f} mm apart"
        raise InputError(
            f"This is {_PLANES[plane]} series, {detail}. Give a sagittal one, or one with slices "
            f"at most {_COARSEST_TO_RESLICE:g} mm apart."
        )
    slices = int(lean[:, 0].argmax()) if plane else across
    rows, cols = sorted(set(range(3)) - {slices}, key=lambda axis: -lean[axis, 2])
    # Slices run to the left, rows to the feet and columns to the back.
    flips = tuple(
        index
        for index, (axis, world) in enumerate(((slices, 0), (rows, 2), (cols, 1)))
        if vectors[axis, world] > 0
    )
    spacing = (float(steps[rows]), float(steps[cols]))
    return Sagittal(
        (slices, rows, cols),
        flips,
        spacing,
        spacing[0] / spacing[1],
        from_header=True,
        slices=shape[slices],
    )


def canal_side(picture: NDArray[Any], labels: NDArray[Any]) -> float:
    """Above 0 where the canal lies to the right of the bodies; beyond 1 either way is clear.

    The canal is even along the column and has sharp walls, where the tissue in front is neither;
    and the bodies of a lumbar spine bow away from it.
    """
    boxes = [
        Box.around(labels == label) for label in np.flatnonzero(np.bincount(labels[labels > 0]))
    ]
    if len(boxes) < 3:
        return 0.0
    rows, cols = np.array(sorted(box.centre for box in boxes)).T
    depth = float(np.median([box.width for box in boxes]))
    curve = np.polyfit(rows, cols, 2)
    down = np.linspace(rows[0], rows[-1], 64)
    across = np.polyval(curve, down)[:, None] + depth * np.linspace(-2.5, 2.5, 81)
    smooth = grey.blur(picture, depth / 30)
    strip = smooth[down.astype(int)[:, None], np.clip(across, 0, picture.shape[1] - 1).astype(int)]
    low, high = np.percentile(picture[::4, ::4], [1, 99])
    strip = np.clip((strip - low) * (255 / max(high - low, 1e-12)), 0, 255)
    walls = np.abs(np.diff(np.median(strip, axis=0)))
    sharper = np.log((walls[48:].sum() + 5) / (walls[:32].sum() + 5))
    bow = curve[0] * np.ptp(rows) / 0.25
    return float(2 * sharper + np.clip(bow, -1.5, 1.5))
