import itertools
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segmeter import parallel


@pytest.fixture(autouse=True, params=["1", "3"])
def threads(request, monkeypatch):
    monkeypatch.setenv("SEGMETER_THREADS", request.param)
    return int(request.param)


@given(st.lists(st.integers(), max_size=40))
def test_streamed_work_keeps_its_order(items):
    assert list(parallel.streamed(str, iter(items))) == list(map(str, items))


def test_streaming_reads_only_a_little_ahead(threads):
    source = itertools.count()
    assert next(parallel.streamed(str, source)) == "0"
    assert next(source) <= 4 * threads


def test_work_within_work_does_not_wait_for_a_free_thread():
    def same_thread(_):
        return parallel.meanwhile(threading.get_ident)() == threading.get_ident()

    assert all(parallel.each(same_thread, range(9)))


def test_a_failure_meanwhile_reaches_whoever_waits():
    with pytest.raises(ZeroDivisionError):
        parallel.meanwhile(lambda: 1 / 0)()
