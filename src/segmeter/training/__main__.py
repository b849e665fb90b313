"""Rebuild a shipped network: python -m segmeter.training JOB DATA -o MODEL.onnx"""

from pathlib import Path
from typing import Annotated

import typer

from segmeter.errors import InputError
from segmeter.training.examples import Library
from segmeter.training.fine_tune import recipe_of


def rebuild(
    job: Annotated[
        str, typer.Argument(help="Which network: lv, lesion, breast, spine or detector.")
    ],
    data: Annotated[Path, typer.Argument(help="The folder of data sets.", exists=True)],
    output: Annotated[Path, typer.Option("-o", "--output", help="The ONNX file to write.")],
    minutes: Annotated[float, typer.Option(help="The time budget.")] = 60,
    start: Annotated[Path | None, typer.Option(help="A model to start from.", exists=True)] = None,
    leave_out: Annotated[list[str] | None, typer.Option(help="A set not to train on.")] = None,
    learning_rate: float = 2e-3,
    hold_early_layers: Annotated[
        bool, typer.Option(help="Keep the start's first layers, and train nearly twice as fast.")
    ] = False,
    threads: int = 1,
) -> None:
    """Train on the `train` rows. Run the same command again to resume after an interruption."""
    try:
        recipe = recipe_of(job)
    except InputError as error:
        raise SystemExit(str(error)) from None
    import torch

    from segmeter.training.export import load_weights, save_onnx
    from segmeter.training.loop import fit

    torch.manual_seed(0)
    torch.set_num_threads(threads)
    network = recipe.build(not start)
    if start:
        load_weights(network, start)

    def report(done: float, seen: int, loss: float) -> None:
        if seen % 3200 == 0 or done == 1:
            typer.echo(f"{done:4.0%}  {seen} examples  loss {loss:.4f}")

    checkpoint = output.with_suffix(".checkpoint")
    trained, examples = fit(
        network,
        recipe,
        recipe.sampler(Library(data, leave_out or (), teacher=start)),
        minutes=minutes,
        checkpoint=checkpoint,
        learning_rate=learning_rate,
        hold_early_layers=hold_early_layers,
        report=report,
    )
    save_onnx(trained, recipe, output, {"job": job, "minutes": minutes, "examples": examples})
    checkpoint.unlink()


if __name__ == "__main__":
    typer.run(rebuild)
