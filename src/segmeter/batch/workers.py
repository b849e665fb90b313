"""Tasks in worker processes, so that a crash or a hang costs one case."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from segmeter.batch.task import Outcome, Task, run_task
from segmeter.io.pseudonyms import salt
from segmeter.parallel import cores

CASE_SECONDS = 1800
_DIED = Outcome(
    "failed",
    "The worker died or hung on this case, most likely in a decoder or for lack of memory.",
)


class Worker:
    """A process that runs one task at a time, and is replaced when a task kills it."""

    def __init__(self, threads: int, shared_salt: str) -> None:
        limits = dict.fromkeys(("SEGMETER_THREADS", "OPENCV_FOR_THREADS_NUM"), str(threads))
        self._environment = (
            os.environ | limits | {"OPENBLAS_NUM_THREADS": "1", "SEGMETER_SALT": shared_salt}
        )
        self._process: Any = None

    def run(self, task: Task) -> Outcome:
        if self._process is None:
            # Its own session, so that Ctrl-C reaches only the parent; -P, so that no file here is imported.
            command = [sys.executable, "-P", "-c", f"import {__name__} as workers; workers.serve()"]
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=self._environment,
                start_new_session=True,
            )
        process = self._process
        watchdog = threading.Timer(CASE_SECONDS, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            pickle.dump(task, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.stop()
            return _DIED
        finally:
            watchdog.cancel()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with contextlib.suppress(OSError), process:
                process.kill()


def serve() -> None:
    """A worker's life. It ends with its parent, even one that was killed."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a decoder prints must not mix with the replies
    tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()

    def listen() -> None:
        with contextlib.suppress(EOFError):
            while True:
                tasks.put(pickle.load(sys.stdin.buffer))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        pickle.dump(run_task(tasks.get()), replies)
        replies.flush()


def run_locally(tasks: Sequence[Task], count: int | None) -> Iterator[tuple[Task, Outcome]]:
    count = max(min(count or cores(), len(tasks)), 1)
    workers = [Worker(max(cores() // count, 1), salt()) for _ in range(count)]
    waiting = list(reversed(tasks))
    finished: queue.SimpleQueue[tuple[Task, Outcome]] = queue.SimpleQueue()

    def drive(worker: Worker) -> None:
        with contextlib.suppress(IndexError):
            while task := waiting.pop():
                finished.put((task, worker.run(task)))

    for worker in workers:
        threading.Thread(target=drive, args=(worker,), daemon=True).start()
    try:
        for _ in tasks:
            yield finished.get()
    finally:
        waiting.clear()
        for worker in workers:
            worker.stop()
