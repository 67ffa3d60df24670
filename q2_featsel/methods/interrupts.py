"""Making one press of Ctrl-C end an action, and Parsl's workers with it."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from q2_featsel.runtime import halted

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
            # At once, it would land in this hook, and be dropped again.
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
    # Within another pipeline, waiting would keep its other steps from starting.
    if not is_parallel(ctx) or ctx._parent is not None:
        return dispatch()
    try:
        return tuple(output.result() for output in dispatch())
    except KeyboardInterrupt:
        _stop_workers()
        raise


def _stop_workers() -> None:
    """Ctrl-C also ends the process through which Parsl reaches its workers.

    Parsl's own clean-up would wait for that process for ever, and leave the workers, or a
    cluster's jobs, running. It passes over an executor that is marked as broken.
    """
    import parsl

    flow: Any = parsl.dfk()
    remote = [executor for executor in flow.executors.values() if hasattr(executor, "provider")]
    for executor in remote:
        executor.set_bad_state_and_fail_all(InterruptedError("Stopped by Ctrl-C."))
    flow.job_status_poller.close(_SECONDS_FOR_POLLER)  # Or it could start further workers.
    if flow.job_status_poller._thread.is_alive():
        # It was just asking that process, and hangs. So would closing it, or its socket, again.
        sockets = [each.command_client for each in remote if hasattr(each, "command_client")]
        for stuck in (flow.job_status_poller, *sockets):
            stuck.close = lambda: None
    for executor in remote:
        if jobs := list(executor.job_ids_to_block):
            executor.provider.cancel(jobs)
    with halted():
        for executor in flow.executors.values():
            if isinstance(executor, parsl.ThreadPoolExecutor):
                executor.executor.shutdown(cancel_futures=True)
