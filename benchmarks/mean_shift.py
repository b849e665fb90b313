"""The detector, and the two experiments of Zhu et al."""

import dataclasses

import cv2
import numpy as np

import segmeter
from benchmarks import data
from benchmarks.common import dice, percent, table
from segmeter import metrics
from segmeter.algorithms.window import Box, Window
from segmeter.jobs.lv import mean_shift
from segmeter.jobs.lv.detector import detect, detect_near
from segmeter.jobs.prompts import corners_of
from segmeter.jobs.screen import region_of
from segmeter.networks.runner import load_network


def _box(case):
    network, region = load_network("detector"), region_of(case.scan)
    picture = region.isolated(case.picture)
    seen = detect(network, picture, region.box)
    return seen and (detect_near(network, picture, seen.box, 3) or seen).box


def _filled(box, shape):
    mask = np.zeros(shape, bool)
    mask[Box(*np.round(dataclasses.astuple(box))).slices(shape)] = True
    return mask


def _mean_shape(box, shape):
    window = Window.over(box.scaled(mean_shift.MARGIN), (96, 96))
    radius = mean_shift.shape_radius((96, 96))
    return window.paste(radius, np.s_[0 : shape[0], 0 : shape[1]], outside=2) < 1


def detector():
    rows = []
    for name in ("camus_4ch", "camus_2ch", "short_axis"):
        cases = data.cases(name)
        boxes = [_box(case) or Box(0, 0, 2, 2) for case in cases]
        overlaps = np.array(
            [
                metrics.jaccard(
                    _filled(b, c.mask.shape), _filled(Box.around(c.mask == 1), c.mask.shape)
                )
                for b, c in zip(boxes, cases, strict=True)
            ]
        )
        view = "short-axis" if name == "short_axis" else "4ch"
        scores = [
            (dice(data.ellipse_in(corners_of(b), c.mask.shape), c.mask == 1), dice(_mean_shape(b, c.mask.shape), c.mask == 1),
             dice(segmeter.segment_lv(c.scan, view=view, method="mean-shift").labels, c.mask == 1))
            for b, c in zip(boxes, cases, strict=True)
        ]  # fmt: skip
        rows.append((name, overlaps.mean(), percent(overlaps > 0.5), *np.mean(scores, axis=0)))
    table(
        "The detector, and Dice in its box",
        ("set", "box IoU", "found (IoU over 0.5)", "ellipse", "mean shape", "mean-shift"),
        rows,
    )


def bandwidths():
    random, clean = np.random.default_rng(0), np.full((128, 128), 60, np.uint8)
    cv2.rectangle(clean, (15, 20), (70, 75), 190, cv2.FILLED)
    cv2.circle(clean, (85, 85), 28, 125, cv2.FILLED)
    rules = {
        rule: segmeter.MeanShiftOptions(bandwidths=rule)
        for rule in ("none", "fixed", "range-only", "adaptive")
    }
    rules["adaptive, the paper's rules"] = segmeter.MeanShiftOptions.paper()
    noisy = [
        np.clip(clean + random.normal(0, sigma, clean.shape), 0, 255).astype(np.float32)
        for sigma in (10, 25)
    ]
    rows = [
        (
            name,
            *(
                f"{metrics.psnr(mean_shift.filtered(picture, options), clean):.1f}"
                for picture in noisy
            ),
        )
        for name, options in rules.items()
    ]
    table("PSNR on a noisy phantom, dB", ("bandwidths", "noise 10", "noise 25"), rows)

    cases = data.cases("camus_4ch")[::2]
    boxes = [
        data.augment.loosened(random, Box.around(case.mask == 1), -0.05, 0.05) for case in cases
    ]
    spoilers = {
        "as scanned": lambda picture: picture,
        "heavy speckle": lambda picture: np.clip(
            picture * np.exp(0.6 * data.augment.smooth_noise(random, picture.shape, 110)), 0, 255
        ),
        "low gain": lambda picture: np.clip(
            0.2 * picture + 8 * data.augment.smooth_noise(random, picture.shape, 110), 0, 255
        ),
    }
    columns = [
        [
            (segmeter.Scan(spoil(c.picture)), corners_of(b), c.mask == 1)
            for c, b in zip(cases, boxes, strict=True)
        ]
        for spoil in spoilers.values()
    ]
    columns.append(
        [
            (c.scan, corners_of(Box.around(c.mask == 1)), c.mask == 1)
            for c in data.cases("short_axis")
        ]
    )
    views = ["4ch"] * 3 + ["short-axis"]
    rows = [
        (
            "ellipse in the box",
            *(
                np.mean(
                    [
                        metrics.jaccard(data.ellipse_in(box, truth.shape), truth)
                        for _, box, truth in column
                    ]
                )
                for column in columns
            ),
        )
    ]
    for name, options in rules.items():
        scores = [
            np.mean(
                [
                    metrics.jaccard(
                        segmeter.segment_lv(scan, view=view, box=box, options=options).labels[0],
                        truth,
                    )
                    for scan, box, truth in column
                ]
            )
            for column, view in zip(columns, views, strict=True)
        ]
        rows.append((name, *scores))
    table(
        "IoU by bandwidth rule, from a nearly exact box",
        ("bandwidths", *(f"4ch, {name}" for name in spoilers), "short axis"),
        rows,
    )
