"""Threads, progress, interruption, seeds and versions, for every layer."""

import logging
import os
import platform
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")
Defer = Callable[..., Callable[[], Any]]

LOGGER = logging.getLogger("q2_featsel")
SECONDS_BETWEEN_REPORTS = 2.0

_LIBRARIES = {
    "qiime2": "QIIME 2",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "sklearn": "scikit-learn",
    "numba": "Numba",
}

_worker = threading.local()
_halt = threading.Event()


def progress(text: str) -> None:
    if not getattr(_worker, "quiet", False):
        LOGGER.info(text)


@contextmanager
def quietly() -> Iterator[None]:
    """No progress from this thread: hundreds of selections would drown the count of folds."""
    was_quiet, _worker.quiet = getattr(_worker, "quiet", False), True
    try:
        yield
    finally:
        _worker.quiet = was_quiet


def checkpoint() -> None:
    """Stop a worker thread whose caller has failed or was interrupted."""
    if _halt.is_set() or any(stop.is_set() for stop in getattr(_worker, "stops", ())):
        raise CancelledError


@contextmanager
def halted() -> Iterator[None]:
    """Meanwhile every checkpoint stops its thread, also in pools that are not ours."""
    _halt.set()
    try:
        yield
    finally:
        _halt.clear()


def thread_count(n_jobs: int | None) -> int:
    """0 and -1 mean every available core, and -2 all but one."""
    if n_jobs is None:
        return 1
    if n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + min(0, n_jobs + 1))


@contextmanager
def deferring(n_jobs: int | None) -> Iterator[Defer]:
    """Gives `defer(function, *arguments)`, which returns a call that waits for the result.

    With several threads the work starts as soon as one is free, and with one when the result is
    asked for. Work that nobody asked for stops at its next checkpoint, and is not waited for.
    """
    threads = thread_count(n_jobs)
    if threads == 1:
        yield partial
        return
    stop = threading.Event()
    stops = (*getattr(_worker, "stops", ()), stop)
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "stops", stops))
    failed = True
    try:
        yield lambda function, *arguments: pool.submit(function, *arguments).result
        failed = False
    finally:
        stop.set()
        pool.shutdown(wait=failed, cancel_futures=True)


def map_threads(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None,
    label: str | None = None,
) -> list[Result]:
    """Apply `function` to each item, in order. With a label, report progress on long work."""
    items, results, reported = list(items), [], time.monotonic()
    with deferring(n_jobs if len(items) > 1 else 1) as defer:
        for wait in [defer(function, item) for item in items]:
            results.append(wait())
            checkpoint()
            if label and time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                progress(f"{label}: {len(results):,} of {len(items):,}")
                reported = time.monotonic()
    return results


def random_stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """A generator of its own for each purpose, so that no draw depends on what ran before."""
    words = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in purpose]
    return np.random.default_rng([seed, *words])


def software_versions() -> dict[str, str]:
    """Those of Python, and of the libraries that this process has loaded."""
    loaded = {name: sys.modules[key] for key, name in _LIBRARIES.items() if key in sys.modules}
    return {"Python": platform.python_version()} | {
        name: module.__version__ for name, module in loaded.items()
    }
