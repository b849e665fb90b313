"""The `info` command."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from segmeter.cli import options as o
from segmeter.cli.output import complain, say, say_json, say_values
from segmeter.errors import InputError
from segmeter.io.reading import find_scans, open_scan
from segmeter.io.stored import Stored
from segmeter.scan import frames_per_second


def info(
    inputs: Annotated[list[Path], typer.Argument(help="Files or folders.")], as_json: o.Json = False
) -> None:
    """Show a scan's size, calibration and timing, without decoding it."""
    failures = 0
    for location in (location for path in inputs for location in find_scans(path)):
        try:
            stored = open_scan(location)
        except InputError as error:
            complain(str(error))
            failures += 1
            continue
        name = str(location if isinstance(location, Path) else stored.files[0])
        if as_json:
            say_json({"input": name} | _facts(stored) | {"warnings": stored.notes})
            continue
        spacing = stored.spacing and "{:.4g} x {:.4g} (row x col)".format(*stored.spacing)
        say(name, bold=True)
        say_values(_facts(stored) | {"spacing_mm": spacing or "unknown"})
        for note in stored.notes:
            say(f"  note: {note}")
    if failures:
        raise typer.Exit(2)


def _facts(stored: Stored) -> dict[str, Any]:
    spacing, step = stored.spacing, None
    if len(stored.slices) > 1 and stored.affine is not None:
        step = float(np.linalg.norm(stored.affine[:3, 2]))
    return {
        "format": stored.format,
        **dict(zip(("frames", "rows", "cols"), stored.shape, strict=True)),
        "spacing_mm": spacing,
        "pixel_aspect": spacing[0] / spacing[1] if spacing else stored.aspect,
        "slice_step_mm": step,
        "frames_per_second": frames_per_second(stored.times),
        "r_waves": len(stored.r_waves) or None,
        "panes": [pane._asdict() for pane in stored.panes] if len(stored.panes) > 1 else None,
    }
