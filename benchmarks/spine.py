"""The spine methods' accuracy."""

import numpy as np

import segmeter
from benchmarks import data
from benchmarks.common import dice, percent, save_worst, table
from segmeter import metrics
from segmeter.algorithms import masks
from segmeter.training import collapse

HEIGHTS = ("anterior_height_mm", "middle_height_mm", "posterior_height_mm")


def slices(split="val", every=1):
    return [case for name in ("bodies", "spider") for case in data.cases(name, split, every)]


def expert(case):
    """The expert's bodies from the bottom up, without crumbs."""
    pieces = [
        part for part in masks.parts(case.mask == 1) if part.sum() > 0.01 * (case.mask == 1).sum()
    ]
    pieces.sort(key=lambda part: -np.nonzero(part)[0].mean())
    return sum(label * part for label, part in enumerate(pieces, 1)).astype(np.uint8)


def matches(found, truth, untraced):
    """Each expert body's found label, if its Dice is over 0.7; and how many found bodies are false."""
    pairs = {}
    for label in np.unique(truth)[1:]:
        best = np.bincount(found[truth == label]).argmax()
        pairs[int(label)] = (
            int(best) if best and dice(found == best, truth == label, untraced) > 0.7 else None
        )
    false = [
        label
        for label in np.unique(found)[1:]
        if label not in pairs.values() and untraced[found == label].mean() < 0.3
    ]
    return pairs, len(false)


def _rows(result):
    return {row["body"]: row for row in result.tables["vertebrae"]}


def network(model=None):
    cases, scores, hits, false, errors, banded, named, flagged = slices(), [], [], 0, [], [], [], []
    for case in cases:
        result, truth = segmeter.segment_spine(case.scan, model=model), expert(case)
        scores.append(
            (
                dice(result.labels, case.mask == 1, case.mask == 255),
                case.name,
                case.scan,
                result.labels,
                truth,
            )
        )
        pairs, extra = matches(result.labels[0], truth, case.mask == 255)
        hits += [label is not None for label in pairs.values()]
        false += extra
        flagged.append(result.needs_review)
        ours = _rows(result)
        theirs = _rows(segmeter.measure_spine(case.scan, truth, anterior="left"))
        named.append(pairs[1] is not None and ours[pairs[1]]["level"] == "L5")
        for label, found in pairs.items():
            whole = not (masks.dilate(truth == label, 3) & (case.mask == 255)).any()
            if (
                found
                and whole
                and None not in (ours[found]["wedge_ratio"], theirs[label]["wedge_ratio"])
            ):
                errors += [
                    abs(ours[found][key] - theirs[label][key]) for key in HEIGHTS if case.spacing
                ]
                if theirs[label]["height_loss_percent"] < 20:
                    banded.append(ours[found]["height_loss_percent"] >= 20)
    save_worst("spine", scores)
    values = np.array([entry[0] for entry in scores])
    t1 = np.array([case.row.text("contrast") == "T1" for case in cases])
    table(
        "The spine network",
        ("measure", "result"),
        [
            ("Dice", values.mean()),
            ("Dice on T1", values[t1].mean()),
            ("worst Dice", values.min()),
            ("bodies found", percent(hits)),
            ("false bodies", f"{false} in {len(cases)} images"),
            ("mean height error", f"{np.mean(errors):.2f} mm"),
            ("normal bodies put in a loss band", percent(banded)),
            ("lowest body named L5", percent(named)),
            ("needs_review", percent(flagged)),
            *_volume(model),
        ],
    )


def _volume(model):
    scan, truth = (
        segmeter.read(data.FILES / "spine" / name)
        for name in ("t1_volume.nii.gz", "t1_volume_bodies.nii.gz")
    )
    found, untraced = segmeter.segment_spine(scan, model=model).labels, truth.frames == 255
    pairs, _ = matches(found, truth.frames * ~untraced, untraced)
    own = len({label for label in pairs.values() if label})
    return [
        ("T1 volume: labels", f"{found.max()}, matching {own} of its {len(pairs)} bodies"),
        ("T1 volume: 3-D Dice", dice(found, truth.frames, untraced)),
    ]


def collapsed_and_paired(model=None):
    random, rows = np.random.default_rng(0), []
    for shape in collapse.SHAPES:
        hits, errors, intended = [], [], []
        for case in slices():
            truth, loss = expert(case), random.uniform(0.2, 0.6)
            label = int(random.integers(2, 5))
            picture, warped = collapse.collapsed(
                case.picture, np.where(case.mask == 255, 255, truth), label, shape, loss
            )
            scan, bodies = segmeter.Scan(picture, case.spacing), warped * (warped < 255)
            result = segmeter.segment_spine(scan, model=model)
            found = matches(result.labels[0], bodies, warped == 255)[0][label]
            hits.append(found is not None)
            if found and (measured := _rows(result)[found]["height_loss_percent"]) is not None:
                errors.append(
                    abs(
                        measured
                        - _rows(segmeter.measure_spine(scan, bodies, anterior="left"))[label][
                            "height_loss_percent"
                        ]
                    )
                )
                intended.append(abs(measured - 100 * loss))
        rows.append((shape, percent(hits), f"{np.mean(errors):.1f}", f"{np.mean(intended):.1f}"))
    table(
        "Bodies warped to 20-60 % loss",
        (
            "shape",
            "found",
            "loss error against the warped mask, points",
            "against the loss applied",
        ),
        rows,
    )

    cases = {case.name: case for case in data.cases("spider_unlabelled")}
    pairs = [
        (case, cases.get(name.replace("_t1", "_t2")))
        for name, case in cases.items()
        if name.endswith("_t1")
    ]
    traced = [
        [segmeter.segment_spine(c.scan, model=model).labels for c in pair]
        for pair in pairs
        if pair[1] and pair[0].picture.shape == pair[1].picture.shape
    ]
    table(
        "T1 against T2 of one patient",
        ("Dice", "same count"),
        [
            (
                np.mean([dice(*pair) for pair in traced]),
                percent([a.max() == b.max() for a, b in traced]),
            )
        ],
    )


def clustering():
    """The comparison of Ye et al."""
    methods = {name: {"method": name} for name in ("fuzzy-c-means", "k-means", "otsu")}
    methods["fuzzy-c-means, the paper's values"] = {"options": segmeter.ClusterOptions.paper()}
    rows = []
    for name, arguments in methods.items():
        found = [
            (segmeter.segment_spine(case.scan, **arguments).labels[0] > 0, case)
            for case in slices()
        ]
        scores = [
            (dice(f, c.mask == 1, c.mask == 255), c.name, c.scan, f, c.mask == 1) for f, c in found
        ]
        save_worst(name, scores)
        distances = [
            metrics.distances(f, c.mask == 1, c.spacing, ignore=c.mask == 255).hausdorff
            for f, c in found
            if c.spacing
        ]
        rows.append((name, np.mean([entry[0] for entry in scores]), f"{np.median(distances):.1f}"))
    table("Clustering methods", ("method", "Dice", "median Hausdorff on `bodies`, mm"), rows)
