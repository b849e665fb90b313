"""A set of traced pictures, listed in an index.csv."""

from dataclasses import dataclass
from pathlib import Path

from segmeter.errors import InputError
from segmeter.io.table import Row, read_table
from segmeter.scan import Spacing, checked_spacing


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
    rows = read_table(path, required=("image", "mask"))
    chosen = [row for row in rows if not split or row.text("split").casefold() == split.casefold()]
    if not chosen:
        raise InputError(f"{path} lists no cases" + (f" in the split {split!r}." if split else "."))
    return [_case(path.parent, row) for row in chosen]


def _case(folder: Path, row: Row) -> IndexedCase:
    image, mask = (row.text(column).replace("\\", "/") for column in ("image", "mask"))
    if not image:
        raise InputError(f"{row.where} names no image.")
    name, spacing = row.text("id") or image, row.numbers("row_mm", "col_mm")
    try:
        checked = None if spacing is None else checked_spacing(spacing)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from error
    group = row.text("group") or name
    return IndexedCase(name, group, folder / image, folder / mask if mask else None, checked, row)
