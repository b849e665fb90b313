"""Options that several commands share, and their parsing."""

import math
from pathlib import Path
from typing import Annotated

import typer

from segmeter.errors import InputError
from segmeter.scan import Spacing, checked_spacing

RESULTS = Path("segmeter-results")
_MANY = "Many cases"

Inputs = Annotated[
    list[Path] | None, typer.Argument(help="Files, folders or zip exports.", show_default=False)
]
Output = Annotated[Path, typer.Option("-o", "--output", help="The folder to write into.")]
JobName = Annotated[str, typer.Argument(help="lv, lesion, breast or spine.", show_default=False)]
Method = Annotated[str | None, typer.Option(help="A method of the job; the default is network.")]
Paper = Annotated[
    bool, typer.Option("--paper", help="Run a published method with its paper's own values.")
]
Model = Annotated[
    Path | None, typer.Option(help="A model from `segmeter train`, in place of the shipped one.")
]
SpacingText = Annotated[
    str | None,
    typer.Option("--spacing", metavar="ROW_MM,COL_MM", help="Pixel size, in place of the file's."),
]
FrameRate = Annotated[
    float | None, typer.Option(help="Frames a second, in place of the file's timing.")
]
BoxText = Annotated[
    str | None,
    typer.Option("--box", metavar="X0,Y0,X1,Y1", help="A box around the target, corners included."),
]
View = Annotated[
    str | None, typer.Option(help="4ch, 2ch, short-axis or oesophageal; recognised if left out.")
]
Bsa = Annotated[
    float | None, typer.Option(help="Body surface area in square metres, for indexed volumes.")
]
Lowest = Annotated[str | None, typer.Option(help="The lowest body's level, such as L5.")]
Anterior = Annotated[str | None, typer.Option(help="left or right, for a picture with no header.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Video = Annotated[bool, typer.Option("--video", help="Also write the overlay as a clip.")]
Formats = Annotated[
    list[str] | None,
    typer.Option("--format", help="Also write dicom, nifti, png or coco; may repeat."),
]
Manifest = Annotated[
    Path | None,
    typer.Option(
        help="A CSV of cases by id and path; outputs then carry no path.", rich_help_panel=_MANY
    ),
]
Pictures = Annotated[
    str,
    typer.Option(help="A folder's pictures are frames, stills, or auto.", rich_help_panel=_MANY),
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, help="Cases at a time; one a core if left out.", rich_help_panel=_MANY),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.", rich_help_panel=_MANY),
]


def numbers(text: str | None, option: str, form: str) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        values = tuple(float(part) for part in text.split(","))
    except ValueError:
        values = ()
    if len(values) != form.count(",") + 1 or not all(map(math.isfinite, values)):
        raise InputError(f"{option} is {text!r}; give {form}, with a point for decimals.")
    return values


def box_of(text: str | None, option: str = "--box") -> tuple[float, ...] | None:
    return numbers(text, option, "X0,Y0,X1,Y1")


def clicks_of(texts: list[str] | None, option: str) -> list[tuple[float, ...] | None]:
    return [numbers(text, option, "X,Y") for text in texts or []]


def spacing_of(text: str | None) -> Spacing | None:
    return None if text is None else checked_spacing(numbers(text, "--spacing", "ROW_MM,COL_MM"))
