"""A scan: grey frames, and what its file knew about them."""

import copy
import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmeter.errors import InputError

Spacing = tuple[float, float]

COLOUR_STEP = 4
"""`Scan.colour` holds every fourth row and column."""


class Pane(NamedTuple):
    """A calibrated rectangle of the screen. `bottom` and `right` are one past its last pixel."""

    top: int
    left: int
    bottom: int
    right: int
    spacing: Spacing


@dataclass(frozen=True)
class Source:
    """Where a scan came from. The header's identifiers never leave memory as they are."""

    path: Path
    sha256: str
    patient: str | None = field(default=None, repr=False)
    study: str | None = field(default=None, repr=False)


class Scan:
    """Grey frames of shape (frames, rows, cols), uint8 where the source is 8-bit, else float32.

    Parameters
    ----------
    array
        (rows, cols) or (frames, rows, cols), of any real type.
    spacing
        (row_mm, col_mm); None when unknown.
    aspect
        A pixel's height over its width, where that alone is known.
    times, r_waves
        Seconds from the first frame: of each frame, and of each R wave of the ECG.
    panes
        Calibrated rectangles, which may differ in spacing.
    affine
        Takes (col, row, frame, 1) to RAS millimetres.
    colour
        Where colour was overlaid, on every `COLOUR_STEP`-th row and column of each frame.
    notes
        What the reader has to say about the file; they become a result's warnings.
    """

    def __init__(
        self,
        array: ArrayLike,
        spacing: Sequence[float] | None = None,
        *,
        aspect: float | None = None,
        times: ArrayLike | None = None,
        r_waves: ArrayLike = (),
        panes: Sequence[Pane] = (),
        affine: NDArray[Any] | None = None,
        colour: NDArray[np.bool_] | None = None,
        notes: Sequence[str] = (),
        source: Source | None = None,
    ) -> None:
        self.frames = _grey_frames(array, from_file=source is not None or affine is not None)
        self.spacing = None if spacing is None else checked_spacing(spacing)
        if aspect is not None and not 0 < aspect < math.inf:
            raise InputError(f"aspect is {aspect}; give a pixel's height over its width, above 0.")
        self.aspect = self.spacing[0] / self.spacing[1] if self.spacing else aspect or 1.0
        self.times = None if times is None else _checked_times(times, len(self.frames))
        self.r_waves = np.sort(np.asarray(r_waves, np.float64).ravel())
        self.panes = tuple(panes)
        self.affine = affine
        self.colour = colour
        self.notes = tuple(notes)
        self.source = source

    @property
    def frame_shape(self) -> tuple[int, int]:
        return self.frames.shape[1], self.frames.shape[2]

    @property
    def sha256(self) -> str:
        """Of the source's bytes, or of the pixels when the scan came from an array."""
        return self.source.sha256 if self.source else hashlib.sha256(self.frames.data).hexdigest()

    def with_spacing(self, spacing: Sequence[float]) -> "Scan":
        """The same pixels under another calibration."""
        scan, given = copy.copy(self), checked_spacing(spacing)
        if self.affine is not None and self.spacing is not None:
            rows, cols = np.divide(given, self.spacing)
            scan.affine = self.affine @ np.diag([cols, rows, 1, 1])
        scan.spacing, scan.aspect = given, given[0] / given[1]
        scan.panes = tuple(pane._replace(spacing=given) for pane in self.panes)
        return scan

    def spacing_at(self, mask: NDArray[np.bool_]) -> Spacing | None:
        """The spacing under a (rows, cols) mask: none if it lies across panes, or off them."""
        if not self.panes or not mask.any():
            return self.spacing
        held: dict[Spacing, NDArray[np.bool_]] = {}
        for top, left, bottom, right, spacing in self.panes:
            held.setdefault(spacing, np.zeros(mask.shape, bool))[top:bottom, left:right] = True
        # A contour may stray a little over a pane's rim, but not into a pane of another scale.
        shares = {key: (inside & mask).sum() / mask.sum() for key, inside in held.items()}
        touched = [key for key, share in shares.items() if share > 0.005]
        return touched[0] if len(touched) == 1 and shares[touched[0]] > 0.9 else None

    def coloured_share(self, frame: int, mask: NDArray[np.bool_]) -> float:
        """How much of a (rows, cols) mask lies under colour in that frame."""
        sampled = mask[::COLOUR_STEP, ::COLOUR_STEP]
        if self.colour is None or not sampled.any():
            return 0.0
        return float(self.colour[frame][sampled].mean())

    def __repr__(self) -> str:
        return f"Scan(shape={self.frames.shape}, dtype={self.frames.dtype}, spacing={self.spacing})"


def checked_spacing(spacing: Any) -> Spacing:
    try:
        row_mm, col_mm = (float(value) for value in spacing)
    except (TypeError, ValueError):
        row_mm = col_mm = math.nan
    if isinstance(spacing, str) or not (0 < row_mm < math.inf and 0 < col_mm < math.inf):
        raise InputError(
            f"The spacing {spacing!r} cannot be used. Give ROW_MM,COL_MM: two numbers above 0, "
            "with a point for decimals, such as 0.3,0.3."
        )
    return row_mm, col_mm


def frames_per_second(times: NDArray[Any] | None) -> float | None:
    return None if times is None or len(times) < 2 else (len(times) - 1) / float(np.ptp(times))


def _grey_frames(array: ArrayLike, *, from_file: bool) -> NDArray[Any]:
    try:
        frames = np.asarray(array)
    except ValueError as error:
        raise InputError("The frames differ in size; give one array of equal frames.") from error
    if frames.dtype.kind not in "buif":
        raise InputError(
            f"The array holds {frames.dtype} values; give real numbers, or open a file with "
            "segmeter.read."
        )
    if not from_file and frames.ndim in (3, 4) and frames.shape[-1] in (3, 4):
        raise InputError(
            f"An array of shape {frames.shape} looks like a colour picture. Make it grey first, "
            "for instance with array[..., :3].mean(axis=-1), or open its file with segmeter.read."
        )
    if frames.ndim not in (2, 3) or frames.size == 0:
        raise InputError(
            f"The array has shape {frames.shape}; give (rows, cols) or (frames, rows, cols)."
        )
    if frames.dtype != np.uint8:
        with np.errstate(over="ignore"):
            frames = frames.astype(np.float32, copy=False)
        if not (np.isfinite(frames.min()) and np.isfinite(frames.max())):
            raise InputError("The pixels include NaN or infinity. Replace those with 0 first.")
    return np.ascontiguousarray(frames.reshape(-1, *frames.shape[-2:]))


def _checked_times(times: ArrayLike, frames: int) -> NDArray[np.float64]:
    seconds = np.asarray(times, np.float64)
    if (
        seconds.shape != (frames,)
        or not np.isfinite(seconds).all()
        or (np.diff(seconds) <= 0).any()
    ):
        raise InputError(f"times must hold {frames} rising values in seconds, one a frame.")
    return seconds
