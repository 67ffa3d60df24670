"""Ctrl-C at awkward moments. Parsl's workers are stopped in test_pipelines.py."""

import signal
import sys
import time
from types import SimpleNamespace

import pytest

from q2_featsel.methods.interrupts import lost_interrupts_repeated, stop_workers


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


def test_a_parsl_with_other_internals_is_left_to_itself():
    cancelled = []

    def fail(_):
        raise RuntimeError("dictionary changed size during iteration")

    provider = SimpleNamespace(cancel=cancelled.extend)
    executors = {
        "without blocks": SimpleNamespace(provider=provider),
        "racing": SimpleNamespace(
            provider=provider, job_ids_to_block={"7": "0"}, set_bad_state_and_fail_all=fail
        ),
    }
    stop_workers(SimpleNamespace(executors=executors))
    assert cancelled == ["7"]
