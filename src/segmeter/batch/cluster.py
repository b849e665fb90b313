"""Tasks on a Dask cluster."""

import threading
from collections.abc import Iterator, Sequence

from segmeter.batch.task import Outcome, Task
from segmeter.batch.workers import Worker
from segmeter.errors import InputError
from segmeter.io.pseudonyms import salt

_on_this_thread = threading.local()


def _run_on_node(task: Task, shared_salt: str) -> Outcome:
    """In a child of the Dask worker, so that a decoder's crash is not retried around the cluster."""
    if getattr(_on_this_thread, "salt", None) != shared_salt:
        _on_this_thread.worker, _on_this_thread.salt = Worker(1, shared_salt), shared_salt
    return _on_this_thread.worker.run(task)


def run_on_cluster(tasks: Sequence[Task], address: str) -> Iterator[tuple[Task, Outcome]]:
    """Every node must see the inputs and the output folder at the same paths."""
    try:
        import distributed
    except ModuleNotFoundError:
        raise InputError(
            'A cluster needs Dask. In a clone, run: pip install ".[cluster]"'
        ) from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    with client:
        futures = {client.submit(_run_on_node, task, salt(), pure=False): task for task in tasks}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:
                outcome = Outcome(
                    "failed", f"The cluster could not run this case ({type(error).__name__})."
                )
            yield futures.pop(future), outcome
