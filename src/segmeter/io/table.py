"""CSV tables: read as spreadsheets save them, and written so that text stays text."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from segmeter.errors import InputError

MAX_TABLE_BYTES = 50_000_000
_HEADER_WITHIN = 30
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


@dataclass(frozen=True)
class Row:
    """One line of a table, by column name in lower case with underscores."""

    cells: dict[str, str]
    where: str
    decimal_comma: bool

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def numbers(self, *columns: str) -> tuple[float, ...] | None:
        """Values that only make sense together: all of them, or None when all are blank."""
        if all(self.text(column).casefold() in _BLANKS for column in columns):
            return None
        return tuple(self._number(column) for column in columns)

    def _number(self, column: str) -> float:
        cell = self.text(column).replace("\N{MINUS SIGN}", "-")
        if re.fullmatch(rf"[1-9]\d{{0,2}}[{'.' if self.decimal_comma else ','}]\d{{3}}", cell):
            raise InputError(
                f"{self.where}: {column} is {cell!r}, which may be thousands or decimals. Write "
                "it with no thousands separator, or with other than three decimals."
            )
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{self.where}: {column} is {cell!r}, but must be a number.")
        return value


def read_table(path: Path, required: Sequence[str] = (), any_of: Sequence[str] = ()) -> list[Row]:
    """The rows under the first line that names all `required` columns and one of `any_of`."""
    from charset_normalizer import from_path

    if not path.is_file():
        raise InputError(f"There is no table at {path}.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table.")
    content = str(from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(content, newline=None), delimiter=delimiter, skipinitialspace=True
        )
        try:
            for _, cells in zip(range(_HEADER_WITHIN), reader, strict=False):
                names = [re.sub(r"[\s-]+", "_", _tidy(cell).casefold()) for cell in cells]
                if set(required) <= set(names) and (not any_of or set(any_of) & set(names)):
                    return _rows(path, reader, names, decimal_comma=delimiter == ";")
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}.") from error
    raise InputError(
        f"{path} is not a CSV table with the column(s) {', '.join(required) or ' or '.join(any_of)}."
    )


def _rows(path: Path, reader: Any, names: list[str], *, decimal_comma: bool) -> list[Row]:
    if repeated := sorted({name for name in names if name and names.count(name) > 1}):
        raise InputError(f"{path} has more than one column named {repeated[0]}.")
    rows = []
    for line in reader:
        cells, where = [_tidy(cell) for cell in line], f"{path}, line {reader.line_num}"
        if any(cells[len(names) :]):
            raise InputError(f"{where} has more cells than the header has columns.")
        if any(
            "\n" in cell and cell.count(reader.dialect.delimiter) >= len(names) - 1
            for cell in cells
        ):
            raise InputError(f"{where}: a quotation mark above it is never closed.")
        if any(cells) and [cell.casefold() for cell in cells] != names:
            rows.append(Row(dict(zip(names, cells, strict=False)), where, decimal_comma))
    return rows


def _tidy(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell).strip().strip("\N{ZERO WIDTH SPACE}\N{BOM}")
    return re.sub(r"""^="(.*)"$|^'([=+@-].*)""", r"\1\2", cell)  # two ways to keep text as text


def columns_of(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    columns = columns_of(rows)
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, columns))
        writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    formula = (
        isinstance(value, str)
        and value.lstrip().startswith(("=", "+", "-", "@"))
        and not re.fullmatch(r"-[\d.,]+", value)
    )
    return f"'{value}" if formula else value
