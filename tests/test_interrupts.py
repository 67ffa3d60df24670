"""Ctrl-C at awkward moments. Parsl's workers are stopped in test_pipelines.py."""

import gc
import signal
import sys
import time

import pytest

from q2_featsel.kernels.jit import kernel
from q2_featsel.methods.interrupts import lost_interrupts_repeated
from q2_featsel.runtime import halted


@pytest.fixture
def heeding_ctrl_c():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("heeding_ctrl_c")
def test_an_interrupt_within_a_finaliser_is_not_lost():
    class Table:
        def __del__(self):
            raise KeyboardInterrupt

    def free_a_table_and_work_on():
        Table()
        time.sleep(20)

    usual_hook = sys.unraisablehook
    with pytest.raises(KeyboardInterrupt), lost_interrupts_repeated():
        free_a_table_and_work_on()
    assert sys.unraisablehook is usual_hook


def test_a_compilation_can_be_stopped_and_started_again(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    doubled = kernel(lambda number: 2 * number)
    with halted(), pytest.raises(KeyboardInterrupt):
        doubled(1)
    assert gc.isenabled()
    assert doubled(21) == 42
    assert gc.isenabled()
