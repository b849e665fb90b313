"""The four jobs' commands, and the demo."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segmeter.batch.run import run_batch
from segmeter.cli import options as o
from segmeter.cli.output import progress_bar
from segmeter.cli.results import show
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
