"""Making one press of Ctrl-C end an action, and Parsl's workers with it."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from q2_featsel.runtime import LOGGER, halted

_SECONDS_FOR_POLLER = 0.5
_SECONDS_UNTIL_REPEAT = 0.01


@contextmanager
def lost_interrupts_repeated() -> Iterator[None]:
    """Python drops a Ctrl-C that lands in a finaliser, as when a table is freed. Send it again."""
    main, usual_hook = threading.main_thread(), sys.unraisablehook
    if threading.current_thread() is not main:
        yield
        return

    def hook(lost: Any) -> None:
        if lost.exc_type is KeyboardInterrupt:
            # Wait a moment: a signal sent now would arrive inside this hook, and be lost too.
            again = (main.ident, signal.SIGINT)
            threading.Timer(_SECONDS_UNTIL_REPEAT, signal.pthread_kill, again).start()
        else:
            usual_hook(lost)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook


def is_parallel(ctx: Any) -> bool:
    # Older frameworks have a flag on one class of context; newer ones a class of its own.
    return bool(getattr(ctx, "parallel", type(ctx).__name__ == "ParallelContext"))


def interruptibly(ctx: Any, dispatch: Callable[[], Sequence[Any]]) -> Sequence[Any]:
    """A pipeline's outputs. The framework would wait for them where Ctrl-C cannot be caught."""
    # Within another pipeline, waiting would keep its other steps from starting. Those run in
    # Parsl's threads, which no Ctrl-C reaches.
    if not is_parallel(ctx) or threading.current_thread() is not threading.main_thread():
        return dispatch()
    try:
        return tuple(_awaited(output) for output in dispatch())
    except KeyboardInterrupt:
        import parsl

        stop_workers(parsl.dfk())
        raise


def _awaited(output: Any) -> Any:
    return output.result() if hasattr(output, "result") else output


def stop_workers(flow: Any) -> None:
    """Ctrl-C also ends the process through which Parsl reaches its workers.

    Parsl's own clean-up would wait for that process for ever, and leave the workers, or a
    cluster's jobs, running. It passes over an executor that is marked as broken.

    This is the one place that reaches into Parsl. A step that does not fit the installed version
    is skipped, which leaves that part to Parsl's own clean-up and a second Ctrl-C.
    """
    executors = list(flow.executors.values())
    remote = [each for each in executors if hasattr(each, "job_ids_to_block")]
    steps = [
        *(partial(_mark_broken, executor) for executor in remote),
        partial(_stop_poller, flow, remote),
        *(partial(_cancel_jobs, executor) for executor in remote),
        *(partial(_stop_threads, executor) for executor in executors),
    ]
    for step in steps:
        try:
            step()
        except Exception as error:
            LOGGER.debug("Parsl is left to clean up by itself: %r", error)


def _mark_broken(executor: Any) -> None:
    """Parsl may raise here if a result arrives meanwhile, but has set the mark by then."""
    executor.set_bad_state_and_fail_all(InterruptedError("Stopped by Ctrl-C."))


def _stop_poller(flow: Any, remote: Sequence[Any]) -> None:
    flow.job_status_poller.close(_SECONDS_FOR_POLLER)  # Or it could start further workers.
    if flow.job_status_poller._thread.is_alive():
        # The poller hangs on Parsl's dead process. Closing it or its sockets would hang too.
        sockets = [each.command_client for each in remote if hasattr(each, "command_client")]
        for stuck in (flow.job_status_poller, *sockets):
            stuck.close = lambda: None


def _cancel_jobs(executor: Any) -> None:
    if jobs := list(executor.job_ids_to_block):
        executor.provider.cancel(jobs)


def _stop_threads(executor: Any) -> None:
    if isinstance(pool := getattr(executor, "executor", None), ThreadPoolExecutor):
        with halted():
            pool.shutdown(cancel_futures=True)
