"""Whether needs_review catches bad contours, on `val` with a degraded copy of each picture."""

import numpy as np

import segmeter
from benchmarks import breast, data, spine
from benchmarks.common import dice, percent, table


def outcomes(job):
    """(Dice, result) for each picture and its degraded copy."""
    cases = {
        "lv": lambda: data.cases("camus_4ch")[::3] + data.cases("camus_2ch")[::3],
        "lesion": lambda: data.lesions()[::2],
        "breast": lambda: [case for case in breast.stills() if case.mask.any()],
        "spine": lambda: spine.slices() * 2,
    }[job]()
    random = np.random.default_rng(0)
    for case in cases:
        for picture in (case.picture, data.degraded(case.picture, random)):
            prompt = {"click": case.click} if job == "lesion" else {}
            result = getattr(segmeter, f"segment_{job}")(
                segmeter.Scan(picture, case.spacing), **prompt
            )
            yield (
                dice(
                    result.labels == 1 if job == "lv" else result.labels,
                    case.mask == 1,
                    case.mask == 255,
                ),
                result,
            )


def flags():
    rows = []
    for job in ("lv", "lesion", "breast", "spine"):
        scores, flagged = np.array(
            [(score, result.needs_review) for score, result in outcomes(job)]
        ).T
        rows.append((job, percent(flagged[scores < 0.7]), percent(flagged[scores >= 0.7])))
    table("needs_review", ("job", "flagged, of Dice under 0.7", "flagged, of the rest"), rows)
