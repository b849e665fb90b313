"""report.html: one file that needs no network."""

import base64
import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from segmeter.algorithms.grey import shrunk
from segmeter.batch.columns import COLUMNS
from segmeter.batch.methods import methods_of
from segmeter.io.table import columns_of
from segmeter.parallel import streamed

_RANK = {"failed": 0, "done": 1}
_LEADING = ("id", "headline", "review_state")
_NOT_SHOWN = (
    "job",
    "status",
    "reason",
    "needs_review",
    "review_reasons",
    "warnings",
    "folder",
    "segmeter_version",
    "model",
)
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>segmeter report</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<style>
body{font:14px/1.45 system-ui,sans-serif;margin:24px;color:#1c2128}h1{font-size:22px}h2{font-size:16px;margin-top:28px}
p,dl,ul{max-width:80ch}table{border-collapse:collapse}th,td{padding:6px 10px;border-bottom:1px solid #d8dde3;text-align:left;vertical-align:top}
th{position:sticky;top:0;background:#f3f5f7;cursor:pointer;white-space:nowrap}th[aria-sort=ascending]::after{content:" ▲"}th[aria-sort=descending]::after{content:" ▼"}
td{font-variant-numeric:tabular-nums;white-space:nowrap}td.words{min-width:260px;white-space:normal}tr.doubt{background:#fff4e8}
.flag,.warning{color:#a33a00;font-weight:600}small{color:#59636e;display:block}img{display:block;max-height:180px}
dl{display:grid;grid-template-columns:max-content 1fr;gap:2px 16px}dd{margin:0}dt{font-family:ui-monospace,monospace}
</style><h1>segmeter report</h1>"""
_SORTING = """<script>
const body = document.querySelector("tbody"), heads = [...document.querySelectorAll("th")];
heads.forEach((head, column) => head.addEventListener("click", () => {
  const sign = head.ariaSort === "ascending" ? -1 : 1, text = row => row.cells[column].textContent;
  heads.forEach(other => other.ariaSort = null);
  head.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort((a, b) => (text(a) === "") - (text(b) === "")
    || sign * (text(a) - text(b) || text(a).localeCompare(text(b), undefined, {numeric: true}))));
}));
</script></html>"""


def write_report(path: Path, rows: list[dict[str, Any]], previews: Mapping[str, Path]) -> None:
    """Written row by row, so that thousands of previews are never in memory together."""
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(_page(rows, previews))


def _page(rows: list[dict[str, Any]], previews: Mapping[str, Path]) -> Iterator[str]:
    done = [row for row in rows if row["status"] == "done"]
    doubtful = sum(bool(row["needs_review"]) for row in done)
    yield (
        _HEAD
        + f"<p>{len(rows)} rows: {len(done)} measured, of which {doubtful} need review. The same table is in summary.csv.</p>"
    )
    for job in dict.fromkeys(row["job"] for row in done):
        makers = {
            (row["method"].removesuffix(", corrected"), row["model"], row["segmeter_version"])
            for row in done
            if row["job"] == job
        }
        if len(makers) > 1:
            yield f'<p class="warning">The {escape(job)} rows come from {len(makers)} different models, methods or versions. Do not pool them.</p>'
    yield "<h2>Exclusions</h2>" + _listed(
        f"{count} {text}" for text, count in _exclusions(rows).most_common()
    )
    filled = [
        name
        for name in columns_of(done + rows)
        if any(row.get(name) not in (None, "") for row in rows)
    ]
    shown = [name for name in filled if name not in (*_LEADING, *_NOT_SHOWN)]
    yield (
        "<h2>Cases</h2><table><thead><tr>"
        + "".join(
            f"<th>{escape(name)}</th>" for name in ("preview", "id", "result", "state", *shown)
        )
        + "</tr></thead><tbody>"
    )
    ordered = sorted(
        rows, key=lambda row: (not row.get("needs_review"), _RANK.get(row["status"], 2))
    )
    yield from streamed(lambda row: _row(row, shown, previews.get(row.get("folder", ""))), ordered)
    yield "</tbody></table><h2>Methods</h2>" + "".join(
        f"<p>{escape(text)}</p>" for text in methods_of(done)
    )
    meanings = ((name, COLUMNS.get(name, "From the manifest.")) for name in columns_of(rows))
    yield (
        "<h2>Columns</h2><dl>"
        + "".join(f"<dt>{escape(name)}</dt><dd>{escape(text)}</dd>" for name, text in meanings)
        + "</dl>"
        + _SORTING
    )


def _listed(lines: Iterable[str]) -> str:
    return (
        "<ul>"
        + ("".join(f"<li>{escape(line)}</li>" for line in lines) or "<li>None.</li>")
        + "</ul>"
    )


def _exclusions(rows: list[dict[str, Any]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in rows:
        if row["status"] != "done":
            cause = re.sub(r"^Cannot (read|write) .*?: ", "", row["reason"]).partition(". ")[0]
            counts[f"{row['status']}: {cause}" if cause else row["status"]] += 1
        elif row["review_state"] == "rejected":
            counts["rejected by a reader"] += 1
    return counts


def _row(row: dict[str, Any], shown: list[str], preview: Path | None) -> str:
    def cell(value: Any) -> str:
        return (
            ""
            if value is None
            else escape(
                f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e4 else str(value)
            )
        )

    picture = (
        f'<img alt="" loading="lazy" src="{_thumbnail(preview, preview.stat().st_mtime_ns)}">'
        if row["status"] == "done" and preview and preview.exists()
        else ""
    )
    flag = (
        f'<div class="flag">Needs review: {cell(row["review_reasons"])}</div>'
        if row.get("needs_review")
        else ""
    )
    words = f"{cell(row.get('headline'))}{flag}<small>{cell(row['reason'])} {cell(row.get('warnings'))}</small>"
    state = row["review_state"] if row["status"] == "done" else row["status"]
    values = "".join(f"<td>{cell(row.get(name))}</td>" for name in shown)
    return f'<tr class="{"doubt" if flag else ""}"><td>{picture}</td><td>{cell(row["id"])}</td><td class="words">{words}</td><td>{cell(state)}</td>{values}</tr>\n'


@functools.lru_cache(maxsize=2048)
def _thumbnail(path: Path, _modified: int) -> str:
    picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if picture is None:
        return ""
    scale = min(180 / picture.shape[0], 320 / picture.shape[1])
    small = shrunk(picture, round(scale * max(picture.shape)))
    return (
        "data:image/jpeg;base64,"
        + base64.b64encode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]).decode()
    )
