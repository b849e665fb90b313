"""Frames in parallel. The kernels release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""


def cores() -> int:
    """The cores to use: all that the process may, or `SEGMETER_THREADS`."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("SEGMETER_THREADS") or allowed or 1)


def each(
    work: Callable[[Item], Outcome], items: Sequence[Item], progress: Progress | None = None
) -> list[Outcome]:
    threads = min(cores(), len(items))
    pool = ThreadPoolExecutor(threads) if threads > 1 else None
    try:
        outcomes = []
        for outcome in pool.map(work, items) if pool else map(work, items):
            outcomes.append(outcome)
            if progress:
                progress(len(outcomes), len(items))
        return outcomes
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
