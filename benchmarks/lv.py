"""The echo network's accuracy."""

import numpy as np

import segmeter
from benchmarks import data
from benchmarks.common import dice, percent, save_worst, table
from segmeter.training import echo_views
from segmeter.training.examples import Traced

APICAL = ("camus_4ch", "camus_2ch")


def stills():
    hearts = [case for name in APICAL for case in data.cases(name)]
    results = [segmeter.segment_lv(case.scan) for case in hearts]
    scores = np.array(
        [
            [dice(r.labels == label, c.mask == label) for label in (1, 2, 3)]
            for r, c in zip(results, hearts, strict=True)
        ]
    )
    save_worst(
        "lv",
        [
            (s[0], c.name, c.scan, r.labels == 1, c.mask == 1)
            for s, c, r in zip(scores, hearts, results, strict=True)
        ],
    )
    rows = [
        (name, *part.mean(axis=0), part[:, 0].min())
        for name, part in zip((*APICAL, "both"), (*np.split(scores, 2), scores), strict=True)
    ]
    table(
        "Dice on ED and ES frames", ("set", "cavity", "myocardium", "atrium", "worst cavity"), rows
    )

    ours, theirs = [], []
    for ed in range(0, len(hearts), 2):
        scan = segmeter.Scan(
            np.stack([case.picture for case in hearts[ed : ed + 2]]), hearts[ed].spacing
        )
        found = np.concatenate([r.labels for r in results[ed : ed + 2]])
        traced = np.stack([case.mask for case in hearts[ed : ed + 2]])
        for labels, into in ((found, ours), (traced, theirs)):
            into.append((scan, labels))
    rows = [
        (
            "single plane",
            *_errors(
                *(
                    [segmeter.measure_lv(*view, beats=[(0, 1)]) for view in side]
                    for side in (ours, theirs)
                )
            ),
        )
    ]
    half = len(ours) // 2
    both = (
        [
            segmeter.measure_lv(*a, beats=[(0, 1)], second_view=b)
            for a, b in zip(side[:half], side[half:], strict=True)
        ]
        for side in (ours, theirs)
    )
    rows.append(("biplane", *_errors(*both)))
    table(
        "Against the same routine on the expert masks",
        ("planes", "mean EF error, points", "EF bias, points", "EDV bias", "ESV bias"),
        rows,
    )

    others = [
        case
        for name in (*data.LESION_SETS, "hc18", "bodies", "spider")
        for case in data.cases(name)
    ]
    trusted = [not segmeter.segment_lv(case.scan).needs_review for case in others]
    table(
        "Review",
        ("pictures", "without needs_review"),
        [
            ("hearts", percent([not r.needs_review for r in results])),
            ("not hearts", percent(trusted)),
        ],
    )


def _errors(ours, theirs):
    ours, theirs = (
        np.array(
            [[r.measurements[k] for k in ("ef_percent", "edv_ml", "esv_ml")] for r in side], float
        )
        for side in (ours, theirs)
    )
    biases = 100 * (ours.mean(axis=0) / theirs.mean(axis=0) - 1)
    error = ours[:, 0] - theirs[:, 0]
    return (
        f"{np.abs(error).mean():.1f}",
        f"{error.mean():+.1f}",
        f"{biases[1]:+.1f} %",
        f"{biases[2]:+.1f} %",
    )


def presentations():
    changes = {
        "on a scanner screen": data.on_screen,
        "mirrored": lambda picture, mask: (picture[:, ::-1], mask[:, ::-1]),
        "apex down": lambda picture, mask: (picture[::-1], mask[::-1]),
        "darkened": lambda picture, mask: (data.darkened(picture), mask),
    }
    rows = []
    for name, change in changes.items():
        scores = []
        for case in (case for name in APICAL for case in data.cases(name)):
            picture, mask = change(case.picture, case.mask)
            scores.append(
                dice(
                    segmeter.segment_lv(segmeter.Scan(picture, case.spacing)).labels == 1, mask == 1
                )
            )
        rows.append((name, np.mean(scores)))
    table("Cavity Dice on changed copies", ("change", "Dice"), rows)


def cines():
    clips = data.sequences("camus_cine")
    rows = []
    for smooth in (True, False):
        results = [
            segmeter.segment_lv(clip.scan, options=segmeter.LvNetworkOptions(smooth_in_time=smooth))
            for clip in clips
        ]
        pairs = list(zip(results, clips, strict=True))
        scores = [
            dice(a == 1, b == 1)
            for r, clip in pairs
            for a, b in zip(r.labels, clip.mask, strict=True)
        ]
        areas = [(r.labels == 1).sum(axis=(1, 2)) for r in results]
        flicker = np.mean([np.abs(np.diff(area, 2)).mean() / area.mean() for area in areas])
        error = _errors(results, [segmeter.measure_lv(clip.scan, clip.mask) for clip in clips])[0]
        named = [r.measurements["view"] == clip.row.text("view").lower() for r, clip in pairs]
        rows.append(
            (
                "smoothed" if smooth else "frame by frame",
                np.mean(scores),
                f"{100 * flicker:.1f} %",
                error,
                percent(named),
                percent([not r.needs_review for r in results]),
            )
        )
    table(
        "camus_cine",
        ("contours", "Dice", "flicker", "mean EF error", "view named", "without needs_review"),
        rows,
    )


def other_views():
    random, rows = np.random.default_rng(0), []
    projected = [
        echo_views.oesophageal(random, Traced(case.picture, case.mask, 1.0))
        for case in data.cases("camus_4ch")[::2]
    ]
    views = {
        "short-axis": [(case.scan, case.mask) for case in data.cases("short_axis")],
        "oesophageal": [
            (segmeter.Scan(t.picture[::-1], aspect=t.aspect), t.mask[::-1]) for t in projected
        ],
    }
    for view, scans in views.items():
        for method in ("network", "mean-shift"):
            found = [
                segmeter.segment_lv(scan, view=view, method=method).labels == 1 for scan, _ in scans
            ]
            entries = [
                (dice(f, mask == 1), view, scan, f, mask == 1)
                for f, (scan, mask) in zip(found, scans, strict=True)
            ]
            save_worst(f"{view}-{method}", entries)
            rows.append((view, method, len(scans), np.mean([entry[0] for entry in entries])))
    table(
        "Other views, with no prompt (oesophageal ones are re-projected)",
        ("view", "method", "frames", "Dice"),
        rows,
    )
