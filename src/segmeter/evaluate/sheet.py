"""A sheet of the worst cases, each with its reference."""

from collections.abc import Sequence

import numpy as np

from segmeter.algorithms import masks
from segmeter.algorithms.masks import Mask
from segmeter.jobs.screen import region_of
from segmeter.render.overlay import PALETTE, Canvas, Overlay
from segmeter.render.preview import banner, contact_sheet, titled
from segmeter.scan import Scan


def worst_sheet(cases: Sequence[tuple[str, Scan, Mask, Mask]]) -> Canvas:
    """Each case is a title, a scan, the mask found and the reference."""
    sheet = contact_sheet([_panel(*case) for case in cases], columns=5)
    return np.vstack([banner("Yellow: found. Green: reference.", [], sheet.shape[1]), sheet])


def _panel(title: str, scan: Scan, found: Mask, reference: Mask) -> Canvas:
    found, reference = (mask.reshape(scan.frames.shape) > 0 for mask in (found, reference))
    frame = masks.fullest_frame(found != reference)
    overlay = Overlay(scan.frames, found | reference, scan.aspect, region_of(scan), 300)
    canvas = overlay.picture(frame)
    overlay.outline(canvas, reference[frame], PALETTE[2])
    overlay.outline(canvas, found[frame], PALETTE[0])
    return titled(canvas, title.encode("ascii", "replace").decode()[-36:])
