"""What a scan's screen shows: its region, its seam, and whether it is a scan at all."""

import dataclasses
import functools
import weakref
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from segmeter.algorithms import masks
from segmeter.algorithms.scan_region import ScanRegion, find_scan_region, looks_scanned
from segmeter.algorithms.sequence import Continuity, continuity
from segmeter.algorithms.window import Box
from segmeter.jobs.tracing import Remarks
from segmeter.scan import Scan

NOT_ULTRASOUND = "The picture does not have the speckle of an ultrasound scan."


Fact = TypeVar("Fact")


def once_a_scan(work: Callable[[Scan], Fact]) -> Callable[[Scan], Fact]:
    """Keep the answer for as long as the scan lives."""
    known: weakref.WeakKeyDictionary[Scan, Fact] = weakref.WeakKeyDictionary()

    @functools.wraps(work)
    def remembered(scan: Scan) -> Fact:
        if scan not in known:
            known[scan] = work(scan)
        return known[scan]

    return remembered


@once_a_scan
def region_of(scan: Scan) -> ScanRegion:
    """Where the ultrasound is, within the header's panes when it has any."""
    boxes = [Box(*pane[:4]) for pane in scan.panes]
    region = find_scan_region(scan.frames, functools.reduce(Box.joined, boxes) if boxes else None)
    beside = [b.left for a in boxes for b in boxes if a.right <= b.left + 1]
    return dataclasses.replace(region, seam=int(beside[0])) if beside else region


@once_a_scan
def continuity_of(scan: Scan) -> Continuity:
    return continuity(scan.frames, region_of(scan).box)


@once_a_scan
def is_ultrasound(scan: Scan) -> bool:
    frame = scan.frames[len(scan.frames) // 2]
    return looks_scanned(frame[region_of(scan).box.scaled(0.8).slices(frame.shape)])


def side_of_seam(region: ScanRegion, col: float) -> ScanRegion:
    """The half of a split screen that holds a column; any other region as it is."""
    if region.seam is None:
        return region
    mask = region.mask.copy()
    mask[:, slice(region.seam, None) if col < region.seam else slice(region.seam)] = False
    return dataclasses.replace(
        region, mask=mask, box=Box.around(mask) if mask.any() else region.box
    )


def untagged_split(scan: Scan, region: ScanRegion, remarks: Remarks) -> None:
    if region.seam is not None and len(scan.panes) < 2:
        remarks.doubt(
            "The screen looks split in two, and the header does not say so; each side is traced apart."
        )


def own_side(scan: Scan, col: float, remarks: Remarks) -> slice:
    """The columns that a contour begun at `col` may take: on a split screen, its own half."""
    region = region_of(scan)
    untagged_split(scan, region, remarks)
    if region.seam is None:
        return slice(None)
    return slice(region.seam) if col < region.seam else slice(region.seam, None)


def share_on_edge(mask: masks.Mask, inside: masks.Mask) -> float:
    """How much of a mask's rim lies on the edge of `inside` or of the picture, or beyond it."""
    rim = np.concatenate(masks.trace_outlines(mask))
    reach = max(1, round(max(mask.shape) / 200))
    cut = np.zeros(len(rim), bool)
    for offset in ((reach, 0), (-reach, 0), (0, reach), (0, -reach)):
        near = rim + offset
        held = np.clip(near, 0, np.subtract(mask.shape, 1))
        cut |= (near != held).any(axis=1) | ~inside[held[:, 0], held[:, 1]]
    return float(cut.mean())
