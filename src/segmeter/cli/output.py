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


def say_result(
    name: str, summary: Mapping[str, Any], vertebrae: list[dict[str, Any]] | None = None
) -> None:
    doubts = summary["review_reasons"] if summary["needs_review"] else []
    say(
        f"{name}: {summary['headline']}" + "  [NEEDS REVIEW]" * bool(doubts),
        "yellow" if doubts else None,
        bold=True,
    )
    for reason in doubts:
        say(f"  ! {reason}", "yellow")
    values = summary["measurements"]
    calibrated = values.get("area_mm2") is not None
    # With beats, the largest frame's own size only repeats the ED's.
    repeated = ("area_px", "area_mm2", "length_mm", "volume_ml") if values.get("beats") else ()
    say_values(
        {
            key: value
            for key, value in values.items()
            if key not in repeated and not (calibrated and key.endswith("_px"))
        }
    )
    for row in reversed(vertebrae or []):
        unit = "px" if row["anterior_height_mm"] is None else "mm"
        heights = [row[f"{place}_height_{unit}"] for place in ("anterior", "middle", "posterior")]
        measured = (
            "not measured"
            if None in heights
            else f"heights {', '.join(f'{h:.1f}' for h in heights)} {unit}; loss {row['loss_band']} %"
        )
        say(f"  {row['level'] or 'body ' + str(row['body']):<8}{measured}")
    for note in summary["warnings"]:
        if note not in summary["review_reasons"]:
            say(f"  note: {note}")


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
