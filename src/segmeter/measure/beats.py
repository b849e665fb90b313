"""End diastole and end systole of each beat, from a curve of cavity sizes."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

_LEAST_SWING = 0.25  # of the curve's range
_SHORTEST_SYSTOLE = 0.1  # seconds
_R_WAVE_SLACK = 0.1  # seconds between the R wave and the largest cavity


@dataclass(frozen=True)
class Beats:
    """(ED, ES) frames. `basis` says how they were had.

    "edges" is one fall from the clip's start to its end, which may be part of a systole only;
    "extremes" is the largest and smallest cavity of a clip with no fall between such a pair.
    """

    pairs: list[tuple[int, int]]
    basis: Literal["curve", "ecg", "edges", "extremes", "chosen"]
    heart_rate_bpm: float | None = None


def find_beats(
    sizes: NDArray[Any], times: NDArray[Any] | None = None, r_waves: NDArray[Any] | None = None
) -> Beats:
    """Each largest cavity with the smallest that follows it. NaN marks an untraced frame."""
    traced = np.flatnonzero(np.isfinite(sizes))
    if len(traced) < 2 or np.ptp(sizes[traced]) == 0:
        return Beats([], "extremes")
    curve, clock = sizes[traced], None if times is None else times[traced]
    beats = None
    if len(curve) > 2:
        if clock is not None and r_waves is not None and len(r_waves):
            beats = _by_ecg(curve, clock, r_waves)
        beats = beats or _by_curve(curve, clock)
    beats = beats or Beats([(int(curve.argmax()), int(curve.argmin()))], "extremes")
    pairs = [(int(traced[ed]), int(traced[es])) for ed, es in beats.pairs]
    return Beats(pairs, beats.basis, beats.heart_rate_bpm)


def _by_ecg(curve: NDArray[Any], times: NDArray[Any], r_waves: NDArray[Any]) -> Beats | None:
    pairs = []
    for wave, following in pairwise([*r_waves, np.inf]):
        near = np.flatnonzero(np.abs(times - wave) <= _R_WAVE_SLACK)
        if not len(near):
            continue
        ed = int(near[curve[near].argmax()])
        cycle = curve[ed : max(np.searchsorted(times, min(following, wave + 0.7)), ed + 1)]
        es = ed + int(cycle.argmin())
        # The cavity must be seen to fill again, or the clip ended before the systole did.
        if es > ed and curve[es:].max() - curve[es] > 0.1 * (curve[ed] - curve[es]):
            pairs.append((ed, es))
    # R waves that do not meet a full cavity belong to another clip, or another clock.
    if not pairs or np.mean([curve[ed] for ed, _ in pairs]) < curve.min() + 0.6 * np.ptp(curve):
        return None
    return Beats(pairs, "ecg", _rate(np.diff(r_waves)))


def _by_curve(curve: NDArray[Any], times: NDArray[Any] | None) -> Beats | None:
    swing, last = float(np.ptp(curve)), len(curve) - 1
    turns = _turning_points(curve, _LEAST_SWING * swing)
    if times is not None:
        turns = _without_blips(turns, curve, times)
    falls = [(a, b) for a, b in pairwise(turns) if curve[a] > curve[b]]
    peaks = [a for a, _ in falls] + [b for a, b in pairwise(turns) if curve[b] > curve[a]]
    troughs = [turn for turn in turns if turn not in peaks]

    def complete(turn: int, kind: list[int], sign: int) -> bool:
        """A turn on the clip's edge counts if it goes as far as others of its kind."""
        inner = [sign * curve[other] for other in kind if 0 < other < last]
        others = inner or [sign * curve[other] for other in kind]
        reference = min(inner) if inner else max(others)
        return 0 < turn < last or bool(sign * curve[turn] >= reference - 0.1 * swing)

    pairs = [(ed, es) for ed, es in falls if complete(ed, peaks, 1) and complete(es, troughs, -1)]
    if not pairs:
        return None
    rate = None
    if times is not None:
        # Troughs are sharp, where the peak can lie anywhere along a slow filling.
        for kind in (troughs, peaks):
            rate = rate or _rate(np.diff(times[sorted({t for t in kind if 0 < t < last})]))
        rate = rate or _rate(np.diff(times[[es for _, es in pairs]]))
    on_edge = len(turns) == 2 and (turns[0] == 0 or turns[1] == last)
    return Beats(pairs, "edges" if on_edge else "curve", rate)


def _turning_points(curve: NDArray[Any], least: float) -> list[int]:
    """Alternating peaks and troughs, each at least `least` from the one before."""
    turns: list[int] = []
    low = high = direction = 0
    for index, value in enumerate(curve):
        high = index if value > curve[high] else high
        low = index if value < curve[low] else low
        if direction >= 0 and curve[high] - value >= least:
            turns.append(high)
            direction, low = -1, index
        elif direction <= 0 and value - curve[low] >= least:
            turns.append(low)
            direction, high = 1, index
    return [*turns, high if direction > 0 else low]


def _without_blips(turns: list[int], curve: NDArray[Any], times: NDArray[Any]) -> list[int]:
    """Drop swings too brief for a heart, smallest first, unless the heart beats that fast."""
    turns = list(turns)
    while len(turns) > 3:
        swings, durations = np.abs(np.diff(curve[turns])), np.diff(times[turns])
        limit = min(
            _SHORTEST_SYSTOLE, 0.5 * float(np.median(durations[swings >= 0.7 * swings.max()]))
        )
        brief = [
            i
            for i in range(1, len(turns) - 2)
            if durations[i] < limit and swings[i] <= min(swings[i - 1], swings[i + 1])
        ]
        if not brief:
            break
        first = min(brief, key=lambda i: swings[i])
        del turns[first : first + 2]
    return turns


def _rate(intervals: NDArray[Any]) -> float | None:
    return 60 / float(intervals.mean()) if len(intervals) and intervals.min() > 0 else None
