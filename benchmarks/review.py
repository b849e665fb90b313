"""Whether needs_review catches bad contours, on `val` with two spoiled copies of each picture."""

import numpy as np

import segmeter
from benchmarks import breast, data, spine
from benchmarks.common import dice, percent, table
from segmeter.jobs.registry import JOBS

_CASES = {
    "lv": lambda: data.cases("camus_4ch")[::3] + data.cases("camus_2ch")[::3],
    "lesion": data.lesions,
    "breast": lambda: [case for case in breast.stills() if case.mask.any()],
    "spine": spine.slices,
}


def outcomes(job):
    """(Dice, result) for each picture, then its degraded copy, then its obscured one."""
    random = np.random.default_rng(0)
    for case in _CASES[job]():
        spoiled = (spoil(case.picture, random) for spoil in (data.degraded, data.obscured))
        prompt = {"click": case.click} if job == "lesion" else {}
        for picture in (case.picture, *spoiled):
            result = JOBS[job].segment(segmeter.Scan(picture, case.spacing), **prompt)
            found = result.labels == 1 if job == "lv" else result.labels
            yield dice(found, case.mask == 1, case.mask == 255), result


def flags():
    rows = []
    for job in _CASES:
        scores, flagged = np.array([(score, r.needs_review) for score, r in outcomes(job)]).T
        for title, some in (
            ("and degraded", np.arange(len(scores)) % 3 < 2),
            ("and obscured too", np.ones(len(scores), bool)),
        ):
            bad = scores < 0.7
            rows.append((job, title, percent(flagged[some & bad]), percent(flagged[some & ~bad])))
    table(
        "needs_review", ("job", "val", "flagged, of Dice under 0.7", "flagged, of the rest"), rows
    )
