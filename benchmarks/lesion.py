"""The lesion methods' accuracy."""

import time

import numpy as np

import segmeter
from benchmarks import data
from benchmarks.common import dice, percent, save_worst, table
from segmeter import metrics
from segmeter.algorithms import masks
from segmeter.algorithms.window import Box
from segmeter.jobs.lesion import METHODS, tracer_of
from segmeter.jobs.lesion.prompt import prompts_of
from segmeter.jobs.prompts import click_of

PROMPTS = {
    "loose box": lambda case: {"box": case.box},
    "exact box": lambda case: {"box": case.exact_box},
    "one click": lambda case: {"click": case.click},
}


def by_set(cases, scores):
    sets = np.array([case.name.split("/")[0] for case in cases])
    return [np.mean(np.array(scores)[sets == name]) for name in dict.fromkeys(sets)] + [
        np.mean(scores)
    ]


def network(model=None):
    """`model` may be one trained with a set left out."""
    cases, rows, lengths = data.lesions(), [], []
    for name, prompt in PROMPTS.items():
        results = [
            segmeter.segment_lesion(case.scan, model=model, **prompt(case)) for case in cases
        ]
        scores = [dice(r.labels, case.mask) for r, case in zip(results, cases, strict=True)]
        save_worst(
            f"lesion-{name}",
            [
                (s, c.name, c.scan, r.labels, c.mask)
                for s, c, r in zip(scores, cases, results, strict=True)
            ],
        )
        rows.append((name, *by_set(cases, scores), percent([r.needs_review for r in results])))
        error = np.array(
            [
                (r.measurements["long_axis_px"] or 0)
                / segmeter.measure_lesion(c.scan, c.mask).measurements["long_axis_px"]
                - 1
                for r, c in zip(results, cases, strict=True)
            ]
        )
        lengths.append(
            (name, f"{100 * np.abs(error).mean():.1f} %", f"{100 * error.mean():+.1f} %")
        )
    scores = [_three_clicks(case, first, model) for case, first in zip(cases, results, strict=True)]
    rows.append(("three clicks", *by_set(cases, scores), ""))
    table("The promptable network", ("prompt", *data.LESION_SETS, "all", "needs_review"), rows)
    table("Longest diameter against the expert mask's", ("prompt", "mean error", "bias"), lengths)


def _three_clicks(case, result, model):
    clicks = {"include": [case.click], "exclude": []}
    for _ in range(2):
        found = result.labels[0] > 0
        missed, extra = case.mask & ~found, found & ~case.mask
        kind, wrong = max(
            (("include", missed), ("exclude", extra)), key=lambda pair: masks.depth(pair[1]).max()
        )
        clicks[kind].append(click_of(masks.deepest_pixel(wrong)))
        result = segmeter.segment_lesion(
            case.scan, start=result if found.any() else None, model=model, **clicks
        )
    return dice(result.labels, case.mask)


def heads_clips_and_nothing():
    heads = data.cases("hc18")
    error = [
        (segmeter.segment_lesion(c.scan, click=_off_centre(c)).measurements["perimeter_mm"] or 0)
        / c.row.numbers("circumference_mm")[0]
        - 1
        for c in heads
    ]
    (clip,) = data.sequences("thyroid_cine")
    rows = [("hc18 perimeter from one click, mean error", f"{100 * np.abs(error).mean():.1f} %")]
    for method in ("network", "level-set"):
        scores = [
            _followed(clip, frame, method) for frame in (masks.fullest_frame(clip.mask), 25, 45, 80)
        ]
        title = f"thyroid_cine, {method}, from a click on the largest section; on frames 25, 45, 80"
        rows.append((title, "{:.3f}; {:.3f}, {:.3f}, {:.3f}".format(*scores)))
    normals = [
        case for name in data.BREAST_SETS for case in data.cases(name) if not case.mask.any()
    ]
    flagged = [
        segmeter.segment_lesion(c.scan, click=np.multiply(c.picture.shape[::-1], at)).needs_review
        for c in normals
        for at in ((0.3, 0.3), (0.6, 0.55))
    ]
    table(
        "Other checks",
        ("check", "result"),
        [*rows, ("clicks on normal tissue that need review", percent(flagged))],
    )


def _followed(clip, frame, method):
    """Dice over all frames."""
    click = click_of(masks.deepest_pixel(clip.mask[frame] > 0))
    labels = segmeter.segment_lesion(clip.scan, click=click, frame=frame, method=method).labels
    return np.mean([dice(*pair) for pair in zip(labels, clip.mask, strict=True)])


def _off_centre(case):
    return case.click or click_of(masks.deepest_pixel(case.mask > 0))


def contours():
    """The table of Yang et al., from loose boxes."""
    cases, rows = data.lesions(), []
    methods = {name: (name, METHODS[name]()) for name in METHODS if name != "network"}
    methods["level-set, the paper's values"] = ("level-set", segmeter.LevelSetOptions.paper())
    counts = [
        metrics.overlap(data.ellipse_in(case.box, case.mask.shape), case.mask) for case in cases
    ]
    rows.append(("ellipse in the box", *_scores(counts), "", ""))
    for title, (method, options) in methods.items():
        tracer, counts, steps, spent = tracer_of(method, options, None)[0], [], [], []
        for case in cases:
            (prompt,) = prompts_of(case.scan, 0, box=case.box)
            started = time.perf_counter()
            answer = tracer(case.picture, prompt, lambda case=case: Box(0, 0, *case.mask.shape))
            spent.append(time.perf_counter() - started)
            counts.append(metrics.overlap(answer.mask(case.mask.shape), case.mask))
            steps.append(answer.iterations)
        rows.append(
            (title, *_scores(counts), f"{np.mean(steps):.0f}", f"{1000 * np.median(spent):.1f}")
        )
    table(
        "Contour methods from a loose box",
        ("method", "accuracy", "sensitivity", "specificity", "Dice", "iterations", "ms"),
        rows,
    )
    rows = [
        (
            "ellipse, exact box",
            *by_set(
                cases, [dice(data.ellipse_in(c.exact_box, c.mask.shape), c.mask) for c in cases]
            ),
        )
    ]
    for name, prompt in PROMPTS.items():
        rows.append(
            (
                name,
                *by_set(
                    cases,
                    [
                        dice(
                            segmeter.segment_lesion(c.scan, method="level-set", **prompt(c)).labels,
                            c.mask,
                        )
                        for c in cases
                    ],
                ),
            )
        )
    table("level-set by prompt", ("prompt", *data.LESION_SETS, "all"), rows)


def _scores(counts):
    return [
        np.mean([getattr(count, name) for count in counts])
        for name in ("accuracy", "sensitivity", "specificity", "dice")
    ]
