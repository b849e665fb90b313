"""Scoring, timing and printing for the benchmarks."""

import os
import timeit
from pathlib import Path

import numpy as np

from segmeter import metrics
from segmeter.evaluate.sheet import worst_sheet
from segmeter.render.preview import png


def table(title, header, rows):
    def cell(value):
        return f"{value:.3f}" if isinstance(value, float | np.floating) else str(value)

    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)


def percent(flags):
    return (
        f"{100 * np.mean(flags):.0f} % ({int(np.sum(flags))} of {len(flags)})"
        if len(flags)
        else "no cases"
    )


def dice(found, truth, untraced=None):
    return metrics.overlap(np.squeeze(found) > 0, np.squeeze(truth) > 0, ignore=untraced).dice


def seconds(work, repeats=5):
    """The median of warm runs."""
    work()
    return float(np.median(timeit.repeat(work, number=1, repeat=repeats)))


def milliseconds(spent):
    return f"{1000 * spent:.{0 if spent > 0.01 else 1 if spent > 0.001 else 2}f}"


def against(ours, peer, theirs):
    """Cells for our milliseconds, the peer, its milliseconds, and how many times faster we are.

    The two take turns for about a second, so that the machine's moods touch both alike. The
    first turn warms up.
    """
    times = []
    while len(times) < 2 or (len(times) < 25 and sum(map(sum, times)) < 1.2):
        times.append((seconds(ours, 3), timeit.timeit(theirs, number=1)))
    own, other = np.median(times[1:], axis=0)
    return milliseconds(own), peer, milliseconds(other), f"{other / own:.1f}"


def save_worst(name, entries):
    """With SEGMETER_SHEETS set to a folder, draw the worst of (Dice, title, scan, found, truth)."""
    if folder := os.environ.get("SEGMETER_SHEETS"):
        worst = sorted(entries, key=lambda entry: entry[0])[:20]
        sheet = worst_sheet([(f"{title} {score:.2f}", *rest) for score, title, *rest in worst])
        (Path(folder) / f"{name}.png").write_bytes(png(sheet))
