"""The four jobs' commands, and the demo."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from segmeter.batch.run import Batch, run_batch
from segmeter.cases.case import Case
from segmeter.cli import options as o
from segmeter.cli.output import complain, progress_bar, say, say_json, say_result
from segmeter.errors import InputError
from segmeter.jobs.registry import JOBS

_PASSED_ON = (
    "output",
    "method",
    "model",
    "frame_rate",
    "video",
    "manifest",
    "pictures",
    "workers",
    "scheduler",
)
_MOST_LISTED = 20


def lv(
    inputs: o.Inputs = None, output: o.Output = o.RESULTS, view: o.View = None, box: o.BoxText = None,
    second_view: Annotated[Path | None, typer.Option(help="The other apical view, for biplane volumes.")] = None,
    bsa: o.Bsa = None, method: o.Method = None, paper: o.Paper = False, model: o.Model = None, spacing: o.SpacingText = None,
    frame_rate: o.FrameRate = None, formats: o.Formats = None, video: o.Video = False, as_json: o.Json = False,
    manifest: o.Manifest = None, pictures: o.Pictures = "auto", workers: o.Workers = None, scheduler: o.Scheduler = None,
) -> None:  # fmt: skip
    """Trace the left ventricle in echo, and give the EF of each beat.

    Methods: network, mean-shift.
    """
    _run(
        "lv",
        locals(),
        view=view,
        box=o.box_of(box),
        bsa=bsa,
        second=second_view and (second_view, {}),
    )


def lesion(
    inputs: o.Inputs = None, output: o.Output = o.RESULTS,
    click: Annotated[list[str] | None, typer.Option(metavar="X,Y", help="A click on a lesion; repeat for several.")] = None,
    box: Annotated[list[str] | None, typer.Option(metavar="X0,Y0,X1,Y1", help="A box around a lesion; repeat for several.")] = None,
    include: Annotated[list[str] | None, typer.Option(metavar="X,Y", help="A further click inside the lesion.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="X,Y", help="A click outside it.")] = None,
    frame: Annotated[int | None, typer.Option(help="The frame that the prompts are on, from 0.")] = None,
    prompts: Annotated[Path | None, typer.Option(help="A CSV of each input's click or box.")] = None,
    second_plane: Annotated[Path | None, typer.Option(help="The lesion at right angles, for its volume.")] = None,
    second_click: Annotated[str | None, typer.Option(metavar="X,Y", help="The click in the second plane.")] = None,
    second_box: Annotated[str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="Or the box there.")] = None,
    second_frame: Annotated[int | None, typer.Option(help="And its frame, for a clip.")] = None,
    method: o.Method = None, paper: o.Paper = False, model: o.Model = None, spacing: o.SpacingText = None,
    formats: o.Formats = None, video: o.Video = False, as_json: o.Json = False,
    manifest: o.Manifest = None, pictures: o.Pictures = "auto", workers: o.Workers = None, scheduler: o.Scheduler = None,
) -> None:  # fmt: skip
    """Trace and measure a lesion from a click or a box.

    Methods: network, level-set, chan-vese, rsf, slgs, lgf.
    """
    if not (click or box or include or prompts or manifest):
        raise InputError(
            "Say where the lesion is, with --click X,Y, --box X0,Y0,X1,Y1 or --prompts."
        )
    if bool(second_plane) != bool(second_click or second_box):
        raise InputError("--second-plane goes with --second-click or --second-box.")
    other = {
        "click": o.numbers(second_click, "--second-click", "X,Y"),
        "box": o.box_of(second_box, "--second-box"),
        "frame": second_frame,
    }
    _run(
        "lesion", locals(), click=o.clicks_of(click, "--click"), box=[o.box_of(text) for text in box or []],
        include=o.clicks_of(include, "--include"), exclude=o.clicks_of(exclude, "--exclude"),
        frame=frame, prompts=prompts, second=second_plane and (second_plane, other),
    )  # fmt: skip


def breast(
    inputs: o.Inputs = None, output: o.Output = o.RESULTS, box: o.BoxText = None,
    maps: Annotated[bool, typer.Option("--maps", help="Also draw cosegmentation's intermediate maps.")] = False,
    method: o.Method = None, paper: o.Paper = False, model: o.Model = None, spacing: o.SpacingText = None,
    formats: o.Formats = None, video: o.Video = False, as_json: o.Json = False,
    manifest: o.Manifest = None, pictures: o.Pictures = "auto", workers: o.Workers = None, scheduler: o.Scheduler = None,
) -> None:  # fmt: skip
    """Find and trace breast tumours in a still or a sweep.

    Methods: network, cosegmentation.
    """
    if maps and method != "cosegmentation":
        raise InputError("--maps draws the terms of --method cosegmentation; give that too.")
    _run("breast", locals(), box=o.box_of(box), maps=maps)


def spine(
    inputs: o.Inputs = None, output: o.Output = o.RESULTS, lowest: o.Lowest = None, anterior: o.Anterior = None,
    method: o.Method = None, paper: o.Paper = False, model: o.Model = None, spacing: o.SpacingText = None,
    formats: o.Formats = None, video: o.Video = False, as_json: o.Json = False,
    manifest: o.Manifest = None, pictures: o.Pictures = "auto", workers: o.Workers = None, scheduler: o.Scheduler = None,
) -> None:  # fmt: skip
    """Trace vertebral bodies in sagittal MR, and measure their heights.

    Methods: network, fuzzy-c-means, otsu, k-means.
    """
    _run("spine", locals(), lowest=lowest, anterior=anterior)


def demo(
    output: o.Output = o.RESULTS,
    formats: o.Formats = None,
    video: o.Video = False,
    as_json: o.Json = False,
) -> None:
    """Measure the apical four-chamber cine that pydicom ships."""
    from pydicom import examples

    _run("lv", locals() | {"inputs": [examples.get_path("ybr_color")]})


def _run(job: str, given: dict[str, Any], **own: Any) -> None:
    """`given` is the command's arguments, of which those that all jobs share are taken here."""
    shared = {name: given[name] for name in _PASSED_ON if name in given}
    if given.get("paper"):
        kind: Any = JOBS[job].methods.get(given["method"])
        if not hasattr(kind, "paper"):
            raise InputError("--paper goes with a --method that a paper proposes.")
        shared["options"] = kind.paper()
    with progress_bar(job) as progress:
        batch = run_batch(
            job, given["inputs"] or (), spacing=o.spacing_of(given.get("spacing")), formats=given.get("formats") or (),
            progress=progress, **shared, **own,
        )  # fmt: skip
    show(batch, as_json=given["as_json"])


def show(batch: Batch, *, as_json: bool) -> None:
    done = [row for row in batch.rows if row["status"] == "done"]
    for row in batch.rows if as_json else ():
        own = row["status"] == "done" and "folder" in row
        record = Case(batch.folder / row["folder"]).summary if own else {}
        measured = {
            key: record[key]
            for key in (
                "measurements",
                "review_reasons",
                "warnings",
                "choices",
                "parameters",
                "model",
            )
            if own
        }
        flat = {
            key: value for key, value in row.items() if key not in measured.get("measurements", ())
        }
        if row.get("review_state") == "rejected":
            measured["measurements"] = dict.fromkeys(measured["measurements"])
        say_json(flat | measured | ({"folder": str(batch.folder / row["folder"])} if own else {}))
    if not as_json:
        _show_text(batch, done)
    for row in batch.failed:
        complain(
            row["reason"]
            if row["id"] in row["reason"] or len(batch.rows) == 1
            else f"{row['id']}: {row['reason']}"
        )
    refused = [row for row in done if row["reason"]]
    for row in refused:
        say(f"{row['id']}: {row['reason']}", "yellow", error=True)
    if batch.failed:
        raise typer.Exit(2 if len(batch.rows) == 1 else 1)


def _show_text(batch: Batch, done: list[dict[str, Any]]) -> None:
    if len(done) == 1 and len(batch.failed) == 0 and done[0]["review_state"] != "rejected":
        case = Case(batch.folder / done[0]["folder"])
        state = "" if case.state == "automatic" else f" ({case.state})"
        say_result(
            done[0]["id"] + state,
            case.summary
            | {"needs_review": case.summary["needs_review"] and done[0]["needs_review"]},
            case.tables.get("vertebrae"),
        )
        say(f"Saved in {case.folder}")
    elif len(batch.rows) > 1 or done:
        for row in sorted(done, key=lambda row: not row["needs_review"])[:_MOST_LISTED]:
            flag = f"  [NEEDS REVIEW] {row['review_reasons']}" if row["needs_review"] else ""
            say(f"{row['id']}: {row['headline']}{flag}", "yellow" if flag else None)
    if len(batch.rows) > 1:
        counts = Counter(row["status"] for row in batch.rows)
        doubtful = sum(bool(row["needs_review"]) for row in done)
        say(
            f"{counts['done']} done ({batch.reused} already were, {doubtful} need review), {counts['skipped']} skipped, {counts['failed']} failed.",
            bold=True,
        )
        say(f"See {batch.folder / 'report.html'} and summary.csv.")
