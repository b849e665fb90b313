"""Tables that name cases, or give them prompts."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from segmeter.cases.origin import Origin
from segmeter.errors import InputError
from segmeter.io.dataset import BOX_COLUMNS, CLICK_COLUMNS, prompts_of, spacing_of
from segmeter.io.table import Row, read_table

_PATH_COLUMNS = ("path", "file", "image")
_USED = {
    "id",
    "row_mm",
    "col_mm",
    "frame_rate",
    "frame",
    "view",
    "lowest",
    "anterior",
    "bsa",
    "mask",
    *_PATH_COLUMNS,
    *CLICK_COLUMNS,
    *BOX_COLUMNS,
}


@dataclass(frozen=True)
class Listed:
    id: str
    origin: Origin
    arguments: dict[str, Any]
    columns: dict[str, str]


def read_manifest(path: Path) -> list[Listed]:
    """One case an id. Rows that repeat an id and its path add further lesions to that case."""
    cases: dict[str, Listed] = {}
    for row in read_table(path, required=("id",)):
        name, where = row.text("id"), _path_in(row)
        if not name or not where:
            raise InputError(f"{row.where} needs both an id and a path.")
        rate, bsa = row.numbers("frame_rate"), row.numbers("bsa")
        origin = Origin(path.parent / where, (), spacing_of(row), rate[0] if rate else None)
        prompts = prompts_of(row)
        if name in cases:
            if cases[name].origin != origin or not prompts:
                raise InputError(f"{row.where} repeats the id {name!r}.")
        else:
            words = {
                key: row.text(key).lower()
                for key in ("view", "lowest", "anterior")
                if row.text(key)
            }
            passed = {
                column: cell for column, cell in row.cells.items() if column and column not in _USED
            }
            cases[name] = Listed(name, origin, words | ({"bsa": bsa[0]} if bsa else {}), passed)
        _add_prompts(cases[name].arguments, prompts, row)
    if not cases:
        raise InputError(f"{path} lists no cases.")
    return list(cases.values())


def origins_in(manifest: Path | None) -> dict[str, Origin]:
    """Where each case's scan is, for results that were saved without their paths."""
    return {listed.id: listed.origin for listed in read_manifest(manifest)} if manifest else {}


class PromptTable:
    """Prompts by a file's path, name or stem; a `set` column names one of the file's folders."""

    def __init__(self, path: Path, use: str | None = None) -> None:
        self._use = use
        self._rows: dict[str, list[Row]] = {}
        for row in read_table(path, required=(), any_of=("id", *_PATH_COLUMNS)):
            prompts_of(row)
            self._rows.setdefault(Path(_path_in(row) or row.text("id")).name, []).append(row)

    def __call__(self, path: Path, name: str | None = None) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        parts = path.absolute().parts
        for key in dict.fromkeys([path.name, stem_of(path), name or path.name]):
            for row in self._rows.get(key, ()):
                folders = [part for part in Path(_path_in(row)).parent.parts if part != ".."]
                if list(parts[-1 - len(folders) : -1]) == folders and row.text("set") in (
                    "",
                    *parts,
                ):
                    unused = {"click": "box", "box": "click"}.get(self._use or "")
                    _add_prompts(
                        arguments, {k: v for k, v in prompts_of(row).items() if k != unused}, row
                    )
        return arguments


def stem_of(path: Path) -> str:
    """The name without its format's suffix; the dots of a DICOM UID stay."""
    return re.sub(r"(?i)(\.[a-z][a-z0-9]{1,4})?(\.gz)?$", "", path.absolute().name) or "case"


def _path_in(row: Row) -> str:
    return next((row.text(column) for column in _PATH_COLUMNS if row.text(column)), "").replace(
        "\\", "/"
    )


def _add_prompts(arguments: dict[str, Any], prompts: dict[str, Any], row: Row) -> None:
    """A row is one lesion: with both a box and a click, the box is its prompt."""
    if "frame" in prompts and arguments.setdefault("frame", prompts["frame"]) != prompts["frame"]:
        raise InputError(f"{row.where}: all prompts of one clip must be on one frame.")
    if kind := next((name for name in ("box", "click") if name in prompts), None):
        arguments.setdefault(kind, []).append(prompts[kind])
