"""Masks against references, case by case."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter import metrics
from segmeter.algorithms import masks
from segmeter.errors import InputError
from segmeter.evaluate.sheet import worst_sheet
from segmeter.evaluate.statistics import Estimate, estimate
from segmeter.io.atomic import replacing
from segmeter.io.records import write_json
from segmeter.io.table import write_table
from segmeter.parallel import Progress, each
from segmeter.render.preview import png
from segmeter.result import rounded
from segmeter.scan import Scan

SCORES = (
    "dice",
    "jaccard",
    "sensitivity",
    "false_positive_ratio",
    "specificity",
    "accuracy",
    "roc_area",
)
DISTANCES = ("hausdorff", "hd95", "mean_distance")
_WORST = 20


@dataclass(frozen=True)
class Compared:
    """Masks of (frames, rows, cols). `ignore` marks pixels that the reference left untraced."""

    scan: Scan
    found: NDArray[np.bool_]
    reference: NDArray[np.bool_]
    ignore: NDArray[np.bool_] | None = None
    soft: NDArray[Any] | None = None
    needs_review: bool | None = None


@dataclass(frozen=True)
class Pending:
    id: str
    group: str
    compare: Callable[[], Compared]


@dataclass
class Evaluation:
    """A row a case. `outcome` is hit, miss, normal, false alarm, or failed with its reason."""

    rows: list[dict[str, Any]]
    worst: list[tuple[str, Scan, Any, Any]] = field(default_factory=list, repr=False)

    @property
    def counts(self) -> dict[str, int]:
        outcomes = [row["outcome"] for row in self.rows]
        return {"cases": len(outcomes)} | {
            name: outcomes.count(name)
            for name in ("hit", "miss", "normal", "false alarm", "failed")
        }

    @property
    def means(self) -> dict[str, Estimate]:
        """Over the cases with a target, a miss scoring 0; distances over those where both have one."""
        names = [*SCORES, *(f"{name}_{unit}" for name in DISTANCES for unit in ("mm", "px"))]
        means = {}
        for name in names:
            if rows := [row for row in self.rows if row.get(name) is not None]:
                means[name] = estimate([row[name] for row in rows], [row["group"] for row in rows])
        if normals := [row for row in self.rows if row["outcome"] in ("normal", "false alarm")]:
            means["false_alarm_rate"] = estimate(
                [row["outcome"] != "normal" for row in normals], [row["group"] for row in normals]
            )
        return means

    def summary(self) -> dict[str, Any]:
        means = {name: value._asdict() for name, value in self.means.items()}
        misses = [row["id"] for row in self.rows if row["outcome"] == "miss"]
        return {"format_version": 1, "counts": self.counts, "means": means, "misses": misses}

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write cases.csv, scores.json and worst.png."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        with replacing(Path(folder, "cases.csv")) as draft:
            write_table(draft, self.rows)
        write_json(Path(folder, "scores.json"), self.summary(), indent=1)
        if self.worst:
            with replacing(Path(folder, "worst.png")) as draft:
                draft.write_bytes(png(worst_sheet(self.worst)))


def score_cases(pending: Sequence[Pending], progress: Progress | None = None) -> Evaluation:
    rows, worst = [], []
    for done, case in enumerate(pending, 1):
        row: dict[str, Any] = {"id": case.id, "group": case.group}
        try:
            compared = case.compare()
            row |= _scores(compared)
        except InputError as error:
            row |= {"outcome": "failed", "reason": str(error)}
        if row["outcome"] not in ("failed", "normal"):
            score = row.get("dice") or 0.0
            worst.append((score, (f"{case.id}  Dice {score:.2f}", *_worst_frame(compared))))
            worst = sorted(worst, key=lambda entry: entry[0])[:_WORST]
        rows.append(row)
        if progress:
            progress(done, len(pending))
    return Evaluation(rows, [entry for _, entry in worst])


def _worst_frame(case: Compared) -> tuple[Scan, masks.Mask, masks.Mask]:
    """Copies, so that the rest of a clip need not stay in memory."""
    frame = masks.fullest_frame(case.found != case.reference)
    still = Scan(case.scan.frames[frame].copy(), aspect=case.scan.aspect)
    return still, case.found[frame].copy(), case.reference[frame].copy()


def _scores(case: Compared) -> dict[str, Any]:
    counts = metrics.overlap(case.found, case.reference, ignore=case.ignore)
    flag = {} if case.needs_review is None else {"needs_review": case.needs_review}
    if not counts.true_positive + counts.false_negative:
        return {"outcome": "false alarm" if counts.false_positive else "normal"} | flag
    scores = {name: getattr(counts, name) for name in SCORES[:-1]}
    if case.soft is not None:
        counted = np.ones_like(case.found) if case.ignore is None else ~case.ignore
        scores["roc_area"] = metrics.roc_area(case.soft[counted], case.reference[counted])
    return (
        {"outcome": "hit" if counts.true_positive else "miss"}
        | flag
        | rounded(scores | _distances(case))
    )


def _distances(case: Compared) -> dict[str, float]:
    """Within each frame that both trace: the greatest Hausdorff distance, and the others' means."""
    pixel, unit = (
        (case.scan.spacing, "mm") if case.scan.spacing else ((case.scan.aspect, 1.0), "px")
    )

    def within(frame: int) -> metrics.Distances:
        ignore = None if case.ignore is None else case.ignore[frame]
        return metrics.distances(case.found[frame], case.reference[frame], pixel, ignore=ignore)

    found = each(within, range(len(case.found)))
    both = np.array([distances for distances in found if math.isfinite(distances.hausdorff)])
    values = (both[:, 0].max(), *both[:, 1:].mean(axis=0)) if len(both) else ()
    return {f"{name}_{unit}": value for name, value in zip(DISTANCES, values, strict=False)}
