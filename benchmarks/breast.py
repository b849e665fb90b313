"""The breast methods' accuracy."""

import dataclasses

import cv2
import numpy as np

import segmeter
from benchmarks import data
from benchmarks.common import dice, percent, save_worst, table
from segmeter import metrics
from segmeter.algorithms.box_fit import elliptical_radius
from segmeter.algorithms.cosegmentation import Energy
from segmeter.algorithms.window import Box, Window
from segmeter.jobs.breast.cosegmentation import Start, refine
from segmeter.training import augment


def stills():
    return [case for name in data.BREAST_SETS for case in data.cases(name)]


def network():
    cases, rows = stills(), []
    for name, second_pass in (("default", True), ("no second pass", False)):
        options = segmeter.BreastNetworkOptions(second_pass=second_pass)
        results = [(segmeter.segment_breast(case.scan, options=options), case) for case in cases]
        scored = [
            (dice(r.labels, c.mask), c.name, c.scan, r.labels, c.mask)
            for r, c in results
            if c.mask.any()
        ]
        by_set = [
            np.mean([entry[0] for entry in scored if entry[1].startswith(own + "/")])
            for own in data.BREAST_SETS
        ]
        alarms = [r.labels.any() for r, c in results if not c.mask.any()]
        silent = [
            not (r.labels[0][c.mask > 0].any() or r.needs_review)
            for r, c in results
            if c.mask.any()
        ]
        rows.append(
            (
                name,
                *by_set,
                np.mean([entry[0] for entry in scored]),
                percent(alarms),
                percent(silent),
                percent([r.needs_review for r, _ in results]),
            )
        )
        if second_pass:
            save_worst("breast", scored)
    table(
        "The breast network",
        (
            "",
            *data.BREAST_SETS,
            "Dice",
            "normals with anything traced",
            "silent misses",
            "needs_review",
        ),
        rows,
    )
    random, marked = np.random.default_rng(0), []
    for case in (case for case in cases if not case.mask.any()):
        rows_, cols = case.picture.shape
        small = cv2.resize(
            case.picture, (cols // 2, rows_ // 2), interpolation=cv2.INTER_AREA
        ) / np.float32(255)
        calipers = Box.centred((0.18 * rows_, 0.25 * cols), 0.1 * rows_, 0.13 * cols)
        marked.append(
            segmeter.segment_breast(
                segmeter.Scan(augment.annotated(random, small, calipers))
            ).labels.any()
        )
    table("Normals with calipers and text painted on", ("anything traced",), [(percent(marked),)])


def sweep_of(case, random, count=9):
    """A still moved frame by frame, with every third frame degraded and its tumour faded."""
    frames, truths, drift = [], [], random.normal(0, 0.006, 2) * case.picture.shape
    for index in range(count):
        view = (
            Box(0, 0, *case.picture.shape)
            .moved(*drift * (index - count // 2))
            .scaled(0.95 + 0.006 * index)
        )
        window = Window.over(view, case.picture.shape)
        picture, truth = window.cut(case.picture, extend=True), window.cut(case.mask, nearest=True)
        if index % 3 == 1:
            fade = random.uniform(0.3, 0.9) * cv2.blur(truth.astype(np.float32), (25, 25))
            picture = data.degraded(
                picture
                + fade
                * (np.roll(picture, picture.shape[1] // 2, axis=1) - picture.astype(np.float32)),
                random,
            )
        frames.append(
            np.clip(
                picture * (1 + 0.08 * augment.smooth_noise(random, picture.shape, 120)), 0, 255
            ).astype(np.uint8)
        )
        truths.append(truth)
    return segmeter.Scan(np.stack(frames)), np.stack(truths)


def _per_frame(found, truth):
    return np.mean([dice(a, b) for a, b in zip(found, truth, strict=True) if b.any()])


def _cosegmented(scan, labels):
    """The graph cut from the network's own start."""
    whole = Window.over(Box(0, 0, *scan.frame_shape), scan.frame_shape)
    found = np.zeros(labels.shape, bool)
    traced = [index for index, frame in enumerate(labels) if frame.any()]
    if traced:
        starts = [Start(whole, (labels[index] > 0).astype(np.float32)) for index in traced]
        found[traced] = [
            a.mask(scan.frame_shape)
            for a in refine(list(scan.frames[traced]), starts, segmeter.CosegmentationOptions())[0]
        ]
    return found


def sweeps(model=None):
    """With a `model` that knows the thyroid, only its sweep is run."""
    random = np.random.default_rng(0)
    (clip,) = data.sequences("thyroid_cine")
    spoiled = np.stack(
        [
            data.degraded(frame, random) if index % 3 == 1 else frame
            for index, frame in enumerate(clip.picture)
        ]
    )
    made = [sweep_of(case, random) for case in [case for case in stills() if case.mask.any()][::4]]
    rows = []
    for name, clips in (
        ("made from stills", made),
        ("thyroid_cine", [(segmeter.Scan(spoiled), clip.mask)]),
    ):
        if model and len(clips) > 1:
            continue
        scores = []
        for scan, truth in clips:
            alone, together = (
                segmeter.segment_breast(
                    scan, options=segmeter.BreastNetworkOptions(sweep=sweep), model=model
                ).labels
                for sweep in (False, True)
            )
            scores.append(
                [_per_frame(found, truth) for found in (alone, _cosegmented(scan, alone), together)]
            )
        rows.append((name, len(clips), *np.mean(scores, axis=0)))
    table(
        "Sweeps with a third of the frames spoiled",
        ("sweeps", "clips", "frame by frame", "then cosegmentation", "default"),
        rows,
    )


def cosegmentation():
    cases = data.lesions(data.BREAST_SETS)
    rows = [
        (
            "ellipse in the box",
            [metrics.overlap(data.ellipse_in(c.box, c.mask.shape), c.mask) for c in cases],
        )
    ]
    for name, boxed, options in (
        ("from a box", True, None),
        ("no prompt", False, None),
        ("the paper's values, from a box", True, segmeter.CosegmentationOptions.paper()),
    ):
        found = [
            segmeter.segment_breast(
                c.scan, method="cosegmentation", options=options, box=c.box if boxed else None
            ).labels[0]
            for c in cases
        ]
        rows.append((name, [metrics.overlap(f, c.mask) for f, c in zip(found, cases, strict=True)]))
    names = ("dice", "sensitivity", "false_positive_ratio", "jaccard")
    table(
        "cosegmentation on stills",
        ("", "Dice", "TPR", "FPR", "Jaccard"),
        [
            (name, *(np.mean([getattr(c, n) for c in counts]) for n in names))
            for name, counts in rows
        ],
    )

    changes = {
        "default": {}, "no pose": {"pose": 0}, "no histograms": {"histogram": 0}, "no pair term": {"pair": 0}, "no shared mixtures": {"shared": 0},
        **{f"frequency 1, {reading}": {"frequency": 1, "reading": reading} for reading in ("crossings", "congruency", "gated")},
        **{f"space {weight}, with frequency 1": {"space": weight, "frequency": 1} for weight in (0.05, 10)},
    }  # fmt: skip
    rows = []
    for name, change in changes.items():
        options = segmeter.CosegmentationOptions(Energy(**change))
        boxed = np.mean(
            [
                dice(segmeter.segment_breast(c.scan, options=options, box=c.box).labels, c.mask)
                for c in cases[::2]
            ]
        )
        rows.append(
            (name, boxed, _thyroid(options), _thyroid(dataclasses.replace(options, frames=1)))
        )
    table(
        "Ablation: every second still from a box; thyroid_cine with every third start displaced",
        ("energy", "stills", "sequence", "one frame at a time"),
        rows,
    )


def _thyroid(options):
    (clip,) = data.sequences("thyroid_cine")
    shape, starts, found = clip.mask.shape[1:], [], []
    for index, truth in enumerate(clip.mask):
        box = Box.around(truth)
        box = box.moved(0, 0.25 * box.width * (index % 3 == 1))
        starts.append(
            Start(
                Window.over(Box(0, 0, *shape), shape),
                (elliptical_radius(shape, box) < 1).astype(np.float32),
            )
        )
    for first in range(0, len(starts), options.frames):
        some = slice(first, first + options.frames)
        found += [
            answer.mask(shape)
            for answer in refine(list(clip.picture[some]), starts[some], options)[0]
        ]
    return _per_frame(found, clip.mask)
