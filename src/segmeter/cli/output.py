"""What the terminal shows. Nothing that a user or a file supplies is read as markup or control."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from segmeter.parallel import Progress


def say(text: str, colour: str | None = None, *, bold: bool = False, error: bool = False) -> None:
    stream = sys.stderr if error else sys.stdout
    plain = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    typer.secho(
        plain.encode(stream.encoding, "backslashreplace").decode(stream.encoding),
        fg=colour,
        bold=bold,
        err=error,
    )


def complain(text: str) -> None:
    say(f"error: {text}", "red", error=True)


def say_json(value: Any) -> None:
    typer.echo(json.dumps(value, allow_nan=False))


def say_values(values: Mapping[str, Any]) -> None:
    shown = {name: value for name, value in values.items() if value is not None}
    width = max(map(len, shown), default=0)
    for name, value in shown.items():
        say(
            f"  {name:<{width}}  {f'{value:.4g}' if isinstance(value, float) and abs(value) < 1e4 else value}"
        )


@contextmanager
def progress_bar(title: str) -> Iterator["Progress | None"]:
    """A bar with the time left, on a terminal only."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
