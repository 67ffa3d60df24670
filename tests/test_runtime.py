import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor

import pytest

from q2_featsel.runtime import checkpoint, halted, map_threads, thread_count


def test_results_keep_their_order():
    assert map_threads(lambda x: time.sleep(0.01 * (x % 2)) or x, range(9), 3) == list(range(9))


def test_zero_and_minus_one_mean_every_core():
    assert thread_count(0) == thread_count(-1) >= thread_count(-2) >= 1


def test_an_interrupt_stops_running_and_waiting_work():
    started, finished = threading.Event(), []

    def work(index):
        if index == 0:
            started.wait(10)
            raise KeyboardInterrupt
        started.set()
        for _ in range(2000):
            checkpoint()
            time.sleep(0.005)
        finished.append(index)

    with pytest.raises(KeyboardInterrupt):
        map_threads(work, range(4), 2)
    assert finished == []


def test_a_halt_reaches_other_pools_and_then_passes():
    with ThreadPoolExecutor(1) as pool:
        with halted():
            assert isinstance(pool.submit(checkpoint).exception(), CancelledError)
        assert pool.submit(checkpoint).exception() is None
