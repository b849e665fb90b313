"""A summary's measurements against a reader's: bias, limits of agreement and ICC."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.batch.columns import COLUMNS
from segmeter.errors import InputError
from segmeter.evaluate.statistics import Estimate, estimate, intraclass_correlation
from segmeter.io.atomic import replacing
from segmeter.io.records import write_json
from segmeter.io.table import Row, read_table
from segmeter.render.bland_altman import draw_bland_altman
from segmeter.render.preview import png

_UNITS = ("_percent", "_ml", "_m2", "_mm", "_mm2", "_px", "_degrees", "_ratio", "_bpm")


@dataclass(frozen=True)
class Agreement:
    """Of one column. Differences are the summary's value less the reader's."""

    column: str
    pairs: NDArray[np.float64]
    flagged: NDArray[np.bool_]
    patients: int
    unpaired: list[str]
    estimates: dict[str, Estimate]

    def summary(self) -> dict[str, Any]:
        counts = {
            "cases": len(self.pairs),
            "patients": self.patients,
            "needs_review": int(self.flagged.sum()),
            "unpaired": self.unpaired,
        }
        return counts | {name: value._asdict() for name, value in self.estimates.items()}


def evaluate_agreement(
    summary: str | os.PathLike[str], reader: str | os.PathLike[str], columns: Sequence[str] = ()
) -> list[Agreement]:
    """Join two tables on `id`, and compare `columns`, or every measurement that both have."""
    ours, theirs = _by_id(Path(summary)), _by_id(Path(reader))
    if not ours.keys() & theirs.keys():
        raise InputError(f"{summary} and {reader} have no id in common.")
    shared = [
        name
        for name in next(iter(theirs.values())).cells
        if name in next(iter(ours.values())).cells
    ]
    if absent := [name for name in columns if name not in shared]:
        raise InputError(f"The column {absent[0]} is not in both tables.")
    chosen = columns or [name for name in shared if name in COLUMNS and name.endswith(_UNITS)]
    found = [agreement for name in chosen if (agreement := _compare(name, ours, theirs))]
    if not found:
        raise InputError(
            f"{reader} has no measurement of the summary's for two cases or more. Name its columns as the summary does, such as ef_percent."
        )
    return found


def save_agreements(agreements: list[Agreement], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    summaries = {one.column: one.summary() for one in agreements}
    write_json(folder / "agreement.json", {"format_version": 1} | summaries, indent=1)
    for index, one in enumerate(agreements):
        lines = {
            name: one.estimates[name].value or 0.0
            for name in ("upper_limit", "bias", "lower_limit")
        }
        with replacing(
            folder / f"bland_altman_{one.column if one.column.isidentifier() else index}.png"
        ) as draft:
            draft.write_bytes(png(draw_bland_altman(one.column, one.pairs, one.flagged, lines)))


def _by_id(path: Path) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for row in read_table(path, required=("id",)):
        if rows.setdefault(row.text("id"), row) is not row:
            raise InputError(f"{row.where} repeats the id {row.text('id')!r}.")
    return rows


def _compare(column: str, ours: dict[str, Row], theirs: dict[str, Row]) -> Agreement | None:
    read = {name: value for name, row in theirs.items() if (value := row.numbers(column))}
    paired = {
        name: (own[0], value[0])
        for name, value in read.items()
        if name in ours and (own := ours[name].numbers(column))
    }
    if len(paired) < 2:
        return None
    pairs = np.array(list(paired.values()))
    groups = [
        theirs[n].text("patient") or ours[n].text("patient") or ours[n].text("patient_key") or n
        for n in paired
    ]
    differences = pairs[:, 0] - pairs[:, 1]

    def limit(sign: int) -> Estimate:
        return estimate(
            differences, groups, lambda d: d.mean() + sign * 1.96 * d.std(ddof=min(len(d) - 1, 1))
        )

    estimates = {
        "bias": estimate(differences, groups),
        "lower_limit": limit(-1),
        "upper_limit": limit(1),
        "mean_absolute_error": estimate(np.abs(differences), groups),
        "icc": estimate(pairs, groups, intraclass_correlation),
    }
    flagged = np.array([ours[name].text("needs_review").casefold() == "true" for name in paired])
    return Agreement(
        column,
        pairs,
        flagged,
        len(set(groups)),
        [name for name in read if name not in paired],
        estimates,
    )
