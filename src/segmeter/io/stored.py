"""What every reader gives: a header's facts now, and the frames when asked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from segmeter.errors import InputError
from segmeter.scan import Pane, Spacing

MAX_FRAME_PIXELS = 8192 * 8192
MAX_PIXELS = 4_000_000_000


class Frame(NamedTuple):
    """Grey pixels, and for a colour source an RGB copy of every `COLOUR_STEP`-th one."""

    grey: NDArray[Any]
    thumbnail: NDArray[Any] | None = None


@dataclass
class Stored:
    """A scan on disk. Making one checks its size; only `frames` decodes."""

    format: str
    files: list[Path]
    shape: tuple[int, int, int]
    frames: Callable[[], Iterator[Frame]]
    spacing: Spacing | None = None
    aspect: float | None = None
    panes: list[Pane] = field(default_factory=list)
    times: NDArray[Any] | None = None
    r_waves: list[float] = field(default_factory=list)
    affine: NDArray[Any] | None = None
    slices: list[tuple[Path, int]] = field(default_factory=list)
    """For slices in space, the file and the frame in it that each one comes from."""
    voxels: Callable[[], NDArray[Any]] | None = None
    """All the frames at once, for a grey format that holds them so; it spares a copy."""
    notes: list[str] = field(default_factory=list)
    patient: str | None = field(default=None, repr=False)
    study: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_size(*self.shape)


def check_size(frames: int, rows: int, cols: int) -> None:
    if min(frames, rows, cols) < 1:
        raise InputError(f"it holds no picture ({frames} frames of {rows} x {cols} pixels).")
    if rows * cols > MAX_FRAME_PIXELS or frames * rows * cols > MAX_PIXELS:
        raise InputError(
            f"it claims {frames:,} frame(s) of {rows:,} x {cols:,} pixels. The limit is "
            f"8,192 x 8,192 pixels a frame and {MAX_PIXELS:,} pixels in all."
        )
