"""Between the page's JSON and the layers below. Points are (x, y), with pixel centres whole."""

import re
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import contour
from segmeter.cases.review import Review
from segmeter.errors import InputError
from segmeter.jobs.prompts import public_points
from segmeter.jobs.screen import once_a_scan
from segmeter.jobs.spine.column import LEVELS
from segmeter.render.figure import Curve, Mark
from segmeter.scan import Scan


def apply(review: Review, edit: dict[str, Any]) -> None:
    """Carry out one of the page's edits."""
    frame, label, points = edit.get("frame", 0), edit.get("label", 1), edit.get("points", [])
    radius = min(max(float(edit.get("radius", 8)), 0.5), 500)
    match edit["kind"]:
        case "brush" | "erase" | "pull" as tool:
            review.edit(frame, label, lambda editor: getattr(editor, tool)(points, radius))
        case "cut" | "snap" as tool:
            review.edit(frame, label, lambda editor: getattr(editor, tool)(points))
        case "prompt":
            prompts = {
                name: edit[name]
                for name in ("click", "box", "include", "exclude")
                if edit.get(name)
            }
            review.edit(
                frame,
                label,
                lambda editor: editor.prompt(edit.get("method") or "network", **prompts),
            )
        case "delete":
            review.edit(
                frame, label, lambda editor: editor.delete(everywhere=bool(edit.get("everywhere")))
            )
        case "carry":
            review.carry(frame, label, int(edit.get("reach", 3)))
        case "choose":
            review.choose(**edit["choices"])
        case "calibrate":
            review.calibrate(points, float(edit["millimetres"]))
        case "sign":
            review.sign(edit["state"])
        case "rerun":
            review.rerun(edit["method"])
        case "undo" | "redo" | "reset" as step:
            getattr(review, step)()
        case other:
            raise InputError(f"There is no edit {other!r}.")


@once_a_scan
def _grey_range(scan: Scan) -> tuple[float, float, float]:
    """The darkest and brightest level, and a white that leaves out the brightest few."""
    return (
        float(scan.frames.min()),
        float(scan.frames.max()),
        float(np.percentile(scan.frames[:, ::8, ::8], 99.5)),
    )


def frames_of(scan: Scan, start: int, stop: int) -> bytes:
    """Raw grey: 8 bits as stored, anything else spread over 16."""
    frames = scan.frames[start:stop]
    if frames.dtype == np.uint8:
        return frames.tobytes()
    low, high, _ = _grey_range(scan)
    return ((frames - low) * (65535 / max(high - low, 1e-12))).astype("<u2").tobytes()


def contours_of(labels: NDArray[Any]) -> list[dict[str, Any]]:
    found = []
    for label in range(int(labels.max()), 0, -1):
        for ring in contour.outlines(labels == label, most=20):
            few = cv2.approxPolyDP(ring.astype(np.float32), 0.1, True)[:, 0]
            found.append({"label": label, "points": public_points(few.astype(float))})
    return found


def picture_state(scan: Scan) -> dict[str, Any]:
    low, high, white = _grey_range(scan)
    if scan.frames.dtype == np.uint8:
        levels, white = 256, min(1.0, max(1.15 * white / 255, 0.2))
    else:
        levels, white = 65536, (white - low) / max(high - low, 1e-12) or 1.0
    return {
        "shape": scan.frames.shape,
        "levels": levels,
        "white": white,
        "aspect": scan.aspect,
        "spacing": scan.spacing,
        "times": None if scan.times is None else scan.times.tolist(),
        "suggested_job": _suggested_job(scan),
    }


def _suggested_job(scan: Scan) -> str:
    if len(scan.frames) == 1:
        return "lesion"
    slices_apart = scan.affine is not None and abs(scan.affine[:3, 2]).sum() > 1.5
    return "spine" if slices_apart else "lv"


def review_state(review: Review, *, blind: bool) -> dict[str, Any]:
    """Blind, no number that was measured leaves the server."""
    result, choices = review.result, review.version.choices
    assert result.drawing is not None
    figure = result.drawing.figure
    marks = {panel.frame: panel.marks for panel in figure.panels} | figure.marks
    mirrored = result.choices.get("anterior") == "right"

    def mark(one: Mark) -> dict[str, Any]:
        points = one.points * (1, -1) + (0, review.shown.frame_shape[1]) if mirrored else one.points
        return {
            "points": public_points(points),
            "style": one.style,
            "text": "" if blind and one.style == "caliper" else one.text,
        }

    def sentences(remarks: list[str]) -> list[str]:
        return [
            re.sub(r"-?\d+(?=(\.\d+)? ?(%|mm|to \d+ %))(\.\d+)?", "…", text) if blind else text
            for text in remarks
        ]

    tables = result.tables
    rows = tables.get("vertebrae") or tables.get("lesions") or tables.get("beats", [])
    return {
        "job": review.job,
        "revision": review.revision,
        "state": review.version.state,
        "stale": review.case.stale and not review.revision,
        "label": review.label,
        "can_undo": review.can_undo,
        "can_redo": review.can_redo,
        "method": result.method,
        "choices": choices,
        "spacing": choices.get("spacing") or review.shown.spacing,
        "headline": "" if blind else result.headline,
        "measurements": {} if blind else result.measurements,
        "rows": [] if blind else rows,
        "beats": [(beat["ed_frame"], beat["es_frame"]) for beat in result.tables.get("beats", [])],
        "names": result.label_names(),
        "spine_levels": LEVELS if review.job == "spine" else (),
        "doubts": sentences(result.review_reasons),
        "notes": sentences([note for note in result.warnings if note not in result.review_reasons]),
        "key_frame": max(figure.panels, key=lambda panel: len(panel.marks)).frame,
        "marks": {frame: [mark(one) for one in own] for frame, own in marks.items()},
        "curve": _curve_state(figure.curve, blind=blind),
    }


def _curve_state(curve: Curve | None, *, blind: bool) -> dict[str, Any] | None:
    if curve is None or len(curve.values) < 2 or not np.isfinite(curve.values).any():
        return None
    values = curve.values / (np.nanmax(curve.values) if blind else 1)
    return {
        "title": "" if blind else curve.title,
        "values": [None if np.isnan(value) else value for value in values.tolist()],
    }
