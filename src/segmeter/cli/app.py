"""The command's tree, and the commands that are no job."""

from pathlib import Path
from typing import Annotated

import typer

from segmeter._version import __version__
from segmeter.batch.imported import measure_file
from segmeter.batch.refresh import refresh
from segmeter.cases.corrections import DEFAULT_READER
from segmeter.cases.origin import Origin
from segmeter.cli import evaluate, jobs
from segmeter.cli import options as o
from segmeter.cli.info import info
from segmeter.cli.output import complain, progress_bar, say, say_json, say_values
from segmeter.cli.results import show
from segmeter.errors import InputError
from segmeter.export import checked_formats
from segmeter.jobs.registry import job_named

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"segmeter {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Segment and measure ultrasound and spine MR, offline. Research software, not a medical device."""


for command in (jobs.demo, jobs.lv, jobs.lesion, jobs.breast, jobs.spine, info):
    app.command()(command)
app.add_typer(evaluate.app, name="evaluate")


@app.command()
def measure(
    job: o.JobName, scan: Path, labels: Path, output: o.Output = o.RESULTS, view: o.View = None, bsa: o.Bsa = None,
    lowest: o.Lowest = None, anterior: o.Anterior = None, spacing: o.SpacingText = None, frame_rate: o.FrameRate = None,
    formats: o.Formats = None, as_json: o.Json = False,
) -> None:  # fmt: skip
    """Measure contours that were drawn elsewhere."""
    choices = {"view": view, "bsa": bsa, "lowest": lowest, "anterior": anterior}
    for name, value in choices.items():
        if value is not None and name not in job_named(job).choices:
            raise InputError(f"The job {job} takes no --{name}.")
    origin = Origin(scan.absolute(), (), o.spacing_of(spacing), frame_rate)
    show(measure_file(job, origin, labels, choices, output, formats or ()), as_json=as_json)


@app.command()
def report(results: Path, formats: o.Formats = None, manifest: o.Manifest = None) -> None:
    """Rewrite a results folder's summary.csv, report.html and exports from its cases."""
    problems = refresh(results, checked_formats(formats or ()), manifest)
    say(f"See {results / 'report.html'} and summary.csv.")
    for problem in problems:
        complain(problem)
    if problems:
        raise typer.Exit(1)


@app.command()
def train(
    job: o.JobName,
    data: Annotated[Path, typer.Argument(help="An index.csv, or a folder of reviewed results.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file to write.")],
    minutes: Annotated[float, typer.Option(help="The time budget.")] = 10,
    start: Annotated[Path | None, typer.Option(help="A model to start from, in place of the shipped one.")] = None,
    manifest: o.Manifest = None, as_json: o.Json = False,
) -> None:  # fmt: skip
    """Fine-tune a network on your own scans. Run it again to resume after an interruption."""
    from segmeter.training.fine_tune import train as fine_tune

    with progress_bar("train") as progress:
        done = fine_tune(
            job, data, output, minutes=minutes, start=start, manifest=manifest, progress=progress
        )
    if as_json:
        scores = {"before": done.before._asdict(), "after": done.after._asdict()}
        return say_json(vars(done) | {"model": str(done.model)} | scores)
    say(
        f"{'Resumed and trained' if done.resumed else 'Trained'} the {done.network} network on {done.train_cases} cases.",
        bold=True,
    )
    say(f"{done.score} on {done.val_cases} held-out cases, with 95 % intervals by patient:")
    say_values({"before": done.before, "after": done.after})
    if (done.after.value or 0) < (done.before.value or 0):
        say(
            "It scores lower than the model it started from: keep that one, or train on more cases.",
            "yellow",
        )
    say(
        f"Use it with: segmeter {job} INPUT --model {done.model}"
        + " --method mean-shift" * (done.network == "detector")
    )


@app.command()
def view(
    inputs: Annotated[list[Path] | None, typer.Argument(help="Scans, folders of scans, or one results folder.", show_default=False)] = None,
    output: o.Output = o.RESULTS,
    reader: Annotated[str, typer.Option(help="Whose corrections these are.")] = DEFAULT_READER,
    blind: Annotated[bool, typer.Option("--blind", help="Hide the numbers while tracing.")] = False,
    manifest: o.Manifest = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:  # fmt: skip
    """See, correct and sign off contours in the browser."""
    from segmeter.viewer.server import serve
    from segmeter.viewer.workspace import Workspace

    workspace = Workspace(inputs or [], output, reader=reader, blind=blind, manifest=manifest)
    serve(
        workspace,
        port,
        browser=browser,
        announce=lambda address: say(f"segmeter is at {address} (Ctrl-C stops it)"),
    )
