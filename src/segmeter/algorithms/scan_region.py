"""Where on a scanner's screen the ultrasound is, apart from text, rulers and borders."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks
from segmeter.algorithms.grey import shrunk
from segmeter.algorithms.sequence import spaced
from segmeter.algorithms.window import Box

_WORKING_SIZE = 256
_SAMPLED_FRAMES = 8


@dataclass(frozen=True)
class ScanRegion:
    """The convex region, as a mask and a box; the whole picture when none was `found`.

    `background` is the grey level around it, and `seam` the column at which a split screen parts.
    """

    mask: masks.Mask
    box: Box
    background: float
    found: bool
    seam: int | None = None

    @property
    def widening(self) -> float:
        """The bottom third's width over the top third's: well above 1 for a probe at the top."""
        widths = self.mask[self.box.slices(self.mask.shape)].sum(axis=1)
        third = max(len(widths) // 3, 1)
        return float(widths[-third:].mean() / widths[:third].mean())

    def isolated(self, frame: NDArray[Any]) -> NDArray[Any]:
        """The frame with its background at 0, and nothing outside the region."""
        if self.background:
            frame = cv2.subtract(frame, (self.background,))
        return frame * masks.as_bytes(self.mask)


def find_scan_region(frames: NDArray[Any], within: Box | None = None) -> ScanRegion:
    """Find the scan in (frames, rows, cols), inside `within` where a header says so.

    Tissue is lit, textured and thick. Text is thin, banners and grey bars are flat or narrow, and
    in a cine none of them moves.
    """
    shape = frames.shape[1:]
    chosen = spaced(len(frames), _SAMPLED_FRAMES)
    scale = min(_WORKING_SIZE / max(shape), 1.0)
    small = np.stack([shrunk(frames[index], _WORKING_SIZE) for index in chosen])
    low, high = float(small.min()), float(small.max())
    level = max(high - low, 1e-12) / 255
    grey = ((small.astype(np.float32) - low) / level).round().astype(np.uint8)
    background = _background(grey[0])
    tissue = _tissue(grey, background)
    if within is not None:
        allowed = np.zeros_like(tissue)
        edges = (within.top, within.left, within.bottom, within.right)
        allowed[Box(*(edge * scale for edge in edges)).slices(allowed.shape)] = True
        tissue &= allowed
    pieces = _main_pieces(tissue)
    if not pieces:
        return ScanRegion(np.ones(shape, bool), Box(0, 0, *shape), low, found=False)
    points = np.concatenate([np.concatenate(masks.trace_outlines(piece)) for piece in pieces])
    hull = np.zeros(tissue.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.ascontiguousarray(points[:, ::-1])), (255,))
    hull = np.asarray(cv2.dilate(hull, masks.disc(1)))
    mask = cv2.resize(hull, shape[::-1], interpolation=cv2.INTER_LINEAR) > 127
    box = Box.around(mask)
    seam = _gap(pieces, scale) or _discontinuity(frames[chosen[len(chosen) // 2]], box)
    # A border lighter than the scan's own black is a frame around it, not its zero.
    floor = min(background, float(np.percentile(grey[0][hull > 0], 2))) if background else 0
    return ScanRegion(mask, box, low + floor * level, found=True, seam=seam)


def _background(grey: NDArray[Any]) -> int:
    """The level that fills much of the picture's rim; black when the scan runs to the edge."""
    counts = np.bincount(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    return int(counts.argmax()) if counts.max() > 0.3 * counts.sum() else 0


def _tissue(grey: NDArray[Any], background: int) -> masks.Mask:
    brightest = grey.max(axis=0)
    lit = np.abs(brightest.astype(np.int16) - background) > 2
    # A pixel equal to both neighbours along an axis lies on a fill, a bar or a ruled line.
    along, down = (
        cv2.morphologyEx(brightest, cv2.MORPH_GRADIENT, np.ones(kernel, np.uint8)) == 0
        for kernel in ((1, 9), (9, 1))
    )
    # Saturated tissue is flat too, but only at white.
    flat = (along | down) & ((brightest < 250) | (background >= 250))
    tissue = lit & ~flat
    moving = masks.closing((brightest - grey.min(axis=0)) > 1, 1)
    if (tissue & moving).sum() > 0.6 * tissue.sum():
        tissue &= moving
    return masks.opening(tissue, 3)


def _main_pieces(tissue: masks.Mask) -> list[masks.Mask]:
    """The thickest piece, and others of its kind that a shadow or a dark chamber cut off."""
    pieces = sorted(masks.parts(tissue), key=np.count_nonzero, reverse=True)
    depth = masks.depth(tissue)
    thick = [
        (piece, thickness)
        for piece in pieces
        if (thickness := cv2.minMaxLoc(depth, masks.as_bytes(piece))[1]) > 6
    ]
    if not thick or (area := np.count_nonzero(thick[0][0])) < 0.01 * tissue.size:
        return []
    return [
        piece
        for piece, thickness in thick
        if np.count_nonzero(piece) >= 0.08 * area and thickness >= 0.2 * thick[0][1]
    ]


def _gap(pieces: list[masks.Mask], scale: float) -> int | None:
    """The column between two like pictures side by side."""
    if len(pieces) < 2:
        return None
    left, right = sorted((Box.around(piece) for piece in pieces[:2]), key=lambda box: box.left)
    level = abs(left.top - right.top) < 0.1 * left.height and 0.7 < left.size / right.size < 1.4
    apart = left.right - right.left < 0.1 * left.width
    return round((left.right + right.left) / 2 / scale) if level and apart else None


def _discontinuity(frame: NDArray[Any], box: Box) -> int | None:
    """A column near the middle across which speckle is unrelated, all the way down."""
    rows, _ = box.slices(frame.shape)
    _, cols = box.scaled(0.4).slices(frame.shape)
    strip = frame[rows, cols][:: max((rows.stop - rows.start) // 200, 1)].astype(np.float32)
    if min(strip.shape) < 24:
        return None
    steps = cv2.absdiff(strip[:, 1:], strip[:, :-1])
    bands = steps[: len(steps) // 6 * 6].reshape(6, -1, steps.shape[1]).mean(axis=1)
    # A bright wall is rough over many columns; a seam stands out from both of its sides.
    beside = cv2.blur(bands, (5, 1), borderType=cv2.BORDER_REFLECT)
    padded = cv2.copyMakeBorder(beside, 0, 0, 6, 6, cv2.BORDER_REPLICATE)
    usual = np.maximum(padded[:, :-12], padded[:, 12:])
    excess = np.sort(bands / np.maximum(usual, 0.1 * bands.mean() + 1e-12), axis=0)[1]
    # A Doppler box's edge is a line too, but seldom in the very middle.
    aside = 3 * len(excess) // 8
    column = aside + int(excess[aside:-aside].argmax())
    # The edges of JPEG's blocks are lines as well, but one column in eight is such an edge.
    rival = np.sort(excess)[-max(len(excess) // 32, 3)]
    return int(cols.start + column + 1) if excess[column] > max(1.9, 1.7 * rival) else None


def looks_scanned(picture: NDArray[Any]) -> bool:
    """Whether a picture has speckle wherever it is lit, as a photograph has not, and some anatomy
    beneath it, as noise has not. A drawing with no grain at all passes, as a test object."""
    small = shrunk(picture, 192).astype(np.float32)
    small -= small.min()
    smooth = cv2.GaussianBlur(small, (0, 0), 2)
    grain, sampled = cv2.blur(np.abs(small - smooth), (5, 5))[::2, ::2], smooth[::2, ::2]
    lit = sampled > 0.12 * sampled.max()
    if not lit.any() or sampled.std() < 0.22 * small.std():
        return False
    strength = np.sort(grain[lit] / np.sqrt(sampled[lit]))
    faint, middle, strong = strength[(np.array([0.2, 0.5, 0.9]) * len(strength)).astype(int)]
    return bool(faint > 0.125 * strong or middle <= 1e-3 * strong)
