"""The `evaluate` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from segmeter.cli import options as o
from segmeter.cli.output import complain, progress_bar, say, say_json, say_values
from segmeter.jobs.registry import JOBS

if TYPE_CHECKING:
    from segmeter.evaluate.overlap import Evaluation

app = typer.Typer(no_args_is_help=True, help="Score a job, masks, readers or measurements.")
SCORES = Path("segmeter-scores")
Label = Annotated[int | None, typer.Option(help="The label to score, where masks hold several.")]


def run_job(
    context: typer.Context,
    index: Annotated[Path, typer.Argument(help="A CSV with image and mask columns.")],
    output: o.Output = SCORES,
    split: Annotated[str | None, typer.Option(help="Only the rows of this split.")] = None,
    prompts: Annotated[Path | None, typer.Option(help="A CSV of clicks and boxes by id.")] = None,
    prompt: Annotated[str | None, typer.Option(help="box or click; made from the mask if no table has it.")] = None,
    label: Label = None, method: o.Method = None, model: o.Model = None, as_json: o.Json = False,
) -> None:  # fmt: skip
    from segmeter.evaluate.job import evaluate_job

    with progress_bar("evaluate") as progress:
        evaluation = evaluate_job(
            str(context.info_name),
            index,
            split=split,
            prompts=prompts,
            prompt=prompt,
            label=label,
            method=method,
            model=model,
            progress=progress,
        )
    _show(evaluation, output, as_json)


for job in JOBS:
    app.command(job, help=f"Run {job} on an index.csv, and score it against the masks.")(run_job)


@app.command()
def masks(
    found: Path,
    reference: Path,
    output: o.Output = SCORES,
    label: Label = None,
    spacing: o.SpacingText = None,
    as_json: o.Json = False,
) -> None:
    """Compare two folders of masks, or a results folder with one, by name."""
    from segmeter.evaluate.stored import evaluate_masks

    with progress_bar("evaluate") as progress:
        evaluation = evaluate_masks(
            found, reference, label=label, spacing=o.spacing_of(spacing), progress=progress
        )
    _show(evaluation, output, as_json)


@app.command()
def readers(
    results: Path, first: str, second: str, output: o.Output = SCORES, as_json: o.Json = False
) -> None:
    """Compare two readers' contours in a results folder."""
    from segmeter.evaluate.stored import evaluate_readers

    _show(evaluate_readers(results, first, second), output, as_json)


@app.command()
def agreement(
    summary: Path, reader: Path, output: o.Output = SCORES,
    column: Annotated[list[str] | None, typer.Option(help="A column to compare; all shared ones if left out.")] = None,
    as_json: o.Json = False,
) -> None:  # fmt: skip
    """Compare summary.csv with a reader's CSV of measurements: Bland-Altman and ICC."""
    from segmeter.evaluate.agreement import evaluate_agreement, save_agreements

    agreements = evaluate_agreement(summary, reader, column or ())
    save_agreements(agreements, output)
    if as_json:
        return say_json({one.column: one.summary() for one in agreements})
    for one in agreements:
        say(
            f"{one.column}: {len(one.pairs)} cases of {one.patients} patients; {one.flagged.sum()} need review, {len(one.unpaired)} of the reader's have no value",
            bold=True,
        )
        say_values(one.estimates)
    say(f"Brackets are 95 % intervals by patient. Plots are in {output}.")


def _show(evaluation: "Evaluation", output: Path, as_json: bool) -> None:
    evaluation.save(output)
    if as_json:
        say_json(evaluation.summary())
    else:
        say(", ".join(f"{name}: {count}" for name, count in evaluation.counts.items()), bold=True)
        say_values(evaluation.means)
        say(f"Brackets are 95 % intervals by patient. Rows and the worst cases are in {output}.")
    failed = [row for row in evaluation.rows if row["outcome"] == "failed"]
    for row in failed:
        complain(f"{row['id']}: {row['reason']}")
    if failed:
        raise typer.Exit(1)
