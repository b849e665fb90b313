"""Frames in parallel. The kernels release the GIL, so threads are enough."""

import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_NAME = "segmeter-frames"

Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""


def cores() -> int:
    """The cores to use: all that the process may, or `SEGMETER_THREADS`."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("SEGMETER_THREADS") or allowed or 1)


def each(
    work: Callable[[Item], Outcome], items: Sequence[Item], progress: Progress | None = None
) -> list[Outcome]:
    """`work` on every item, in order. Work that is already on a pool thread stays on it."""
    alone = len(items) < 2 or _no_core_to_spare()
    outcomes = []
    for outcome in map(work, items) if alone else _pool(os.getpid(), cores()).map(work, items):
        outcomes.append(outcome)
        if progress:
            progress(len(outcomes), len(items))
    return outcomes


def streamed(work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """As `each`, but with only a few items and outcomes in memory at a time."""
    remaining = iter(items)
    while some := list(itertools.islice(remaining, 4 * cores())):
        yield from each(work, some)


def meanwhile(work: Callable[[], Outcome]) -> Callable[[], Outcome]:
    """Start `work` on another core, if there is one; gives a way to wait for its outcome."""
    return work if _no_core_to_spare() else _pool(os.getpid(), cores()).submit(work).result


def _no_core_to_spare() -> bool:
    return cores() < 2 or threading.current_thread().name.startswith(_NAME)


@functools.cache
def _pool(_process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, since a fork keeps the pool but not its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=_NAME)
