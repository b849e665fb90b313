"""A set of traced pictures, listed in an index.csv."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.errors import InputError
from segmeter.io.table import Row, read_table
from segmeter.scan import Spacing, checked_spacing

NOT_TRACED = 255
CLICK_COLUMNS = ("click_x", "click_y")
BOX_COLUMNS = ("box_x0", "box_y0", "box_x1", "box_y1")


@dataclass(frozen=True)
class IndexedCase:
    id: str
    group: str
    image: Path
    mask: Path | None
    spacing: Spacing | None
    row: Row


def read_index(path: Path, split: str | None = None) -> list[IndexedCase]:
    """The cases of one split, or all of them. Paths are relative to the index."""
    rows = read_table(path, required=("image",))
    chosen = [row for row in rows if not split or row.text("split").casefold() == split.casefold()]
    if not chosen:
        raise InputError(f"{path} lists no cases" + (f" in the split {split!r}." if split else "."))
    return [_case(path.parent, row) for row in chosen]


def spacing_of(row: Row) -> Spacing | None:
    spacing = row.numbers("row_mm", "col_mm")
    try:
        return None if spacing is None else checked_spacing(spacing)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from error


def prompts_of(row: Row) -> dict[str, Any]:
    """The click, box and frame in a row, where it has them."""
    frame = row.numbers("frame")
    if frame and not frame[0].is_integer():
        raise InputError(
            f"{row.where}: frame is {row.text('frame')!r}, but must be a whole number."
        )
    found = {
        "click": row.numbers(*CLICK_COLUMNS),
        "box": row.numbers(*BOX_COLUMNS),
        "frame": frame and int(frame[0]),
    }
    return {name: value for name, value in found.items() if value is not None}


def _case(folder: Path, row: Row) -> IndexedCase:
    image, mask = (row.text(column).replace("\\", "/") for column in ("image", "mask"))
    if not image:
        raise InputError(f"{row.where} names no image.")
    name = row.text("id") or image
    group = row.text("group") or name
    return IndexedCase(
        name, group, folder / image, folder / mask if mask else None, spacing_of(row), row
    )


def labels_tissues(mask: NDArray[Any]) -> bool:
    """Whether a spine's (rows, cols) mask has one label for all bodies, and not one a body."""
    return masks.label_parts(mask == 1)[0] > 2


def untraced_in(labels: NDArray[Any]) -> NDArray[np.bool_] | None:
    """255 means "not traced" beside other labels, and "the target" when it stands alone."""
    marked = labels == NOT_TRACED
    return marked if marked.any() and ((labels > 0) & ~marked).any() else None
